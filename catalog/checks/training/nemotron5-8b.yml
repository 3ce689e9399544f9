---
formatVersion: 1
description: Pretraining of Nemotron 5 8B with Megatron-LM, on mock data
vendor: nvidia
output: megatron
minGpus: 4
# The flags for parallelism, batches, steps and checkpoints are added from the options and variables.
command: [
  torchrun, pretrain_gpt.py,
  --num-layers, "32", --hidden-size, "4096", --ffn-hidden-size, "21504", --num-attention-heads, "32",
  --group-query-attention, --num-query-groups, "8", --kv-channels, "128", --normalization, RMSNorm, --squared-relu,
  --position-embedding-type, rope, --rotary-base, "1000000", --rotary-percent, "1.0",
  --untie-embeddings-and-output-weights, --disable-bias-linear, --attention-dropout, "0.0", --hidden-dropout, "0.0",
  --init-method-std, "0.014", --bf16, --use-mcore-models, --sequence-parallel,
  --lr, "6e-4", --min-lr, "6e-6", --lr-decay-style, cosine, --lr-warmup-iters, "5", --lr-decay-iters, "1830030",
  --weight-decay, "0.1", --clip-grad, "1.0", --adam-beta1, "0.9", --adam-beta2, "0.95",
  --use-distributed-optimizer, --overlap-grad-reduce, --overlap-param-gather, --manual-gc,
  --mock-data, --tokenizer-type, NullTokenizer, --vocab-size, "131072", --num-workers, "1", --no-mmap-bin-files,
  --no-create-attention-mask-in-dataloader, --eval-iters, "1", --log-throughput, --distributed-timeout-minutes, "60",
  --ckpt-format, torch_dist, --ckpt-fully-parallel-load, --ckpt-assume-constant-structure,
  --async-save, --use-persistent-ckpt-worker,
  --rerun-mode, disabled,  # so that a NaN stops the rank that met it, and names its GPU
]
env:
  CUDA_DEVICE_MAX_CONNECTIONS: "1"
  NCCL_CUMEM_ENABLE: "1"
  NCCL_DEBUG_SUBSYS: INIT,NET
  NCCL_IB_TIMEOUT: "19"
  NCCL_NET_GDR_C2C: "1"
  NCCL_P2P_NET_CHUNKSIZE: "2097152"
  NCCL_SOCKET_IFNAME: eth0
  NVTE_BWD_LAYERNORM_SM_MARGIN: "16"
  NVTE_FWD_LAYERNORM_SM_MARGIN: "16"
  PYTHONUNBUFFERED: "1"
  PYTORCH_CUDA_ALLOC_CONF: expandable_segments:True
  TORCHINDUCTOR_WORKER_START: fork
  TORCH_NCCL_AVOID_RECORD_STREAMS: "1"
  TORCH_NCCL_HIGH_PRIORITY: "1"
envByGpu:
  a100: {TENSOR_PARALLELISM: "8"}
  h100: {TENSOR_PARALLELISM: "2"}
  l40: &pcie {TENSOR_PARALLELISM: "4", NCCL_NVLS_ENABLE: "0"}
  l40s: *pcie
  rtxpro6000: {TENSOR_PARALLELISM: "4"}
envOnOneNode:
  l40: &fits_48_gb
    SEQ_LENGTH: "2048"
    RECOMPUTE_ARGS: --recompute-granularity full --recompute-method block --recompute-num-layers 32
  l40s: *fits_48_gb
defaults:
  image: nvcr.io/nvidia/pytorch:25.11-py3  # which Megatron-LM tests this release on
  maxSteps: 50
  exitDurationMins: 30
  timeoutPerJob: 24h
  storageSize: 1Ti  # a few checkpoints, at about 14 bytes for each parameter
