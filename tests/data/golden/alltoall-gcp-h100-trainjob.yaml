---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: gate-abc123-c1-r1-g0
  namespace: gpu-readiness
  labels:
    readiness.gpu/job: gate-abc123-c1-r1-g0
    app.kubernetes.io/managed-by: readiness.gpu
    readiness.gpu/run: gate
    readiness.gpu/run-id: abc123
spec:
  mlPolicy:
    numNodes: 2
  template:
    spec:
      network:
        publishNotReadyAddresses: true
      replicatedJobs:
      - name: node
        template:
          metadata:
            labels:
              trainer.kubeflow.org/trainjob-ancestor-step: trainer
          spec:
            completionMode: Indexed
            completions: 2
            parallelism: 2
            backoffLimitPerIndex: 0
            activeDeadlineSeconds: 4860
            template:
              metadata:
                annotations:
                  sidecar.istio.io/inject: 'false'
                  linkerd.io/inject: disabled
                  networking.gke.io/default-interface: eth0
                  networking.gke.io/interfaces: '[{"interfaceName": "eth0", "network":
                    "default"}, {"interfaceName": "eth1", "network": "prod-gpu-nic-0"},
                    {"interfaceName": "eth2", "network": "prod-gpu-nic-1"}, {"interfaceName":
                    "eth3", "network": "prod-gpu-nic-2"}, {"interfaceName": "eth4",
                    "network": "prod-gpu-nic-3"}, {"interfaceName": "eth5", "network":
                    "prod-gpu-nic-4"}, {"interfaceName": "eth6", "network": "prod-gpu-nic-5"},
                    {"interfaceName": "eth7", "network": "prod-gpu-nic-6"}, {"interfaceName":
                    "eth8", "network": "prod-gpu-nic-7"}]'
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
                labels:
                  app.kubernetes.io/managed-by: readiness.gpu
                  readiness.gpu/run: gate
                  readiness.gpu/run-id: abc123
                  readiness.gpu/job: gate-abc123-c1-r1-g0
              spec:
                restartPolicy: Never
                activeDeadlineSeconds: 4260
                terminationGracePeriodSeconds: 5
                automountServiceAccountToken: false
                enableServiceLinks: false
                subdomain: gate-abc123-c1-r1-g0
                containers:
                - name: node
                  image: nvcr.io/nvidia/pytorch:25.06-py3
                  command:
                  - /bin/sh
                  - /opt/readiness/scripts/start.sh
                  - /usr/local/mpi/bin/mpirun
                  - --allow-run-as-root
                  - --hostfile
                  - /tmp/readiness/hostfile
                  - -N
                  - '8'
                  - --mca
                  - orte_keep_fqdn_hostnames
                  - 'true'
                  - --mca
                  - pml
                  - ob1
                  - --mca
                  - btl
                  - tcp,self
                  - --mca
                  - btl_tcp_if_include
                  - eth0
                  - --mca
                  - oob_tcp_if_include
                  - eth0
                  - -x
                  - NCCL_DEBUG
                  - -x
                  - NCCL_DEBUG_FILE
                  - -x
                  - NCCL_MNNVL_ENABLE
                  - -x
                  - NCCL_FASTRAK_IFNAME
                  - -x
                  - NCCL_FASTRAK_CTRL_DEV
                  - -x
                  - NCCL_FASTRAK_NUM_FLOWS
                  - -x
                  - NCCL_FASTRAK_ENABLE_CONTROL_CHANNEL
                  - -x
                  - NCCL_FASTRAK_USE_SNAP
                  - -x
                  - NCCL_FASTRAK_USE_LLCM
                  - -x
                  - NCCL_FASTRAK_ENABLE_HOTPATH_LOGGING
                  - -x
                  - NCCL_FASTRAK_PLUGIN_ACCEPT_TIMEOUT_MS
                  - -x
                  - NCCL_FASTRAK_LLCM_DEVICE_DIRECTORY
                  - -x
                  - NCCL_SOCKET_IFNAME
                  - -x
                  - NCCL_CROSS_NIC
                  - -x
                  - NCCL_PROTO
                  - -x
                  - NCCL_NVLSTREE_MAX_CHUNKSIZE
                  - -x
                  - NCCL_MIN_NCHANNELS
                  - -x
                  - NCCL_P2P_NET_CHUNKSIZE
                  - -x
                  - NCCL_P2P_PCI_CHUNKSIZE
                  - -x
                  - NCCL_P2P_NVL_CHUNKSIZE
                  - -x
                  - NCCL_BUFFSIZE
                  - -x
                  - NCCL_NET_GDR_LEVEL
                  - -x
                  - NCCL_CUMEM_ENABLE
                  - -x
                  - NCCL_NET_GDR_C2C
                  - -x
                  - NCCL_NET_PLUGIN
                  - -x
                  - NCCL_TUNER_PLUGIN
                  - -x
                  - NCCL_TUNER_CONFIG_PATH
                  - -x
                  - NCCL_SHIMNET_GUEST_CONFIG_CHECKER_CONFIG_FILE
                  - -x
                  - LD_LIBRARY_PATH
                  - -x
                  - CUDA_DEVICE_MAX_CONNECTIONS
                  - --bind-to
                  - none
                  - /usr/local/bin/alltoall_perf_mpi
                  - -d
                  - uint8
                  - -b
                  - '8'
                  - -e
                  - 16G
                  - -f
                  - '2'
                  - -n
                  - '100'
                  - -N
                  - '10'
                  env:
                  - name: READINESS_START
                    value: mpi
                  - name: READINESS_JOB
                    value: gate-abc123-c1-r1-g0-node-0
                  - name: READINESS_DOMAIN
                    value: gate-abc123-c1-r1-g0
                  - name: READINESS_PODS
                    value: '2'
                  - name: READINESS_SLOTS
                    value: '8'
                  - name: READINESS_START_SECONDS
                    value: '600'
                  - name: NCCL_DEBUG
                    value: INFO
                  - name: NCCL_DEBUG_FILE
                    value: /dev/stderr
                  - name: NCCL_MNNVL_ENABLE
                    value: '0'
                  - name: NCCL_FASTRAK_IFNAME
                    value: eth1,eth2,eth3,eth4,eth5,eth6,eth7,eth8
                  - name: NCCL_FASTRAK_CTRL_DEV
                    value: eth0
                  - name: NCCL_FASTRAK_NUM_FLOWS
                    value: '2'
                  - name: NCCL_FASTRAK_ENABLE_CONTROL_CHANNEL
                    value: '0'
                  - name: NCCL_FASTRAK_USE_SNAP
                    value: '1'
                  - name: NCCL_FASTRAK_USE_LLCM
                    value: '1'
                  - name: NCCL_FASTRAK_ENABLE_HOTPATH_LOGGING
                    value: '0'
                  - name: NCCL_FASTRAK_PLUGIN_ACCEPT_TIMEOUT_MS
                    value: '600000'
                  - name: NCCL_FASTRAK_LLCM_DEVICE_DIRECTORY
                    value: /dev/aperture_devices
                  - name: NCCL_SOCKET_IFNAME
                    value: eth0
                  - name: NCCL_CROSS_NIC
                    value: '0'
                  - name: NCCL_PROTO
                    value: Simple,LL128
                  - name: NCCL_NVLSTREE_MAX_CHUNKSIZE
                    value: '131072'
                  - name: NCCL_MIN_NCHANNELS
                    value: '4'
                  - name: NCCL_P2P_NET_CHUNKSIZE
                    value: '524288'
                  - name: NCCL_P2P_PCI_CHUNKSIZE
                    value: '524288'
                  - name: NCCL_P2P_NVL_CHUNKSIZE
                    value: '1048576'
                  - name: NCCL_BUFFSIZE
                    value: '8388608'
                  - name: NCCL_NET_GDR_LEVEL
                    value: PIX
                  - name: NCCL_CUMEM_ENABLE
                    value: '1'
                  - name: NCCL_NET_GDR_C2C
                    value: '1'
                  - name: NCCL_NET_PLUGIN
                    value: /usr/local/nvidia/lib64/libnccl-net.so
                  - name: NCCL_TUNER_PLUGIN
                    value: libnccl-tuner.so
                  - name: NCCL_TUNER_CONFIG_PATH
                    value: /usr/local/nvidia/lib64/a3plus_tuner_config.textproto
                  - name: NCCL_SHIMNET_GUEST_CONFIG_CHECKER_CONFIG_FILE
                    value: /usr/local/nvidia/lib64/a3plus_guest_config.textproto
                  - name: LD_LIBRARY_PATH
                    value: /usr/local/cuda/compat/lib:/usr/local/nvidia/lib64
                  - name: CUDA_DEVICE_MAX_CONNECTIONS
                    value: '1'
                  resources:
                    limits:
                      nvidia.com/gpu: '8'
                  securityContext:
                    runAsUser: 0
                    capabilities:
                      add:
                      - IPC_LOCK
                      - SYS_CHROOT
                  startupProbe:
                    exec:
                      command:
                      - /bin/sh
                      - -c
                      - test -e /tmp/readiness/ready
                    periodSeconds: 1
                    timeoutSeconds: 10
                    failureThreshold: 660
                  volumeMounts:
                  - name: dshm
                    mountPath: /dev/shm
                  - name: readiness-scripts
                    mountPath: /opt/readiness/scripts
                  - name: readiness-keys
                    mountPath: /opt/readiness/keys
                  - name: tcpxo-plugin
                    mountPath: /usr/local/nvidia
                    readOnly: true
                  - name: tcpxo-apertures
                    mountPath: /dev/aperture_devices
                volumes:
                - name: dshm
                  emptyDir:
                    medium: Memory
                - name: readiness-scripts
                  configMap:
                    name: gate-abc123
                - name: readiness-keys
                  secret:
                    secretName: gate-abc123
                - name: tcpxo-plugin
                  hostPath:
                    path: /home/kubernetes/bin/nvidia
                    type: Directory
                - name: tcpxo-apertures
                  hostPath:
                    path: /dev/aperture_devices
                    type: Directory
                - name: tcpxo-sys
                  hostPath:
                    path: /sys
                    type: Directory
                - name: tcpxo-sysctl
                  hostPath:
                    path: /proc/sys
                    type: Directory
                tolerations:
                - operator: Exists
                initContainers:
                - name: tcpxo-daemon
                  restartPolicy: Always
                  command:
                  - /bin/sh
                  - -c
                  - chmod 755 "$0" && exec "$0" --num_hops=2
                  - /fts/entrypoint_rxdm_container.sh
                  env:
                  - name: LD_LIBRARY_PATH
                    value: /usr/local/nvidia/lib64
                  - name: HEALTH_CHECK_LOG_FILE
                    value: /run/health-check
                  startupProbe:
                    exec:
                      command:
                      - cat
                      - /run/health-check
                    periodSeconds: 2
                    failureThreshold: 90
                  securityContext:
                    capabilities:
                      add:
                      - NET_ADMIN
                      - NET_BIND_SERVICE
                  volumeMounts:
                  - name: tcpxo-plugin
                    mountPath: /usr/local/nvidia
                    readOnly: true
                  - name: tcpxo-sys
                    mountPath: /hostsysfs
                  - name: tcpxo-sysctl
                    mountPath: /hostprocsysfs
                  image: us-docker.pkg.dev/gce-ai-infra/gpudirect-tcpxo/tcpgpudmarxd-dev:v1.0.21
                affinity:
                  nodeAffinity:
                    requiredDuringSchedulingIgnoredDuringExecution:
                      nodeSelectorTerms:
                      - matchFields:
                        - key: metadata.name
                          operator: In
                          values:
                          - n0
                      - matchFields:
                        - key: metadata.name
                          operator: In
                          values:
                          - n1
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: gate-abc123-c1-r1-g0
  namespace: gpu-readiness
  labels:
    readiness.gpu/job: gate-abc123-c1-r1-g0
    app.kubernetes.io/managed-by: readiness.gpu
    readiness.gpu/run: gate
    readiness.gpu/run-id: abc123
spec:
  runtimeRef:
    kind: TrainingRuntime
    name: gate-abc123-c1-r1-g0
