---
formatVersion: 1
description: The inventory, a short all-reduce inside each node, and one across all nodes
checks:
  - entry: preflight/inventory
  - entry: communication/nccl-loopback-nvswitch
    options: {maxBytes: 4G, numIterations: 10, numCycles: 1, timeoutPerJob: 10m}
    time: 10s
  - entry: communication/nccl-all-reduce
    options: {numIterations: 10, numCycles: 1, timeoutPerJob: 10m}
    time: 45s
  - entry: compute/matmul  # for a lone GPU, which has nothing to exchange data with
    time: 20s
    standby: true
    added: true
  - entry: preflight/inventory  # again, for the counters that rose under the load
