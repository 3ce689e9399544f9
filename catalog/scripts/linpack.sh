#!/bin/sh
# Runs NVIDIA's HPL on one node's GPUs, with a matrix that fills most of their memory: linpack.sh PROGRAM GPUS RUNS
set -eu

program=$1 gpus=$2 runs=$3
BLOCK=1024
PATH=$PATH:/usr/local/nvidia/bin # where GKE has nvidia-smi

mebibytes=$(nvidia-smi --query-gpu=memory.total --format=csv,noheader,nounits | sort -n | head -n 1)
case $mebibytes in '' | *[!0-9]*) echo "nvidia-smi does not give the size of the GPUs' memory." >&2 && exit 1 ;; esac
# The matrix takes 75%, which leaves room for HPL's panels and NCCL's buffers.
size=$(awk -v m="$mebibytes" -v g="$gpus" -v b=$BLOCK 'BEGIN { printf "%d", int(sqrt(0.75 * m * g * 131072) / b) * b }')
columns=$(awk -v g="$gpus" 'BEGIN { for (q = int(sqrt(g)); g % q; q--); print q }')

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
# HPL reads the first words of each line, in this order.
cat >"$folder/HPL.dat" <<EOF
Input for HPL
written by readiness.gpu
HPL.out unused
6 standard output
$runs problems
$(yes "$size" | head -n "$runs" | tr '\n' ' ')
1 block size
$BLOCK
1 ranks by column
1 grid
$((gpus / columns)) rows
$columns columns
16.0 largest scaled residual
1 panel factorisation
0
1 stopping criterion
2
1 recursion
2
1 recursive factorisation
0
1 broadcast
3
1 look-ahead
1
1 swap
192 swap threshold
1 form of L1
0 form of U
0 equilibration
8 alignment
EOF

# Inside a Slurm step of one task, mpirun would take that for all that it may start.
for name in $(env | sed -n -E 's/^((SLURM|PMIX?)_[A-Za-z0-9_]*)=.*/\1/p'); do unset "$name"; done
mpirun --allow-run-as-root --oversubscribe --bind-to none -np "$gpus" "$program" --no-multinode --dat "$folder/HPL.dat"
