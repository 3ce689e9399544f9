---
formatVersion: 1
description: How fast one core of each host computes SHA-256
output: metrics
command: [openssl, speed, -mr, -elapsed, -seconds, "{{ settings.seconds }}", -bytes, "16384", sha256]
metrics:
  bytesHashed:
    pattern: '^\+F:\d+:sha256:(\S+)'
    unit: B/s
    better: higher
    rule: value >= 100e6
takes: 10s
defaults:
  image: nvcr.io/nvidia/pytorch:26.01-py3
  timeoutPerJob: 2m
  settings: {seconds: 5}
