---
formatVersion: 1
description: "DCGM's diagnostic at level 3 (adds stress and power)"
vendor: nvidia
output: dcgmi
command: [
  dcgmi, diag, --host, "{{ dcgmHost }}", --run, "3", --json, --verbose,
]
hostNetwork: true
requiredTests: [software, memory, pcie, diagnostic, targeted_stress, targeted_power]
takes: 35m
defaults:
  image: nvcr.io/nvidia/cloud-native/dcgm:4.5.2-1-ubuntu22.04
  dcgmHost: nvidia-dcgm.gpu-operator.svc:5555
  timeoutPerJob: 1h30m
