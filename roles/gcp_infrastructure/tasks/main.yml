---
- name: Check the settings
  readiness.gpu._provision:
    step: gcp_infrastructure.check

- name: Create
  when: gcp_infrastructure_state == 'present'
  block:
    - name: Create the control cluster
      readiness.gpu._provision:
        step: gcp_infrastructure.create_cluster

    - name: Create the router, the NAT and the firewall rules
      readiness.gpu._provision:
        step: gcp_infrastructure.create_network

    - name: Create the VMs
      readiness.gpu._provision:
        step: gcp_infrastructure.create_vms

    - name: Find the way to them
      ansible.builtin.import_tasks: _reach.yml

- name: Delete what this role made
  readiness.gpu._provision:
    step: gcp_infrastructure.remove
  when: gcp_infrastructure_state == 'absent'
