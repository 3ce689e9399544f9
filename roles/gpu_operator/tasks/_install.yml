---
- name: Give the nodes fake GPUs, and mark them simulated
  kubernetes.core.k8s:
    state: patched
    definition: "{{ _gpu_operator_plan.node_labels }}"
  when: _gpu_operator_plan.node_labels != []

- name: Install the release
  ansible.builtin.import_role:
    name: readiness.gpu._helm
  vars:
    _helm_release: "{{ _gpu_operator_plan.helm }}"

- name: Make up for the fake operator's chart, which has no value for tolerations
  when: _gpu_operator_plan.fake
  block:
    - name: Find the workloads that the uncertified taint keeps off
      readiness.gpu._find:
        what: missing_tolerations
        with:
          namespace: "{{ _gpu_operator_plan.namespace }}"
          release: "{{ _gpu_operator_plan.release }}"
      register: _gpu_operator_tolerations

    - name: Let them tolerate it
      kubernetes.core.k8s:
        state: patched
        definition: "{{ _gpu_operator_tolerations.patches }}"
      when: _gpu_operator_tolerations.patches != []
