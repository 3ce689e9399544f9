---
- name: Install the release with the agent at 2.51.0
  ansible.builtin.import_role:
    name: readiness.gpu._helm
  vars:
    _helm_release: "{{ nvca_result.gate }}"

- name: Wait until the agent is healthy at 2.51.0
  readiness.gpu._wait:
    for: nvca
    with:
      namespace: "{{ nvca_result.namespace }}"
      release: "{{ nvca_result.release }}"
      version: 2.51.0
    seconds: "{{ nvca_result.timeout }}"
