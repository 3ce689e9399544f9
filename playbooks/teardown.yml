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
      vars:
        gcp_infrastructure_state: absent
        _gcp_infrastructure_only_locate: true
      when: "'gcp_infrastructure' in _provision.components and 'vcluster' in _provision.components"

    - name: Leave out what went with the control cluster
      ansible.builtin.import_tasks: tasks/plan.yml

    - name: Find the tenant
      ansible.builtin.import_role:
        name: readiness.gpu.vcluster
      vars:
        vcluster_state: absent
        _vcluster_only_locate: true
      when:
        - "'vcluster' in _provision.components"
        - _provision.components | difference(['gcp_infrastructure', 'vcluster']) | length > 0

    - name: Leave out what went with the tenant
      ansible.builtin.import_tasks: tasks/plan.yml

    # The roles are included whatever the tags, and their own tags then choose the tasks.
    - name: Run each component's role
      ansible.builtin.include_role:
        name: readiness.gpu.{{ _provision_role }}
        public: true
      loop: [nvca, trainer, dra_driver, gpu_operator, network_operator, prometheus_crds]
      loop_control:
        loop_var: _provision_role
      vars:
        nvca_state: absent
        trainer_state: absent
        dra_driver_state: absent
        gpu_operator_state: absent
        network_operator_state: absent
        prometheus_crds_state: absent
      when: _provision_role in _provision.components
      tags: always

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
