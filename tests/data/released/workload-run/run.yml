---
faults: []
options:
  definition:
    apiVersion: nvcre.nvidia.com/v1alpha1
    kind: WorkloadRun
    metadata:
      name: own
    spec:
      image: registry.example/own:1
      numNodes: 2
      framework:
        torch:
          script: pretrain_gpt.py
          args:
          - --num-layers
          - '32'
          - --hidden-size
          - '4096'
          - --ffn-hidden-size
          - '21504'
          - --num-attention-heads
          - '32'
          - --group-query-attention
          - --num-query-groups
          - '8'
          - --kv-channels
          - '128'
          - --normalization
          - RMSNorm
          - --squared-relu
          - --position-embedding-type
          - rope
          - --rotary-base
          - '1000000'
          - --rotary-percent
          - '1.0'
          - --untie-embeddings-and-output-weights
          - --disable-bias-linear
          - --attention-dropout
          - '0.0'
          - --hidden-dropout
          - '0.0'
          - --init-method-std
          - '0.014'
          - --bf16
          - --use-mcore-models
          - --sequence-parallel
          - --lr
          - 6e-4
          - --min-lr
          - 6e-6
          - --lr-decay-style
          - cosine
          - --lr-warmup-iters
          - '5'
          - --lr-decay-iters
          - '1830030'
          - --weight-decay
          - '0.1'
          - --clip-grad
          - '1.0'
          - --adam-beta1
          - '0.9'
          - --adam-beta2
          - '0.95'
          - --use-distributed-optimizer
          - --overlap-grad-reduce
          - --overlap-param-gather
          - --manual-gc
          - --mock-data
          - --tokenizer-type
          - NullTokenizer
          - --vocab-size
          - '131072'
          - --num-workers
          - '1'
          - --no-mmap-bin-files
          - --no-create-attention-mask-in-dataloader
          - --eval-iters
          - '1'
          - --log-throughput
          - --distributed-timeout-minutes
          - '60'
          - --ckpt-format
          - torch_dist
          - --async-save
          - --ckpt-fully-parallel-load
          - --ckpt-assume-constant-structure
          - --rerun-mode
          - disabled
          - --train-iters
          - '10'
          - --micro-batch-size
          - '1'
          - --seq-length
          - '512'
          - --max-position-embeddings
          - '512'
          - --log-interval
          - '1'
      target:
        nodeNames:
        - gpu-0000
        - gpu-0001
      goodputMeasurement:
        logProfileRef: megatron-training
