---
formatVersion: 1
description: All-reduce over every GPU of each NVLink rack, such as an NVL72
vendor: nvidia
output: nccl-tests
collective: all_reduce
mpirun: [/usr/local/mpi/bin/mpirun, --bind-to, none]
command: [
  /usr/local/bin/all_reduce_perf_mpi,
  -b, "8", -e, "{{ maxBytes }}", -f, "2", -n, "{{ numIterations }}", -N, "{{ numCycles }}",
]
needsNvlinkRacks: true
defaults:
  image: nvcr.io/nvidia/pytorch:26.01-py3
  testScale: intra-rack
  maxBytes: 16G
  numIterations: 100
  numCycles: 10
