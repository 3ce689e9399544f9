---
- name: Check the settings and the prerequisites
  readiness.gpu._plan:
    role: nvca
  register: nvca_result
  tags: always

- name: Register a self-managed cluster
  ansible.builtin.include_tasks:
    file: _register.yml
    apply: {tags: nvca}
  when: nvca_result.must_register | default(false) and not ansible_check_mode
  tags: nvca

- name: Work on that cluster and no other
  environment: "{{ nvca_result.environment }}"
  module_defaults: {group/kubernetes.core.k8s: {}, kubernetes.core.k8s: {}}
  vars:
    ansible_python_interpreter: "{{ nvca_result.python }}"
  when: not nvca_result.held
  tags: nvca
  block:
    - name: Take an old agent to 2.51.0 first
      ansible.builtin.include_tasks: _gate.yml
      when: nvca_state == 'present' and nvca_result.gate is not none

    - name: Install the release, or remove it with its agent
      ansible.builtin.import_role:
        name: readiness.gpu._helm
      vars:
        _helm_release: "{{ nvca_result.helm }}"

    - name: Wait until the agent is healthy
      readiness.gpu._wait:
        for: nvca
        with:
          namespace: "{{ nvca_result.namespace }}"
          release: "{{ nvca_result.release }}"
          version: "{{ nvca_result.agent_version }}"
        seconds: "{{ nvca_result.timeout }}"
      when: nvca_state == 'present'
      tags: wait

    - name: Delete the agent's namespace
      kubernetes.core.k8s:
        state: absent
        kind: Namespace
        name: nvca-system
      when: nvca_state == 'absent' and nvca_result.helm is not none
