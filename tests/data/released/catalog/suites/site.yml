---
formatVersion: 1
description: The site's own all-reduce, and a short built-in one
checks:
  - entry: communication/small-all-reduce
    options: {numIterations: 7}
  - entry: communication/nccl-all-reduce
    options: {numIterations: 10, numCycles: 1, timeoutPerJob: 10m}
    time: 45s
