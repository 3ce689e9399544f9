---
formatVersion: 1
description: "DCGM's diagnostic at level 2 (adds memory and PCIe)"
vendor: nvidia
output: dcgmi
command: [
  dcgmi, diag, --host, "{{ dcgmHost }}", --run, "2", --json, --verbose,
]
hostNetwork: true
requiredTests: [software, memory, pcie]
takes: 10m30s
defaults:
  image: nvcr.io/nvidia/cloud-native/dcgm:4.5.2-1-ubuntu22.04
  dcgmHost: nvidia-dcgm.gpu-operator.svc:5555
  timeoutPerJob: 30m
