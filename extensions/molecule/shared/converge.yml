---
- name: Converge
  hosts: "{{ scenario_hosts | default('localhost') }}"
  gather_facts: false
  tasks:
    - name: Run the roles
      ansible.builtin.include_role:
        name: readiness.gpu.{{ scenario_role }}
      loop: "{{ scenario_roles }}"
      loop_control:
        loop_var: scenario_role
