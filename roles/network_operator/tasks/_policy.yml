---
- name: Wait for the policy's CRD
  readiness.gpu._wait:
    for: crds
    with:
      names: [nicclusterpolicies.mellanox.com]
    seconds: "{{ _network_operator_plan.timeout }}"

- name: Apply the policy
  kubernetes.core.k8s:
    src: "{{ _network_operator_plan.policy_file }}"
    apply: true
    server_side_apply: {field_manager: readiness.gpu, force_conflicts: true}
  # A dry run has installed no CRD.
  when: _network_operator_plan.has_policy or not ansible_check_mode
