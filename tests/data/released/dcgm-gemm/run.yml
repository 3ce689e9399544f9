---
faults:
- gpu-0001:dcgm=memory
- gpu-0002:decay=0.6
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
      - domain: diagnostics
        variant: dcgm-level2
        options: {}
      - domain: compute
        variant: cutlass-gemm
        options: {}
