---
- name: Choose the components
  readiness.gpu._plan:
    role: provision
    given:
      hosts: "{{ groups.gpu_nodes | default([]) }}"
  register: _provision
  tags: always
