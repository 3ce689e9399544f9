---
formatVersion: 1
description: "DCGM's diagnostic at level 1 (the software's set-up)"
vendor: nvidia
output: dcgmi
command: [
  dcgmi, diag, --host, "{{ dcgmHost }}", --run, "1", --json, --verbose,
]
hostNetwork: true
requiredTests: [software]
takes: 15s
defaults:
  image: nvcr.io/nvidia/cloud-native/dcgm:4.5.2-1-ubuntu22.04
  dcgmHost: nvidia-dcgm.gpu-operator.svc:5555
  timeoutPerJob: 5m
