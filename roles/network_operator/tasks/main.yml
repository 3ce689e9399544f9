---
- name: Check the settings and the cluster
  readiness.gpu._plan:
    role: network_operator
  register: _network_operator_plan
  tags: always

- name: Work on that cluster and no other
  environment: "{{ _network_operator_plan.environment }}"
  module_defaults: {group/kubernetes.core.k8s: {}, kubernetes.core.k8s: {}}
  vars:
    ansible_python_interpreter: "{{ _network_operator_plan.python }}"
  tags: network_operator
  block:
    - name: Install the release, or remove it with its policy
      ansible.builtin.import_role:
        name: readiness.gpu._helm
      vars:
        _helm_release: "{{ _network_operator_plan.helm }}"

    - name: Apply the NicClusterPolicy
      ansible.builtin.include_tasks: _policy.yml
      when: network_operator_state == 'present' and _network_operator_plan.policy_file != ''

    - name: Wait until every GPU node with a NIC is ready
      readiness.gpu._wait:
        for: network_operator
        with:
          namespace: "{{ _network_operator_plan.namespace }}"
          named: "{{ _network_operator_plan.nodes }}"
          joined: "{{ _network_operator_plan.joined }}"
        seconds: "{{ _network_operator_plan.timeout }}"
      when: network_operator_state == 'present'
      tags: wait
