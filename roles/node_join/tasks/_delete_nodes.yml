---
- name: Delete the Nodes
  kubernetes.core.k8s:
    state: absent
    kind: Node
    definition: "{{ _node_join_stale | map('extract', _node_join_plan.node_objects) }}"
  when: _node_join_stale != []
