---
- name: Find the hosts whose nodes are in quarantine
  readiness.gpu._plan:
    role: node_join
    early: true
    given:
      hosts: "{{ _node_join_names }}"
  run_once: true
  register: _node_join_quarantined

- name: Look at the host
  readiness.gpu._host_info:
    name: "{{ node_join_name }}"
    commands: "{{ node_join_packages }}"
    modules: "{{ node_join_kernel_modules }}"
    own:
      reset: "{{ node_join_reset | bool }}"
      uncertified: "{{ node_join_uncertified | bool }}"
      labels: "{{ node_join_labels }}"
      common:
        node_join_state: "{{ node_join_state }}"
        node_join_kubeconfig: "{{ node_join_kubeconfig }}"
        node_join_context: "{{ node_join_context }}"
        node_join_method: "{{ node_join_method }}"
        node_join_endpoint: "{{ node_join_endpoint }}"
      set_for:
        kubeadm:
          node_join_kubelet_args: "{{ node_join_kubelet_args | length > 0 }}"
          node_join_ignore_preflight_errors: "{{ node_join_ignore_preflight_errors | length > 0 }}"
        vcluster:
          node_join_script_args: "{{ node_join_script_args | length > 0 }}"
  become: true
  ignore_unreachable: "{{ inventory_hostname in _node_join_quarantined.nodes }}"
  register: _node_join_inspected

- name: Leave a quarantined host that is down as it is
  ansible.builtin.meta: end_host
  when: _node_join_inspected is unreachable

- name: Compare the hosts with the cluster
  readiness.gpu._plan:
    role: node_join
    given:
      hosts: "{{ _node_join_hosts }}"
  run_once: true
  register: _node_join_plan

- name: Refuse a host that must not join
  ansible.builtin.fail:
    msg: "{{ _node_join_todo.refusal }}"
  when: _node_join_todo.refusal | length > 0
