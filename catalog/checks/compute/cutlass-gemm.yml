---
formatVersion: 1
description: FP32 matrix products on all of a node's GPUs at once, for 30 minutes
vendor: nvidia
output: gemm
command: [/usr/local/bin/nvcre-gemm-burnin]
env:
  NVCRE_GEMM_DURATION_SECONDS: "1800"
  NVCRE_GEMM_SAMPLE_SECONDS: "30"
  NVCRE_GEMM_MIN_RATIO_PERCENT: "95"
# The FP32 targets of DCGM's targeted_stress test, from nvvs/diag-skus.yaml.in. Where several devices have one name, the
# lowest counts. A100 PCIe has only an FP64 target, which is doubled.
envByGpu:
  A100 SXM 40 GB: &a100 {NVCRE_GEMM_TARGET_GFLOPS: "13125"}
  A100 SXM 80 GB: *a100
  A100 PCIe: {NVCRE_GEMM_TARGET_GFLOPS: "11926"}
  H100 SXM: {NVCRE_GEMM_TARGET_GFLOPS: "29250"}
  H100 NVL: {NVCRE_GEMM_TARGET_GFLOPS: "23700"}
  H100 PCIe: {NVCRE_GEMM_TARGET_GFLOPS: "15375"}
  H200 SXM: {NVCRE_GEMM_TARGET_GFLOPS: "37500"}
  H200 NVL: {NVCRE_GEMM_TARGET_GFLOPS: "32218"}
  b200: {NVCRE_GEMM_TARGET_GFLOPS: "33843"}
  b300: {NVCRE_GEMM_TARGET_GFLOPS: "36825"}
  l40: {NVCRE_GEMM_TARGET_GFLOPS: "25900"}
  l40s: {NVCRE_GEMM_TARGET_GFLOPS: "30000"}
  rtxpro6000: {NVCRE_GEMM_TARGET_GFLOPS: "39306"}
defaults:
  image: ghcr.io/nvidia/cluster-readiness-engine/cutlass-gemm:v0.13.0  # each release of NVCRE publishes one
  timeoutPerJob: 1h30m
