---
faults:
- gpu-0001:crash-once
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
      - domain: training
        variant: nemotron5-8b
        options: {}
      enableCheckpoint: true
