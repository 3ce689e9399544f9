---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: gate-abc123-c1-r1-g0-nics
  namespace: gpu-readiness
  labels:
    app.kubernetes.io/managed-by: readiness.gpu
    readiness.gpu/run: gate
    readiness.gpu/run-id: abc123
spec:
  spec:
    devices:
      requests:
      - name: nics
        exactly:
          deviceClassName: roce.networking.k8s.aws
          allocationMode: ExactCount
          count: 8
---
apiVersion: resource.nvidia.com/v1beta1
kind: ComputeDomain
metadata:
  name: gate-abc123-c1-r1-g0-imex
  namespace: gpu-readiness
  labels:
    app.kubernetes.io/managed-by: readiness.gpu
    readiness.gpu/run: gate
    readiness.gpu/run-id: abc123
spec:
  numNodes: 2
  channel:
    resourceClaimTemplate:
      name: gate-abc123-c1-r1-g0-imex
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: gate-abc123-c1-r1-g0-checkpoints
  namespace: gpu-readiness
  labels:
    app.kubernetes.io/managed-by: readiness.gpu
    readiness.gpu/run: gate
    readiness.gpu/run-id: abc123
spec:
  accessModes:
  - ReadWriteMany
  resources:
    requests:
      storage: 1Ti
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: gate-abc123-c1-r1-g0
  namespace: gpu-readiness
  labels:
    readiness.gpu/job: gate-abc123-c1-r1-g0
    app.kubernetes.io/managed-by: readiness.gpu
    readiness.gpu/run: gate
    readiness.gpu/run-id: abc123
spec:
  mlPolicy:
    numNodes: 2
  template:
    spec:
      network:
        publishNotReadyAddresses: true
      replicatedJobs:
      - name: node
        template:
          metadata:
            labels:
              trainer.kubeflow.org/trainjob-ancestor-step: trainer
              kai.scheduler/queue: default-queue
              app.kubernetes.io/managed-by: readiness.gpu
              readiness.gpu/run: gate
              readiness.gpu/run-id: abc123
              readiness.gpu/job: gate-abc123-c1-r1-g0
            annotations:
              kai.scheduler/batch-min-member: '2'
          spec:
            completionMode: Indexed
            completions: 2
            parallelism: 2
            backoffLimitPerIndex: 0
            activeDeadlineSeconds: 94860
            template:
              metadata:
                annotations:
                  sidecar.istio.io/inject: 'false'
                  linkerd.io/inject: disabled
                labels:
                  kai.scheduler/queue: default-queue
                  app.kubernetes.io/managed-by: readiness.gpu
                  readiness.gpu/run: gate
                  readiness.gpu/run-id: abc123
                  readiness.gpu/job: gate-abc123-c1-r1-g0
              spec:
                restartPolicy: Never
                activeDeadlineSeconds: 87060
                terminationGracePeriodSeconds: 5
                automountServiceAccountToken: false
                enableServiceLinks: false
                subdomain: gate-abc123-c1-r1-g0
                containers:
                - name: node
                  image: nvcr.io/nvidia/pytorch:25.11-py3
                  command:
                  - /bin/sh
                  - /opt/readiness/scripts/start.sh
                  - torchrun
                  - pretrain_gpt.py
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
                  - '6e-4'
                  - --min-lr
                  - '6e-6'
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
                  - --ckpt-fully-parallel-load
                  - --ckpt-assume-constant-structure
                  - --async-save
                  - --use-persistent-ckpt-worker
                  - --rerun-mode
                  - disabled
                  - --tensor-model-parallel-size
                  - '1'
                  - --pipeline-model-parallel-size
                  - '1'
                  - --micro-batch-size
                  - '1'
                  - --global-batch-size
                  - '8'
                  - --seq-length
                  - '8192'
                  - --max-position-embeddings
                  - '8192'
                  - --attention-backend
                  - flash
                  - --train-iters
                  - '50'
                  - --eval-interval
                  - '50'
                  - --log-interval
                  - '1'
                  - --exit-duration-in-mins
                  - '30'
                  - --save
                  - /mnt/checkpoints
                  - --load
                  - /mnt/checkpoints
                  - --save-interval
                  - '10'
                  - --save-retain-interval
                  - '1000'
                  env:
                  - name: READINESS_START
                    value: each
                  - name: READINESS_JOB
                    value: gate-abc123-c1-r1-g0-node-0
                  - name: READINESS_DOMAIN
                    value: gate-abc123-c1-r1-g0
                  - name: READINESS_PODS
                    value: '2'
                  - name: READINESS_SLOTS
                    value: '4'
                  - name: READINESS_START_SECONDS
                    value: '600'
                  - name: PET_NNODES
                    value: '2'
                  - name: PET_NPROC_PER_NODE
                    value: '4'
                  - name: PET_MASTER_ADDR
                    value: gate-abc123-c1-r1-g0-node-0-0.gate-abc123-c1-r1-g0
                  - name: PET_MASTER_PORT
                    value: '29500'
                  - name: PET_NODE_RANK
                    valueFrom:
                      fieldRef:
                        fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
                  - name: NCCL_DEBUG
                    value: INFO
                  - name: NCCL_DEBUG_FILE
                    value: /dev/stderr
                  - name: NCCL_MNNVL_ENABLE
                    value: '1'
                  - name: CUDA_DEVICE_MAX_CONNECTIONS
                    value: '1'
                  - name: NCCL_CUMEM_ENABLE
                    value: '1'
                  - name: NCCL_DEBUG_SUBSYS
                    value: INIT,NET
                  - name: NCCL_IB_TIMEOUT
                    value: '19'
                  - name: NCCL_NET_GDR_C2C
                    value: '1'
                  - name: NCCL_P2P_NET_CHUNKSIZE
                    value: '2097152'
                  - name: NCCL_SOCKET_IFNAME
                    value: eth0
                  - name: NVTE_BWD_LAYERNORM_SM_MARGIN
                    value: '16'
                  - name: NVTE_FWD_LAYERNORM_SM_MARGIN
                    value: '16'
                  - name: PYTHONUNBUFFERED
                    value: '1'
                  - name: PYTORCH_CUDA_ALLOC_CONF
                    value: expandable_segments:True
                  - name: TORCHINDUCTOR_WORKER_START
                    value: fork
                  - name: TORCH_NCCL_AVOID_RECORD_STREAMS
                    value: '1'
                  - name: TORCH_NCCL_HIGH_PRIORITY
                    value: '1'
                  - name: NCCL_NET_PLUGIN
                    value: none
                  - name: NCCL_TUNER_PLUGIN
                    value: none
                  - name: NCCL_IB_GID_INDEX
                    value: '3'
                  - name: READINESS_PREPARE
                    value: megatron.sh
                  resources:
                    limits:
                      nvidia.com/gpu: '4'
                    claims:
                    - name: nics
                    - name: compute-domain-channel
                    requests:
                      cpu: 64000m
                      memory: 460800Mi
                  securityContext:
                    runAsUser: 0
                    capabilities:
                      add:
                      - IPC_LOCK
                  startupProbe:
                    exec:
                      command:
                      - /bin/sh
                      - -c
                      - test -e /tmp/readiness/ready
                    periodSeconds: 1
                    timeoutSeconds: 10
                    failureThreshold: 660
                  volumeMounts:
                  - name: dshm
                    mountPath: /dev/shm
                  - name: readiness-scripts
                    mountPath: /opt/readiness/scripts
                  - name: readiness-checkpoints
                    mountPath: /mnt/checkpoints
                volumes:
                - name: dshm
                  emptyDir:
                    medium: Memory
                - name: readiness-scripts
                  configMap:
                    name: gate-abc123
                - name: readiness-checkpoints
                  persistentVolumeClaim:
                    claimName: gate-abc123-c1-r1-g0-checkpoints
                tolerations:
                - operator: Exists
                schedulerName: kai-scheduler
                resourceClaims:
                - name: nics
                  resourceClaimTemplateName: gate-abc123-c1-r1-g0-nics
                - name: compute-domain-channel
                  resourceClaimTemplateName: gate-abc123-c1-r1-g0-imex
                affinity:
                  nodeAffinity:
                    requiredDuringSchedulingIgnoredDuringExecution:
                      nodeSelectorTerms:
                      - matchFields:
                        - key: metadata.name
                          operator: In
                          values:
                          - n0
                      - matchFields:
                        - key: metadata.name
                          operator: In
                          values:
                          - n1
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: gate-abc123-c1-r1-g0
  namespace: gpu-readiness
  labels:
    kai.scheduler/queue: default-queue
    readiness.gpu/job: gate-abc123-c1-r1-g0
    app.kubernetes.io/managed-by: readiness.gpu
    readiness.gpu/run: gate
    readiness.gpu/run-id: abc123
spec:
  runtimeRef:
    kind: TrainingRuntime
    name: gate-abc123-c1-r1-g0
