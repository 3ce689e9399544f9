---
formatVersion: 1

# EFA's resource gives the platform away, so its overrides also apply where the provider ID is hidden.
overrides:
  - name: aws-efa
    when: {nics: [efa]}
    env:
      FI_PROVIDER: efa
      FI_EFA_USE_DEVICE_RDMA: "1"
      NCCL_SOCKET_IFNAME: eth0

  - name: aws-nccl-tests
    when: {nics: [efa, aws-roce], family: &tests [mpi, loopback]}
    unless: {architecture: [rtxpro6000]}
    image: public.ecr.aws/hpc-cloud/nccl-tests:cuda12.8.1-efa1.43.2-ofiv1.16.3-ncclv2.27.7-1-testsv2.16.9
    mpirun: /opt/amazon/openmpi/bin/mpirun
    ncclTests: /opt/nccl-tests/build/{test}_perf
    env:
      # The image sets this, and Open MPI turns TCP off when it is also given a list to include.
      OMPI_MCA_btl_tcp_if_exclude: lo,docker0,veth_def_agent

  - name: aws-efa-training
    when: {nics: [efa], family: [training]}
    env:
      FI_EFA_FORK_SAFE: "1"
      ATTENTION_BACKEND: auto

  # NCCL loads no plugin for EFA unless it is named. NGC's images call it aws-ofi up to 25.11, and ofi from 26.02.
  # NCCL takes a list only from 2.27, which another image may not have.
  - name: aws-efa-plugin
    when: {nics: [efa], family: [training], has: [catalog-image]}
    env:
      NCCL_NET_PLUGIN: ofi,aws-ofi

  - name: aws-b300
    when: {nics: [efa], architecture: [b300], family: *tests}
    image: public.ecr.aws/hpc-cloud/nccl-tests:cuda13.0.2-efa1.48.0-ofiv1.19.0-ncclv2.30.4-1-testsv2.18.3

  - name: aws-b300-training
    when: {nics: [efa], architecture: [b300], family: [training]}
    image: nvcr.io/nvidia/pytorch:26.04-py3

  - name: aws-nvl72-efa
    when: {nics: [efa], architecture: [gb200, gb300]}
    env:
      FI_EFA_FORK_SAFE: "1"

  # Kubernetes takes huge pages only beside a request for memory or CPU. Training has its own.
  - name: aws-gb200-hugepages
    when: {nics: [efa], architecture: [gb200], family: *tests, has: [hugepages]}
    pod:
      spec:
        containers:
          - name: node
            resources:
              limits: {hugepages-2Mi: "{{ hugepages }}"}
              requests: {memory: 1Gi}

  - name: aws-gb200-training-hugepages
    when: {nics: [efa], architecture: [gb200], family: [training], has: [hugepages]}
    pod:
      spec:
        containers:
          - name: node
            resources:
              limits: {hugepages-2Mi: "{{ hugepages }}"}

  - name: aws-gb200-training
    when: {nics: [efa], architecture: [gb200], family: [training]}
    env:
      NCCL_NVLS_ENABLE: "0"
      NCCL_NET_GDR_LEVEL: PHB
      CUDA_DEVICE_MAX_CONNECTIONS: "32"

  - name: aws-gb300
    when: {nics: [efa, aws-roce], architecture: [gb300], family: *tests}
    image: public.ecr.aws/hpc-cloud/nccl-tests:cuda13.1.2-efa1.50.0-ofiv1.21.1-ncclv2.31.2-1-testsv2.20.0

  - name: aws-roce
    when: {nics: [aws-roce]}
    env:
      # The images' EFA plugin finds no device here, and can crash.
      NCCL_NET_PLUGIN: none
      NCCL_TUNER_PLUGIN: none
      NCCL_SOCKET_IFNAME: eth0
      NCCL_IB_GID_INDEX: "3"
      NCCL_NET_GDR_C2C: "1"

  - name: aws-rtxpro6000-image
    when: {platform: [aws], architecture: [rtxpro6000], family: [mpi, loopback, training]}
    image: nvcr.io/nvidia/pytorch:26.03-py3

  - name: aws-rtxpro6000
    when: {nics: [efa], architecture: [rtxpro6000]}
    env:
      FI_EFA_FORK_SAFE: "1"
      NCCL_NET_PLUGIN: ofi
      NCCL_NVLS_ENABLE: "0"

  - name: aws-packing
    when: {platform: [aws], architecture: [gb200, gb300], family: [training, own-mpi, own]}
    topologyKey: topology.k8s.aws/ultraserver-id
