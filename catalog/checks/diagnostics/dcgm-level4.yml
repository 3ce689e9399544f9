---
formatVersion: 1
description: "DCGM's diagnostic at level 4 (adds a long memory test)"
vendor: nvidia
output: dcgmi
command: [
  dcgmi, diag, --host, "{{ dcgmHost }}", --run, "4", --json, --verbose,
  -p, targeted_power.test_duration=1200s, -p, targeted_stress.test_duration=1200s, -p, nvbandwidth.is_allowed=true,
]
hostNetwork: true
requiredTests: [software, memory, pcie, diagnostic, targeted_stress, targeted_power, memtest]
takes: 2h15m
defaults:
  image: nvcr.io/nvidia/cloud-native/dcgm:4.5.2-1-ubuntu22.04
  dcgmHost: nvidia-dcgm.gpu-operator.svc:5555
  timeoutPerJob: 3h
