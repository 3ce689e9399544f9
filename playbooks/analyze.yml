---
- name: Judge nccl-tests logs
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    # An inventory that names localhost would otherwise miss the libraries installed beside Ansible.
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Run the role's analyze entry point
      ansible.builtin.import_role:
        name: readiness.gpu.certify
        tasks_from: analyze
