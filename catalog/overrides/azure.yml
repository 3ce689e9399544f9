---
formatVersion: 1

overrides:
  - name: azure-infiniband
    when: {platform: [azure], nics: [rdma]}
    env:
      NCCL_IB_PCI_RELAXED_ORDERING: "1"
      NCCL_SOCKET_IFNAME: eth0

  # Azure's VMs show every GPU and NIC on a bus of its own, so NCCL must be told which of them share a PCIe switch.
  # The layouts are those of ND v4 and v5 in Azure/aks-rdma-infiniband, the only sizes with these GPUs and InfiniBand.
  - name: azure-topology
    when: {platform: [azure], architecture: &known [a100, h100, h200], nics: [rdma]}
    env:
      NCCL_TOPO_FILE: /etc/nccl-topology/topo.xml
    objects:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: topology}
        data:
          # For each NUMA node its CPUs and its switches, and for each switch the PCI domains of its GPUs and NICs.
          topo.xml: |
            {%- if architecture == 'a100' %}
              {%- set speed, cpu = '16 GT/s', 'vendor="AuthenticAMD" familyid="23" modelid="49"' %}
              {%- set layout = {
                '00000000,00000000,00ffffff': {1: {'0003': '0103', '0004': '0104'}},
                '00000000,0000ffff,ff000000': {2: {'0001': '0101', '0002': '0102'}},
                '000000ff,ffff0000,00000000': {3: {'000d': '0107', '000e': '0108'}},
                'ffffff00,00000000,00000000': {4: {'000b': '0105', '000c': '0106'}}} %}
            {%- else %}
              {%- set speed, cpu = '32.0 GT/s PCIe', 'vendor="GenuineIntel" familyid="6" modelid="143"' %}
              {%- set layout = {
                '00000000,0000ffff,ffffffff':
                  {1: {'0001': '0101'}, 2: {'0002': '0102'}, 3: {'0003': '0103'}, 4: {'0008': '0104'}},
                'ffffffff,ffff0000,00000000':
                  {5: {'0009': '0105'}, 6: {'000a': '0106'}, 7: {'000b': '0107'}, 8: {'000c': '0108'}}} %}
            {%- endif %}
            {%- set link = 'link_speed="' ~ speed ~ '" link_width="16"' -%}
            <system version="1">
            {%- for affinity, switches in layout.items() %}
              <cpu numaid="{{ loop.index0 }}" affinity="{{ affinity }}" arch="x86_64" {{ cpu }}>
              {%- for switch, pairs in switches.items() %}
                <pci busid="ffff:ff:0{{ switch }}.0" class="0x060400" {{ link }}>
                {%- for gpu, nic in pairs.items() %}
                  <pci busid="{{ gpu }}:00:00.0" class="0x030200" {{ link }}/>
                  <pci busid="{{ nic }}:00:00.0" class="0x020700" {{ link }}/>
                {%- endfor %}
                </pci>
              {%- endfor %}
              </cpu>
            {%- endfor %}
            </system>
    pod:
      spec:
        volumes: [{name: nccl-topology, configMap: {name: topology}}]
        containers:
          - name: node
            volumeMounts: [{name: nccl-topology, mountPath: /etc/nccl-topology, readOnly: true}]

  - name: azure-no-topology
    when: {platform: [azure], nics: [rdma]}
    unless: {architecture: *known}
    networkDoubt: NCCL has no topology file for this size of VM

  - name: azure-h100
    when: {platform: [azure], architecture: [h100], nics: [rdma]}
    env:
      NCCL_MIN_NCHANNELS: "32"
      NCCL_NET_GDR_LEVEL: "5"
      NCCL_IB_QPS_PER_CONNECTION: "4"
      NCCL_IGNORE_CPU_AFFINITY: "1"
      NCCL_P2P_NET_CHUNKSIZE: "2097152"
      OMPI_MCA_coll_hcoll_enable: "0"
      UCX_IB_PCI_RELAXED_ORDERING: "on"
      UCX_MEM_EVENTS: "n"
      UCX_NET_DEVICES: eth0
      UCX_TLS: tcp
      CUDA_DEVICE_ORDER: PCI_BUS_ID

  - name: azure-a100
    when: {platform: [azure], architecture: [a100], nics: [rdma]}
    env:
      NCCL_COLLNET_ENABLE: "1"
      NCCL_IB_QPS_PER_CONNECTION: "4"
      NCCL_IB_HCA: mlx5
      NCCL_IGNORE_CPU_AFFINITY: "1"
      NCCL_IB_SPLIT_DATA_ON_QPS: "0"
      NCCL_IB_AR_THRESHOLD: "0"
      UCX_TLS: rc,cuda_copy,cuda_ipc
      UCX_NET_DEVICES: all
