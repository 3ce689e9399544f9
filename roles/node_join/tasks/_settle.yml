---
- name: Wait until the nodes have registered
  readiness.gpu._wait:
    for: node_registration
    with:
      names: "{{ _node_join_hosts.values() | map(attribute='name') }}"
    seconds: "{{ _node_join_plan.timeout }}"

- name: Find the labels, taints and tolerations that are missing
  readiness.gpu._find:
    what: node_patches
    with:
      hosts: "{{ _node_join_hosts.values() | list }}"
      new: "{{ _node_join_new }}"
      tolerating: "{{ _node_join_plan.tolerating }}"
  register: _node_join_patches

- name: Label and taint the nodes
  kubernetes.core.k8s:
    state: patched
    definition: "{{ _node_join_patches.nodes }}"
  when: _node_join_patches.nodes != []

- name: Let the cluster's essential Deployments tolerate the taint
  kubernetes.core.k8s:
    state: patched
    definition: "{{ _node_join_patches.deployments }}"
  when: _node_join_patches.deployments != []

- name: Wait until the nodes and those Deployments are ready
  readiness.gpu._wait:
    for: nodes
    with:
      names: "{{ _node_join_hosts.values() | map(attribute='name') }}"
      deployments: "{{ _node_join_patches.essential }}"
    seconds: "{{ _node_join_plan.timeout }}"
