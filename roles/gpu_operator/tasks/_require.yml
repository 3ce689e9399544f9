---
# For provision, which makes a tenant and joins hosts before it comes to this role.
- name: Find what the GPU Operator needs of the cluster and the hosts
  readiness.gpu._plan:
    role: gpu_operator
    early: true
    given:
      kubernetes: "{{ vcluster_kubernetes_version | default('') if 'vcluster' in _provision.components else '' }}"
  register: _gpu_operator_required
  tags: always
