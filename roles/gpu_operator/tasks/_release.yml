---
# For provision, which installs the Network Operator before it waits for this one.
- name: Check the settings and the cluster
  ansible.builtin.import_tasks: _check.yml

- name: Work on that cluster and no other
  environment: "{{ _gpu_operator_plan.environment }}"
  module_defaults: {group/kubernetes.core.k8s: {}, kubernetes.core.k8s: {}}
  vars:
    ansible_python_interpreter: "{{ _gpu_operator_plan.python }}"
  tags: gpu_operator
  block:
    - name: Install the operator
      ansible.builtin.include_tasks: _install.yml
      when: gpu_operator_state == 'present'
