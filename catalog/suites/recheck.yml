---
formatVersion: 1
description: A few minutes on idle nodes that are already in service, with a figure for each GPU
checks:
  - entry: preflight/inventory
  - entry: memory/bandwidth
  - entry: compute/matmul
    time: 1m
  - entry: communication/nccl-loopback-nvswitch
    options: {maxBytes: 4G, numIterations: 10, numCycles: 1, timeoutPerJob: 10m}
    time: 10s
  - entry: communication/nccl-all-reduce
    options: {numIterations: 10, numCycles: 1, timeoutPerJob: 10m}
    time: 45s
  - entry: preflight/inventory  # again, for the counters that rose under the load
