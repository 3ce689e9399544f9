---
formatVersion: 1
description: NVIDIA's HPL on all GPUs of each node, for FP64 speed and a checked solution
vendor: nvidia
output: hpl
takes: 5m
command: [sh, /opt/readiness/scripts/linpack.sh, /workspace/hpl.sh, "{{ gpusPerNode }}", "{{ settings.runs | int }}"]
defaults:
  image: nvcr.io/nvidia/hpc-benchmarks:25.04
  timeoutPerJob: 1h
  settings:
    runs: 3
    tflops: 0  # of each healthy GPU; 0 for the catalog's figure
