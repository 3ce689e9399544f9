---
- name: Remove
  hosts: "{{ scenario_hosts | default('localhost') }}"
  gather_facts: false
  tasks:
    - name: Ask for removal
      ansible.builtin.set_fact:
        "{{ item }}_state": absent  # noqa: var-naming[no-jinja]
      loop: "{{ scenario_roles }}"

    - name: Run the roles
      ansible.builtin.include_role:
        name: readiness.gpu.{{ scenario_role }}
      loop: "{{ scenario_roles | reverse }}"
      loop_control:
        loop_var: scenario_role
