---
- name: Check the settings and the cluster
  readiness.gpu._provision:
    step: gpu_operator.check
