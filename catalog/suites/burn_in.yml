---
formatVersion: 1
description: Hours of load for new hardware. It takes 8 hours, or the time budget
screeningRounds: 12
checks:
  - entry: preflight/inventory
  - entry: memory/bandwidth
  - entry: compute/matmul
    options: {exitDurationMins: 1380}
    time: 20m
  - entry: compute/hpl
    added: true
  - entry: diagnostics/dcgm-level4
  - entry: compute/cutlass-gemm
  - entry: communication/nccl-loopback-nvswitch
    options: {numCycles: 1000, timeoutPerJob: 24h}
    time: 20m
  - entry: communication/per-rail
  - entry: communication/nccl-all-reduce
    options: {numCycles: 1000, repeatCount: 3, timeoutPerJob: 24h}
    time: 50m
  - entry: communication/nccl-nvlink-rack
    options: {numCycles: 1000, timeoutPerJob: 24h}
    time: 5m
    added: true
  - entry: communication/nccl-all-gather
    options: {numCycles: 1000, timeoutPerJob: 24h}
    time: 20m
  - entry: communication/nccl-alltoall
    options: {numCycles: 1000, timeoutPerJob: 24h}
    time: 20m
  - entry: communication/torch-collectives
  - entry: training/tiny-gpt
    options: {exitDurationMins: 1380}
    time: 20m
  - entry: training/nemotron5-8b
    options: {maxSteps: -1, exitDurationMins: 1380}
    time: 50m
  - entry: preflight/inventory  # again, for the counters that rose under the load
