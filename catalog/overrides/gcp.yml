---
formatVersion: 1

# GKE's networks give the platform away, so their overrides also apply where the provider ID is hidden.
overrides:
  - name: gcp-tcpxo
    when: {nics: [tcpxo]}
    env:
      NCCL_FASTRAK_IFNAME: eth1,eth2,eth3,eth4,eth5,eth6,eth7,eth8
      NCCL_FASTRAK_CTRL_DEV: eth0
      NCCL_FASTRAK_NUM_FLOWS: "2"
      NCCL_FASTRAK_ENABLE_CONTROL_CHANNEL: "0"
      NCCL_FASTRAK_USE_SNAP: "1"
      NCCL_FASTRAK_USE_LLCM: "1"
      NCCL_FASTRAK_ENABLE_HOTPATH_LOGGING: "0"
      NCCL_FASTRAK_PLUGIN_ACCEPT_TIMEOUT_MS: "600000"
      NCCL_FASTRAK_LLCM_DEVICE_DIRECTORY: /dev/aperture_devices
      NCCL_SOCKET_IFNAME: eth0
      NCCL_CROSS_NIC: "0"
      NCCL_PROTO: Simple,LL128
      NCCL_NVLSTREE_MAX_CHUNKSIZE: "131072"
      NCCL_MIN_NCHANNELS: "4"
      NCCL_P2P_NET_CHUNKSIZE: "524288"
      NCCL_P2P_PCI_CHUNKSIZE: "524288"
      NCCL_P2P_NVL_CHUNKSIZE: "1048576"
      NCCL_BUFFSIZE: "8388608"
      NCCL_NET_GDR_LEVEL: PIX
      NCCL_CUMEM_ENABLE: "1"
      NCCL_NET_GDR_C2C: "1"
      NCCL_NET_PLUGIN: /usr/local/nvidia/lib64/libnccl-net.so  # an image may name a plugin of its own
      NCCL_TUNER_PLUGIN: libnccl-tuner.so
      NCCL_TUNER_CONFIG_PATH: /usr/local/nvidia/lib64/a3plus_tuner_config.textproto
      NCCL_SHIMNET_GUEST_CONFIG_CHECKER_CONFIG_FILE: /usr/local/nvidia/lib64/a3plus_guest_config.textproto
      LD_LIBRARY_PATH: /usr/local/cuda/compat/lib:/usr/lib/x86_64-linux-gnu:/usr/local/nvidia/lib64
      CUDA_DEVICE_MAX_CONNECTIONS: "1"
    pod:
      metadata:
        annotations:
          devices.gke.io/container.tcpxo-daemon: |
            - path: /dev/nvidia0
            - path: /dev/nvidia1
            - path: /dev/nvidia2
            - path: /dev/nvidia3
            - path: /dev/nvidia4
            - path: /dev/nvidia5
            - path: /dev/nvidia6
            - path: /dev/nvidia7
            - path: /dev/nvidiactl
            - path: /dev/nvidia-uvm
            - path: /dev/dmabuf_import_helper
      spec:
        # With a type, a missing folder stops the pod, and is not made on the node.
        volumes:
          - {name: tcpxo-plugin, hostPath: {path: /home/kubernetes/bin/nvidia, type: Directory}}
          - {name: tcpxo-apertures, hostPath: {path: /dev/aperture_devices, type: Directory}}
          - {name: tcpxo-sys, hostPath: {path: /sys, type: Directory}}
          - {name: tcpxo-sysctl, hostPath: {path: /proc/sys, type: Directory}}
        containers:
          - name: node
            volumeMounts:
              - &plugin {name: tcpxo-plugin, mountPath: /usr/local/nvidia, readOnly: true}
              - {name: tcpxo-apertures, mountPath: /dev/aperture_devices}
        initContainers:
          - name: tcpxo-daemon  # its image goes with the plugin's version, below
            restartPolicy: Always
            command: [/bin/sh, -c, 'chmod 755 "$0" && exec "$0" --num_hops=2', /fts/entrypoint_rxdm_container.sh]
            env:
              - {name: LD_LIBRARY_PATH, value: /usr/local/nvidia/lib64}
              - {name: HEALTH_CHECK_LOG_FILE, value: /run/health-check}
            # It takes about 30 seconds to start, which is all that the plugin waits.
            startupProbe:
              exec: {command: [cat, /run/health-check]}
              periodSeconds: 2
              failureThreshold: 90
            securityContext:
              capabilities: {add: [NET_ADMIN, NET_BIND_SERVICE]}
            volumeMounts:
              - *plugin
              - {name: tcpxo-sys, mountPath: /hostsysfs}
              - {name: tcpxo-sysctl, mountPath: /hostprocsysfs}

  - name: gcp-tcpxo-training
    when: {nics: [tcpxo], family: [training]}
    env:
      TRITON_LIBCUDA_PATH: /usr/local/nvidia/lib64

  # The plugin loads the image's CUDA runtime, and until v1.0.17 that must be CUDA 12.
  - name: gcp-tcpxo-cuda12
    when: {nics: [tcpxo], tcpxoPlugin: [unknown, v1.0.15, v1.0.16], family: [mpi, loopback, training]}
    image: nvcr.io/nvidia/pytorch:25.06-py3

  # Google qualifies each plugin with the NCCL that its installer brings, which is newer than that image's.
  - name: gcp-tcpxo-nccl
    when: {nics: [tcpxo], tcpxoPlugin: [unknown, v1.0.15, v1.0.16], has: [catalog-image]}
    env:
      LD_LIBRARY_PATH: /usr/local/cuda/compat/lib:/usr/local/nvidia/lib64

  # Google's NCCL may be older than the one that this image's programs are linked to.
  - name: gcp-tcpxo-image-nccl
    when: {nics: [tcpxo]}
    unless: {tcpxoPlugin: [unknown, v1.0.15, v1.0.16], has: [catalog-image]}
    networkDoubt: TCPXO runs on the image's NCCL, which Google has not qualified

  - name: gcp-tcpxo-v1.0.15
    when: {nics: [tcpxo], tcpxoPlugin: [unknown, v1.0.15]}
    pod:
      spec:
        initContainers:
          - {name: tcpxo-daemon, image: "us-docker.pkg.dev/gce-ai-infra/gpudirect-tcpxo/tcpgpudmarxd-dev:v1.0.21"}

  - name: gcp-tcpxo-v1.0.16
    when: {nics: [tcpxo], tcpxoPlugin: [v1.0.16]}
    pod:
      spec:
        initContainers:
          - {name: tcpxo-daemon, image: "us-docker.pkg.dev/gce-ai-infra/gpudirect-tcpxo/tcpgpudmarxd-dev:v1.0.22"}

  - name: gcp-tcpxo-v1.0.17
    when: {nics: [tcpxo], tcpxoPlugin: ["v1.0.1[7-9]", "v1.0.[2-9][0-9]"]}
    pod:
      spec:
        initContainers:
          - {name: tcpxo-daemon, image: "us-docker.pkg.dev/gce-ai-infra/gpudirect-tcpxo/tcpgpudmarxd-dev:v1.0.23"}

  - name: gcp-tcpxo-unseen
    when: {nics: [tcpxo], tcpxoPlugin: [unknown]}
    note: No TCPXO installer was seen in kube-system, so the images are those for its v1.0.15.

  - name: gcp-tcpxo-newer
    when: {nics: [tcpxo], tcpxoPlugin: ["v1.0.1[89]", "v1.0.[2-9][0-9]"]}
    note: The TCPXO plugin is {{ tcpxo_plugin }}, and the images are those for v1.0.17, the newest that is known.

  - name: gcp-tcpxo-unknown
    when: {nics: [tcpxo]}
    unless: {tcpxoPlugin: [unknown, "v1.0.1[5-9]", "v1.0.[2-9][0-9]"]}
    refuse: >-
      TCPXO with plugin {{ tcpxo_plugin }} is not supported, since no daemon is known to go with it. Keep one
      nccl-tcpxo-installer, of v1.0.15 or a later v1.0, or set mlnxPerNode: 0 to test over TCP.

  # Google's settings for its RoCE network, where each rail reaches only itself.
  - name: gcp-roce
    when: {nics: &roce [gke-rdma, gke-mrdma]}
    env:
      NCCL_SOCKET_IFNAME: eth0
      NCCL_CROSS_NIC: "0"
      NCCL_NET_GDR_LEVEL: PIX
      NCCL_P2P_NET_CHUNKSIZE: "131072"
      NCCL_NVLS_CHUNKSIZE: "524288"
      NCCL_IB_ADAPTIVE_ROUTING: "1"
      NCCL_IB_QPS_PER_CONNECTION: "4"
      NCCL_IB_TC: "52"
      NCCL_IB_FIFO_TC: "84"

  # Grace's NICs hang off the CPU, and not off a switch that they share with the GPUs.
  - name: gcp-roce-nvl72
    when: {nics: *roce, architecture: [gb200, gb300]}
    env:
      NCCL_NET_GDR_LEVEL: "5"
    networkDoubt: Google's tuning for this machine is not in the catalog

  # A pod gets a child of each NIC, and the lower GIDs are the host's.
  - name: gcp-roce-gb300
    when: {nics: [gke-mrdma], architecture: [gb300]}
    env:
      NCCL_IB_GID_INDEX: "5"

  # A user's own image keeps its library path.
  - name: gcp-gib
    when: {nics: *roce, architecture: &gib [h200, b200, gb200], family: &entries [mpi, loopback, training], has: [gib]}
    env:
      NCCL_NET: gIB
      NCCL_NET_PLUGIN: /usr/local/gib/lib64/libnccl-net.so
      LD_LIBRARY_PATH: /usr/local/cuda/compat/lib:/usr/local/gib/lib64:/usr/local/nvidia/lib64
    pod:
      spec:
        volumes: [{name: gib, hostPath: {path: /home/kubernetes/bin/gib, type: Directory}}]
        containers:
          - name: node
            volumeMounts: [{name: gib, mountPath: /usr/local/gib, readOnly: true}]

  - name: gcp-gib-h200
    when: {nics: *roce, architecture: [h200], family: *entries, has: [gib]}
    env:
      NCCL_TUNER_CONFIG_PATH: /usr/local/gib/configs/tuner_config_a3u.txtpb

  - name: gcp-gib-b200
    when: {nics: *roce, architecture: [b200], family: *entries, has: [gib]}
    env:
      NCCL_TUNER_CONFIG_PATH: /usr/local/gib/configs/tuner_config_a4.txtpb

  # Google's tuner needs a file for the machine.
  - name: gcp-gib-gb200
    when: {nics: *roce, architecture: [gb200], family: *entries, has: [gib]}
    env:
      NCCL_TUNER_PLUGIN: none

  - name: gcp-no-gib
    when: {nics: *roce, architecture: *gib}
    unless: {family: *entries, has: [gib]}
    networkDoubt: NCCL runs without Google's gIB plugin

  - name: gcp-gib-unseen
    when: {nics: *roce, architecture: *gib}
    unless: {has: [gib]}
    note: >-
      No nccl-rdma-installer was seen in kube-system, so NCCL runs without Google's gIB plugin, and bandwidth between
      nodes can be below Google's figures.

  - name: gcp-roce-unknown
    when: {nics: *roce}
    unless: {architecture: [h200, b200, gb200, gb300]}
    refuse: >-
      GKE's RDMA NICs are supported on h200, b200, gb200 and gb300, not on {{ architecture }}, for which the catalog
      has no confirmed settings. Set mlnxPerNode: 0 to test over TCP.

  - name: gcp-packing
    when: {platform: [gcp], architecture: [gb200, gb300], family: [training, own-mpi, own]}
    topologyKey: cloud.google.com/gce-topology-subblock

  - name: gcp-rtxpro6000
    when: {platform: [gcp], architecture: [rtxpro6000], family: &nccl [mpi, loopback, training, own-mpi, own]}
    unless: {nics: [rdma]}
    env:
      NCCL_IB_DISABLE: "1"
      NCCL_NET_PLUGIN: none
      NCCL_SOCKET_IFNAME: eth0

  - name: gcp-rtxpro6000-p2p-sys
    when: {platform: [gcp], architecture: [rtxpro6000], family: *nccl, gpus: ["8"]}
    env:
      NCCL_P2P_LEVEL: SYS

  - name: gcp-rtxpro6000-p2p-phb
    when: {platform: [gcp], architecture: [rtxpro6000], family: *nccl, gpus: ["2", "4"]}
    env:
      NCCL_P2P_LEVEL: PHB
