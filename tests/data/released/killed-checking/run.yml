---
faults:
- gpu-0002:dcgm=memory
options:
  time_budget: 1h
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
      - domain: preflight
        variant: inventory
        options: {}
      - domain: diagnostics
        variant: dcgm-level2
        options: {}
      - domain: communication
        variant: nccl-all-reduce
        options: {}
      - domain: compute
        variant: cutlass-gemm
        options: {}
