---
formatVersion: 1

# Node resources and DRA device classes that give a pod fast NICs. The first that fits counts, and overrides match its
# `kind` (rdma, unless given). Whether an RDMA NIC speaks InfiniBand or RoCE shows only in NCCL's log.
resources:
  # On AKS this is the SR-IOV plugin's name, and it counts NICs.
  - {pattern: rdma/ib, platform: azure, fabrics: [ib]}
  - {pattern: "rdma/*", fabrics: [ib, roce], shared: true}
  - {pattern: nvidia.com/mlnxnics, fabrics: [ib, roce]}
  # AMD's Pensando NICs, as ROCm/network-operator offers them.
  - {pattern: amd.com/nic, fabrics: [roce]}
  - {pattern: amd.com/vnic, fabrics: [roce]}
  - {pattern: vpc.amazonaws.com/efa, kind: efa, fabrics: [efa]}

  - pattern: "networking.gke.io.networks/*rdma*"
    kind: gke-rdma
    fabrics: [roce]
    gke: {interface: rdma, first: 0}
  - pattern: "networking.gke.io.networks/*"
    kind: tcpxo
    fabrics: [tcpxo]
    architectures: [h100]
    gke: {interface: eth, first: 1, exactly: 8, requested: false}

  - pattern: roce.networking.k8s.aws
    kind: aws-roce
    fabrics: [roce]
    platform: aws
    claim: {driver: dra.networking.k8s.aws, type: roce, assumed: {gb300: 8}}
  - pattern: efa.networking.k8s.aws
    kind: efa
    fabrics: [efa]
    claim:
      driver: dra.net
      product: Elastic Fabric Adapter (EFA)
      selector: >-
        device.driver == "dra.net" && "pciDevice" in device.attributes["dra.net"] &&
        device.attributes["dra.net"].pciDevice == "Elastic Fabric Adapter (EFA)"
  - pattern: mrdma.google.com
    kind: gke-mrdma
    fabrics: [roce]
    platform: gcp
    claim:
      driver: dra.net
      rdma: true
      selector: &rdma >-
        device.driver == "dra.net" && "rdma" in device.attributes["dra.net"] && device.attributes["dra.net"].rdma
  - pattern: dranet.net
    fabrics: [ib]
    platform: azure
    claim: {driver: dra.net, rdma: true, onePerGpu: true, selector: *rdma}
  - pattern: rdma.nscale.com
    fabrics: [ib]
    platform: nscale
    claim: {driver: dra.net, rdma: true, onePerGpu: true, assumed: {b200: 8, gb300: 4}}
