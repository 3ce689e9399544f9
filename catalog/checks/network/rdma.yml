---
formatVersion: 1
description: perftest's bandwidth and latency over each NIC, from host memory and from GPU memory
vendor: nvidia
output: probe
probe: rdma
takes: 6m
command: [
  env, python3, /opt/readiness/scripts/rdma.py, --gpus, "{{ gpusPerNode }}", --iterations, "{{ numIterations }}",
]
env: {PROBE_TOOLS: python3}
defaults:
  # Its perftest is built with CUDA, which the distributions' packages are not.
  image: ghcr.io/coreweave/nccl-tests:12.9.1-devel-ubuntu22.04-nccl2.29.2-1-2276a5e
  nodesPerJob: 2
  numIterations: 10000
  timeoutPerJob: 45m
  settings:
    bandwidth: 0  # Gb/s of one healthy NIC; 0 for the rate of its port
    latency: 15  # microseconds at most, for a read's round trip. Our own choice; public runs show 1.5 to 5.5
