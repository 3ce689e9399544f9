---
- name: Check the command
  ansible.builtin.import_playbook: _limit.yml

- name: Build the control plane
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Choose the components
      ansible.builtin.import_tasks: tasks/plan.yml

    - name: Check the tenant's settings before anything costs money
      ansible.builtin.import_role:
        name: readiness.gpu.vcluster
        tasks_from: _settings
      when: "['gcp_infrastructure', 'vcluster'] is subset(_provision.components)"

    - name: Find what the GPU Operator supports before any host is changed
      ansible.builtin.import_role:
        name: readiness.gpu.gpu_operator
        tasks_from: _require
      when: "'gpu_operator' in _provision.components and _provision.components | intersect(['vcluster', 'node_join']) != []"

    - name: Google Cloud
      ansible.builtin.import_role:
        name: readiness.gpu.gcp_infrastructure
      when: "'gcp_infrastructure' in _provision.components"

    - name: Leave out what a dry run cannot reach
      ansible.builtin.import_tasks: tasks/plan.yml

    - name: The tenant cluster
      ansible.builtin.import_role:
        name: readiness.gpu.vcluster
      when: "'vcluster' in _provision.components"

    - name: Leave out what a dry run cannot reach in the tenant
      ansible.builtin.import_tasks: tasks/plan.yml

- name: Join the hosts
  ansible.builtin.import_playbook: _hosts.yml
  vars:
    _provision_state: present

- name: Install the GPU stack
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    # The roles are included whatever the tags, and their own tags then choose the tasks.
    - name: Run each component's role
      ansible.builtin.include_role:
        name: readiness.gpu.{{ _provision_part.role }}
        tasks_from: "{{ _provision_part.tasks | default('main') }}"
        public: true
      loop:
        # The nodes are compared with what the GPU Operator supports before anything is installed.
        - {role: gpu_operator, tasks: _check, with: prometheus_crds}
        - {role: prometheus_crds}
        # The Network Operator needs the GPU Operator's node labels, and the GPU driver may wait for the NIC driver.
        - {role: gpu_operator, tasks: _release, with: network_operator}
        - {role: network_operator}
        - {role: gpu_operator}
        - {role: dra_driver}
        - {role: trainer}
        - {role: nvca}
      loop_control:
        loop_var: _provision_part
      when: "[_provision_part.role, _provision_part.with | default(_provision_part.role)] is subset(_provision.components)"
      tags: always
