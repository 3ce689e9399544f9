---
formatVersion: 1

# Labels that name a node's rack on any platform. Its NVLink domain and the platform's own labels come first.
rackLabels:
  - topology.kubernetes.io/rack
  - network.topology.nvidia.com/leaf  # Topograph's

# `fabric` is what a platform's RDMA NICs speak, and `nics` settles which resource to take when the nodes offer several.
platforms:
  akamai: {providerPrefix: "linode://"}
  aws:
    providerPrefix: "aws://"
    labels: [eks.amazonaws.com/nodegroup, k8s.io/cloud-provider-aws]
    # Layer 1 is the top of the network. The last layer, of three or four, is next to the node.
    rackLabels: [topology.k8s.aws/network-node-layer-4, topology.k8s.aws/network-node-layer-3]
    nvlinkLabel: topology.k8s.aws/ultraserver-id
    fabric: efa
    nics: [roce.networking.k8s.aws, vpc.amazonaws.com/efa]
  azure:  # No label of AKS names a switch: a proximity placement group can be a whole data centre.
    providerPrefix: "azure://"
    labels: [kubernetes.azure.com/cluster]
    fabric: ib
    nics: [nvidia.com/mlnxnics]
  forge:
    labels: [nke.nvidia.com/site-name]
    hostnameContains: forge
    fabric: ib
    nics: [nvidia.com/mlnxnics]
  gcp:
    providerPrefix: "gce://"
    labels: [cloud.google.com/gke-nodepool]
    rackLabels: [cloud.google.com/gce-topology-subblock]
    nvlinkLabel: cloud.google.com/gce-topology-subblock
    fabric: roce
    nics: ["networking.gke.io.networks/*rdma*"]
  mistral:
    providerPrefix: "metal3://"
    fabric: ib
    nics: [rdma/ib]
  nscale:
    providerPrefix: "nscale://"
    rackLabels: [topology.nks.nscale.com/accelerator-domain]
    nvlinkLabel: topology.nks.nscale.com/accelerator-domain
    fabric: ib
    nics: [rdma.nscale.com]
  oci:
    providerPrefix: ocid1.
    fabric: roce
    nics: [nvidia.com/mlnxnics]
    multusNetwork: network-operator/sriov-net
  onprem: {}
  togetherai:
    providerPrefix: "kubevirt://"
    requiresLabel: node-role.together.ai/worker
    fabric: ib
    nics: [nvidia.com/mlnxnics]
