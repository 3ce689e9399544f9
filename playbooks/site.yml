---
- name: Provision the cluster, with its nodes tainted as uncertified
  ansible.builtin.import_playbook: provision.yml
  vars:
    _provision_hands_over: true

- name: Certify the cluster and hand it over
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    _certify_site:
      kubeconfig: "{{ _provision.cluster.kubeconfig }}"
      context: "{{ _provision.cluster.context }}"
      # Only node_join learns the hosts' node names.
      hosts: "{{ _provision_nodes | default([]) or groups.gpu_nodes | default([]) | length }}"
      limited: "{{ ansible_limit | default('localhost') != 'localhost' }}"
  tasks:
    - name: Leave out what a dry run cannot reach, since it installed no GPU stack
      ansible.builtin.meta: end_play
      when: ansible_check_mode

    - name: Handoff
      ansible.builtin.import_role:
        name: readiness.gpu.handoff

    - name: NVIDIA Cluster Agent, which waits for the release
      ansible.builtin.import_role:
        name: readiness.gpu.nvca
      when: "'nvca' in _provision.components"
