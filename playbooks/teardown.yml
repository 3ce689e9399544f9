---
- name: Check the command
  ansible.builtin.import_playbook: _limit.yml

- name: Remove the GPU stack
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Choose the components
      ansible.builtin.import_tasks: tasks/plan.yml

    - name: Find what is on Google Cloud
      ansible.builtin.import_role:
        name: readiness.gpu.gcp_infrastructure
        tasks_from: _locate
      vars:
        gcp_infrastructure_state: absent
      when: "'gcp_infrastructure' in _provision.components and 'vcluster' in _provision.components"

    - name: Leave out what went with the control cluster
      ansible.builtin.import_tasks: tasks/plan.yml

    - name: Find the tenant
      ansible.builtin.import_role:
        name: readiness.gpu.vcluster
        tasks_from: _locate
      vars:
        vcluster_state: absent
      when:
        - "'vcluster' in _provision.components"
        - _provision.components | difference(['gcp_infrastructure', 'vcluster']) | length > 0

    - name: Leave out what went with the tenant
      ansible.builtin.import_tasks: tasks/plan.yml

    - name: NVIDIA Cluster Agent
      ansible.builtin.import_role:
        name: readiness.gpu.nvca
      vars:
        nvca_state: absent
      when: "'nvca' in _provision.components"

    - name: Kubeflow Trainer
      ansible.builtin.import_role:
        name: readiness.gpu.trainer
      vars:
        trainer_state: absent
      when: "'trainer' in _provision.components"

    - name: DRA driver
      ansible.builtin.import_role:
        name: readiness.gpu.dra_driver
      vars:
        dra_driver_state: absent
      when: "'dra_driver' in _provision.components"

    - name: GPU Operator
      ansible.builtin.import_role:
        name: readiness.gpu.gpu_operator
      vars:
        gpu_operator_state: absent
      when: "'gpu_operator' in _provision.components"

    - name: Network Operator
      ansible.builtin.import_role:
        name: readiness.gpu.network_operator
      vars:
        network_operator_state: absent
      when: "'network_operator' in _provision.components"

    - name: Prometheus CRDs
      ansible.builtin.import_role:
        name: readiness.gpu.prometheus_crds
      vars:
        prometheus_crds_state: absent
      when: "'prometheus_crds' in _provision.components"

- name: Remove the hosts
  ansible.builtin.import_playbook: _hosts.yml
  vars:
    _provision_state: absent

- name: Remove the control plane
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: The tenant cluster
      ansible.builtin.import_role:
        name: readiness.gpu.vcluster
      vars:
        vcluster_state: absent
      when: "'vcluster' in _provision.components"

    - name: Google Cloud
      ansible.builtin.import_role:
        name: readiness.gpu.gcp_infrastructure
      vars:
        gcp_infrastructure_state: absent
      when: "'gcp_infrastructure' in _provision.components"
