---
- name: Remove the release
  ansible.builtin.import_role:
    name: readiness.gpu._helm
  vars:
    _helm_release: "{{ _gpu_operator_plan.helm }}"

- name: Clear up after the real operator
  when: _gpu_operator_plan.has_operands
  block:
    - name: Delete the record and the pods of vector-add
      kubernetes.core.k8s:
        state: absent
        namespace: "{{ _gpu_operator_plan.namespace }}"
        kind: "{{ item.kind }}"
        name: "{{ item.name | default(omit) }}"
        label_selectors: "{{ item.labels | default(omit) }}"
      loop:
        - {kind: ConfigMap, name: readiness-gpu-vector-add}
        - {kind: Pod, labels: [readiness.gpu/vector-add]}

    # The toolkit's pod puts containerd's settings back as it ends, which it must do before its node is reset.
    - name: Wait until the operator's pods have ended
      readiness.gpu._wait:
        for: pods_to_end
        with:
          namespace: "{{ _gpu_operator_plan.namespace }}"
          prefix: nvidia-
        seconds: "{{ _gpu_operator_plan.timeout }}"

- name: Take the fake GPUs from the nodes
  kubernetes.core.k8s:
    state: patched
    definition: "{{ _gpu_operator_plan.node_labels }}"
  when: _gpu_operator_plan.node_labels != []
