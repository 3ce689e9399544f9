---
faults:
- gpu-0002:slow-nic=5
options:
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
      - domain: memory
        variant: bandwidth
        options: {}
      - domain: compute
        variant: matmul
        options: {}
      - domain: communication
        variant: per-rail
        options: {}
      - domain: communication
        variant: torch-collectives
        options: {}
      - domain: training
        variant: tiny-gpt
        options: {}
      - domain: preflight
        variant: inventory
        options: {}
