---
faults: []
options:
  time_budget: 3m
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
      categories:
      - domain: communication
        variant: nccl-all-reduce
        options: {}
