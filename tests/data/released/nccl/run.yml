---
faults: []
options:
  time_budget: 12m
  definition:
    apiVersion: nvcre.nvidia.com/v1alpha1
    kind: Certification
    metadata:
      name: gate
    spec:
      target:
        nodeNames:
        - gpu-0000
        - gpu-0001
        - gpu-0002
      categories:
      - domain: communication
        variant: nccl-all-reduce
        options: {}
      - domain: communication
        variant: nccl-all-gather
        options: {}
      - domain: communication
        variant: nccl-alltoall
        options: {}
      - domain: communication
        variant: nccl-loopback
        options: {}
      - domain: communication
        variant: nccl-loopback-nvswitch
        options: {}
