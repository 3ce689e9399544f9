---
formatVersion: 1
description: A timed and checked copy from each GPU of a node to each other one
output: probe
probe: copies
takes: 1m
command: [python3, /opt/readiness/scripts/copies.py, --gpus, "{{ gpusPerNode }}"]
defaults:
  image: nvcr.io/nvidia/pytorch:26.01-py3
  timeoutPerJob: 10m
  settings:
    bandwidth: 0  # GB/s of the slowest healthy pair; 0 for the figure of its NVLinks
