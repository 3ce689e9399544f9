---
formatVersion: 1
description: Matrix products in every datatype of each GPU, under sustained load and checked bit for bit
output: probe
probe: datatypes
command: [
  python3, /opt/readiness/scripts/datatypes.py,
  --gpus, "{{ gpusPerNode }}", --seconds, "{{ 60 * exitDurationMins }}",
]
defaults:
  image: nvcr.io/nvidia/pytorch:26.01-py3
  exitDurationMins: 7
