---
formatVersion: 1
description: What a cluster should pass before a tenant gets it, in an hour
screeningRounds: 5
checks:
  - entry: preflight/inventory
  - entry: memory/bandwidth
  - entry: compute/matmul
    time: 3m
  - entry: diagnostics/dcgm-level2
  - entry: communication/nccl-loopback-nvswitch
    options: {timeoutPerJob: 15m}
    time: 2m
  - entry: communication/per-rail
  - entry: communication/nccl-all-reduce
    options: {timeoutPerJob: 30m}
    time: 5m
  - entry: communication/nccl-nvlink-rack
    options: {timeoutPerJob: 15m}
    time: 1m
    added: true
  - entry: communication/nccl-all-gather
    options: {timeoutPerJob: 30m}
    time: 3m
  - entry: communication/nccl-alltoall
    options: {timeoutPerJob: 30m}
    time: 3m
  - entry: training/tiny-gpt
    time: 5m
  - entry: preflight/inventory  # again, for the counters that rose under the load
