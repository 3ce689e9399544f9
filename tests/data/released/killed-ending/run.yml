---
faults:
- gpu-0001:slow-gpu=0.5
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
      categories:
      - domain: diagnostics
        variant: dcgm-level1
        options: {}
      - domain: compute
        variant: matmul
        options: {}
