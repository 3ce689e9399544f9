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
    - name: Compare the nodes with what the GPU Operator supports before anything is installed
      ansible.builtin.import_role:
        name: readiness.gpu.gpu_operator
        tasks_from: _check
      when: "['gpu_operator', 'prometheus_crds'] is subset(_provision.components)"

    - name: Prometheus CRDs
      ansible.builtin.import_role:
        name: readiness.gpu.prometheus_crds
      when: "'prometheus_crds' in _provision.components"

    # The Network Operator needs the GPU Operator's node labels, and the GPU driver may wait for the NIC driver.
    - name: The GPU Operator's release
      ansible.builtin.import_role:
        name: readiness.gpu.gpu_operator
        tasks_from: _release
      when: "['gpu_operator', 'network_operator'] is subset(_provision.components)"

    - name: Network Operator
      ansible.builtin.import_role:
        name: readiness.gpu.network_operator
      when: "'network_operator' in _provision.components"

    - name: GPU Operator
      ansible.builtin.import_role:
        name: readiness.gpu.gpu_operator
      when: "'gpu_operator' in _provision.components"

    - name: DRA driver
      ansible.builtin.import_role:
        name: readiness.gpu.dra_driver
      when: "'dra_driver' in _provision.components"

    - name: Kubeflow Trainer
      ansible.builtin.import_role:
        name: readiness.gpu.trainer
      when: "'trainer' in _provision.components"

    - name: NVIDIA Cluster Agent
      ansible.builtin.import_role:
        name: readiness.gpu.nvca
      when: "'nvca' in _provision.components"
