---
- name: Check the settings and the cluster
  readiness.gpu._plan:
    role: gpu_operator
  register: _gpu_operator_plan
  tags: always
