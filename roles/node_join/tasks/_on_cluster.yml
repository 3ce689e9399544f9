---
- name: Work from the controller, once for all the hosts, on their cluster and no other
  ansible.builtin.import_tasks: "{{ _node_join_tasks }}"
  delegate_to: localhost
  run_once: true
  become: false
  environment: "{{ _node_join_plan.environment }}"
  module_defaults: {group/kubernetes.core.k8s: {}, kubernetes.core.k8s: {}}
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ role_path }}/../../plugins/plugin_utils/isolated-python"
