---
formatVersion: 1
description: fio on a folder of each node's own disks
output: probe
probe: storage
takes: 5m
command: [
  python3, /opt/readiness/scripts/storage.py, --folder, /mnt/readiness-folder,
  --files, "{{ settings.files | int }}", --runtime, "{{ settings.seconds }}",
  --size, "{{ settings.fileSize | string | bytes }}",
  --checkpoint-size, "{{ settings.checkpointSize | string | bytes }}",
]
env: {PROBE_TOOLS: fio}
defaults:
  image: nvcr.io/nvidia/pytorch:26.01-py3
  timeoutPerJob: 1h
  settings:
    path: ""  # a folder on the nodes
    files: 8  # on each node, each with a thread of its own
    fileSize: 4G
    checkpointSize: 2G  # of each file
    seconds: 30  # of each timed phase
    # What healthy storage gives each node. 0 is not stated.
    readBandwidth: 0  # GB/s
    writeBandwidth: 0
    readIops: 0
    writeIops: 0
    checkpointBandwidth: 0
