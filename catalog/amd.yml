---
formatVersion: 1

# How AMD's GPUs are found, and what their jobs run in. cards.yml and figures.yml have their speeds.

# Labels of the node labeller (ROCm/k8s-device-plugin) and of the GPU Operator's NFD rule (ROCm/gpu-operator).
labels:
  deviceId: amd.com/gpu.device-id
  product: amd.com/gpu.product-name
  driver: amd.com/gpu.driver-version
  partition: amd.com/compute-memory-partition
  presence: [feature.node.kubernetes.io/amd-gpu, feature.node.kubernetes.io/amd-vgpu]

# The GPU Operator sets these taints while it works on a node, which is then not tested.
taints:
  amd-gpu-unhealthy: is being repaired by the AMD GPU Operator
  amd-dcm: is being partitioned by the AMD GPU Operator

# These take the place of the stock image. The second is the one with which ROCm/network-operator validates clusters.
# It is built for gfx90a, gfx942 and gfx950.
image: docker.io/rocm/pytorch:rocm7.0.2_ubuntu24.04_py3.12_pytorch_release_2.8.0
rcclImage: docker.io/rocm/roce-workload:ubuntu24_rocm-7.0.2_rccl-7.0.2_anp-v1.2.0_ainic-1.117.5-a-56

# Where an image has rccl-tests and mpirun, by a pattern that is found in its name. Any other must have them in PATH.
# From docker/roce-workload in ROCm/network-operator, and docker/rccl-tests in oracle-quickstart/oci-hpc-oke.
layouts:
  - {pattern: '/roce-workload[:@]', tests: /root/rccl-tests/build, mpirun: /root/ompi/install/bin/mpirun}
  - {pattern: 'ocir\.io/.*/rccl-tests[:@]', tests: /workspace/rccl-tests/build, mpirun: /opt/ompi/bin/mpirun}

env:
  PROBE_VENDOR: amd
  HSA_NO_SCRATCH_RECLAIM: "1"  # rccl-tests' README: MI300 is slow without it before ROCm 6.4
  HIPBLASLT_ALLOW_TF32: "1"  # older PyTorch ignores a request for TF32 without it
  ROCBLAS_DEFAULT_ATOMICS_MODE: "0"  # with atomics, the bits of a sound product vary from run to run

# Enroot has no hook that gives a container AMD's GPUs, so pyxis mounts these.
devices: [/dev/kfd, /dev/dri]

# A run with AMD nodes has these beside the rules of health.yml. One that says the same takes that rule's place.
health:
  - says: lost a GPU
    expression: >-
      ['nvidia.com/gpu', 'amd.com/gpu'].exists(r, r in node.status.allocatable && node.status.allocatable[r] != '0' &&
      (int(node.status.allocatable[r]) < gpus || int(node.status.allocatable[r]) < int(node.status.capacity[r])))
  - says: lost all its GPUs
    expression: >-
      gpus > 0 && ['nvidia.com/gpu', 'amd.com/gpu'].all(r,
      !(r in node.status.allocatable) || node.status.allocatable[r] == '0')
    after: 90s
  - says: was tainted as unhealthy by the AMD GPU Operator
    expression: node.spec.taints.exists(t, t.key == 'amd-gpu-unhealthy')
