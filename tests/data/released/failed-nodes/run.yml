---
faults:
- gpu-0001:crash
- gpu-0005:missing-gpu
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
        - gpu-0003
        - gpu-0004
        - gpu-0005
      categories:
      - domain: communication
        variant: nccl-all-reduce
        options:
          maxBytes: 1G
          numIterations: 5
          numCycles: 1
          thresholds:
            busBandwidthGBps: value >= 100
