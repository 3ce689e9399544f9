---
formatVersion: 1

# These come first; then each platform's file. docs/platforms.md explains the fields.
overrides:
  - name: nvl72
    when:
      architecture: &nvl72 [gb200, gb300]
      family: &nccl [mpi, loopback, training, own-mpi, own]
    env:
      NCCL_CUMEM_ENABLE: "1"
      NCCL_P2P_NET_CHUNKSIZE: "2097152"

  - name: compute-domain
    when: {architecture: *nvl72, family: *nccl, has: [mnnvl, compute-domains]}
    objects:
      # The driver makes the claim template that is named here.
      - apiVersion: resource.nvidia.com/v1beta1
        kind: ComputeDomain
        metadata: {name: imex}
        spec:
          numNodes: 0
          channel:
            resourceClaimTemplate: {name: imex}
    pod:
      spec:
        resourceClaims: [{name: compute-domain-channel, resourceClaimTemplateName: imex}]
        containers:
          - name: node
            resources:
              claims: [{name: compute-domain-channel}]

  - name: no-compute-domain
    when: {architecture: *nvl72, family: *nccl, has: [mnnvl]}
    unless: {has: [compute-domains]}
    note: >-
      The cluster has no ComputeDomain API, so multi-node NVLink works only if the hosts give every pod an IMEX
      channel. Otherwise install NVIDIA's DRA driver, or set enableMNNVL: false.

  - name: nvlink-packing
    when: {architecture: *nvl72, family: [training, own-mpi, own]}
    topologyKey: nvidia.com/gpu.clique

  - name: infiniband
    when: {platform: [onprem, mistral], architecture: *nvl72, nics: [rdma]}
    env: &infiniband
      NCCL_IB_PCI_RELAXED_ORDERING: "1"
      SHARP_COLL_ENABLE_PCI_RELAXED_ORDERING: "1"
      OMPI_MCA_btl_openib_warn_default_gid_prefix: "0"
      PMIX_MCA_gds: ^ds12

  - name: nscale-infiniband
    when: {platform: [nscale], nics: [rdma]}
    env:
      <<: *infiniband
      NCCL_SOCKET_IFNAME: eth0

  # The images and GKE's hosts bring network plugins that can abort when their NICs are not in the pod.
  - name: no-net-plugin
    when: {platform: [aws, gcp], family: [mpi, loopback, training], nics: [absent, declined, unused]}
    env:
      NCCL_NET_PLUGIN: none

  - name: over-tcp
    when: {platform: [aws, azure, forge, gcp, nscale, oci, togetherai], nics: [absent]}
    unless: {platform: [gcp], architecture: [rtxpro6000]}
    note: >-
      No node offers a NIC resource, so between nodes NCCL has only TCP{{ ' and NVLink' if architecture in
      ('gb200', 'gb300') }}. If these machines have a fast fabric, install its device plugin; stating `fabric` makes
      its absence a failure.
