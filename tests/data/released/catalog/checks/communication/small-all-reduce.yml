---
formatVersion: 1
description: Ring all-reduce at the sizes of a gradient bucket
output: nccl-tests
collective: all_reduce
mpirun: [/usr/local/mpi/bin/mpirun, --bind-to, none]
command: [/usr/local/bin/all_reduce_perf_mpi, -b, 16M, -e, 64M, -f, "2", -n, "{{ numIterations }}"]
env:
  NCCL_ALGO: Ring
defaults:
  image: nvcr.io/nvidia/pytorch:26.01-py3
  numIterations: 50
