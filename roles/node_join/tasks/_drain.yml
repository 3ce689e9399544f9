---
# All of them first, or pods would only move from one to the next.
- name: Cordon the nodes
  kubernetes.core.k8s:
    state: patched
    kind: Node
    definition: >-
      {{ _node_join_stale | map('extract', _node_join_plan.node_objects)
         | map('combine', {'spec': {'unschedulable': true}}) }}

- name: Evict their pods, as their disruption budgets allow
  readiness.gpu._wait:
    for: eviction
    with:
      names: "{{ _node_join_stale }}"
    seconds: "{{ _node_join_plan.timeout }}"
