---
- name: Look for the nodes in the host cluster
  readiness.gpu._find:
    what: nodes_in_host_cluster
    with:
      cluster: "{{ _node_join_plan.host_cluster }}"
      hosts: "{{ _node_join_hosts.values() | list }}"
  register: _node_join_shared

- name: Stop if it has any
  ansible.builtin.fail:
    msg: Private nodes must not appear in the host cluster, but it has {{ _node_join_shared.nodes | join(', ') }}.
  when: _node_join_shared.nodes != []
