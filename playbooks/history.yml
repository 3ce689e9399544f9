---
- name: Write the fleet's history
  hosts: "{{ lookup('readiness.gpu._hosts') }}"
  connection: local
  gather_facts: false
  vars:
    # An inventory that names localhost would otherwise miss the libraries installed beside Ansible.
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  pre_tasks:
    - name: Refuse --limit
      readiness.gpu._guard:
      run_once: true
      when: ansible_limit | default('localhost') != 'localhost'
  roles:
    - readiness.gpu.history
