---
formatVersion: 1

# Lines that put a failed job down to its set-up. No node is blamed for such a job.
setupFaults:
  - pattern: 'ibv_(reg_mr|create_qp|create_cq)\w* failed(\s*$| with error (Cannot allocate|Operation not permitted))'
    cause: the job may not lock enough memory for RDMA (the memlock limit is too low)
    fix: &memlock >-
      Set LimitMEMLOCK=infinity in the systemd unit of the nodes' container runtime or of slurmd, and restart it.
      Over SSH, raise memlock in limits.conf. Check that nothing strips a pod's IPC_LOCK capability.
  - pattern: 'RLIMIT_MEMLOCK is \d+'
    cause: the memlock limit is too low for RDMA
    fix: *memlock
  - pattern: '(failed to extend|Error while creating shared memory segment) /dev/shm'
    cause: NCCL could not get enough shared memory
    fix: Give /dev/shm more room. For pods, raise the memory limit that the namespace's LimitRange gives them.
  - pattern: "MNNVL .*is available but not (working|supported)|Cuda failure 800"
    cause: multi-node NVLink is on, but the job has no IMEX channel
    fix: "Give it an IMEX channel, or set enableMNNVL: false to test the network instead."
  - pattern: 'CUDA driver version is insufficient|unsupported display driver / cuda driver combination'
    cause: &old_driver the image needs a newer NVIDIA driver than the job sees
    fix: &upgrade >-
      Upgrade the driver or set certify_image or `image` to one for an older CUDA, and check that NVIDIA's is the
      default container runtime.
  - pattern: 'NVIDIA driver on your system is too old|forward compatibility was attempted on non supported HW'
    cause: *old_driver
    fix: *upgrade
  - pattern: 'PTX was compiled with an unsupported toolchain|call is not supported in the installed CUDA driver'
    cause: *old_driver
    fix: *upgrade
  - pattern: 'Found no NVIDIA driver on your system|libcuda\.so(\.1)?: cannot open shared object file'
    cause: the job sees no NVIDIA driver
    fix: Make NVIDIA's the default container runtime, or name its RuntimeClass in certify_runtime_class.
  - pattern: 'hipErrorNoBinaryForGpu|HIP error: invalid device function'
    cause: the image's ROCm was not built for these GPUs
    fix: Set `image` to one that is built for them.
  - pattern: 'PyTorch gives no PCI address for the GPUs'
    cause: its PyTorch is too old to tell AMD's GPUs apart
    fix: Use PyTorch 2.8 or later, built for ROCm.
  - pattern: 'Unable to open /dev/kfd'
    cause: the job may not open AMD's GPUs
    fix: Put its user in the groups render and video, and check that a container has /dev/kfd and /dev/dri.
  - pattern: 'Timeout: RxDM not ready'
    cause: the TCPXO daemon did not answer NCCL's plugin
    fix: Read the log of the pods' tcpxo-daemon, and check that its version goes with the nodes' plugin.
  - pattern: 'Error loading libnccl-net_internal\.so: libcudart'
    cause: the nodes' TCPXO plugin was built for another major version of CUDA than the image has
    fix: Set `image` to one with CUDA 12 for plugins up to v1.0.16, and with CUDA 13 for later ones.
  - pattern: 'error while loading shared libraries|no kernel image is available'
    cause: the test program cannot run in this image on these GPUs
    fix: Set `image` to one that suits the GPUs, and check that the NVIDIA container runtime is in use.
  - pattern: 'unable to (launch the specified application|find the specified executable)'
    cause: the image lacks the test program
    fix: Set `image` to one that has nccl-tests in /usr/local/bin.
  - pattern: 'Failed to initialize any NET plugin|Error: network \S+ not found|no socket interface found'
    cause: NCCL cannot find the network that it was told to use
    fix: Check NCCL_NET and NCCL_SOCKET_IFNAME in `env`.
  - pattern: 'Duplicate GPU detected|Multiple Ranks are using the same GPU'
    cause: two ranks were given the same GPU
    fix: Turn GPU sharing (time-slicing or MPS) off on the nodes.
  - pattern: 'OutOfMemoryError|CUDA out of memory'
    cause: the workload does not fit in the GPUs' memory
    fix: Give it more nodes, or raise TENSOR_PARALLELISM or lower SEQ_LENGTH in `env`.
  - pattern: "No module named 'torch'"
    cause: its Python has no PyTorch
    fix: Use an image that has it. On a host, put a Python that has it in PATH with certify_setup.
  - pattern: "ModuleNotFoundError: |error: unrecognized arguments|can't open file .*No such file"
    cause: the image lacks what the command needs
    fix: Check the command, and that `image` has the program and its libraries.
