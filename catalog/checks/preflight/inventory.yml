---
formatVersion: 1
description: The state of each node's GPUs, NVLinks, RDMA ports and kernel log, against the fleet's
output: probe
probe: inventory
takes: 15s
command: [python3, /opt/readiness/scripts/inventory.py]
capabilities: [SYSLOG]  # to read Xids
hostNetwork: true  # to read the speed of the host's Ethernet
defaults:
  image: nvcr.io/nvidia/pytorch:26.01-py3
  timeoutPerJob: 5m
