---
# Through gcloud, because the collection google.cloud has neither Spot VMs nor Cloud NAT.
- name: Check the settings
  readiness.gpu._plan:
    role: gcp_infrastructure
    early: true
  register: _gcp_infrastructure_plan
  tags: always

# gcloud writes a new cluster's credentials to KUBECONFIG, which here is a private file.
- name: Work on the project, and on no other cluster
  environment: "{{ _gcp_infrastructure_plan.environment }}"
  module_defaults:
    ansible.builtin.command: {expand_argument_vars: false}
  timeout: "{{ _gcp_infrastructure_plan.timeout | int + 60 }}"
  vars:
    ansible_python_interpreter: "{{ _gcp_infrastructure_plan.python }}"
  tags: gcp_infrastructure
  block:
    - name: Find what exists
      ansible.builtin.import_tasks: _list.yml
      tags: always

    - name: Create the control cluster, the network and the VMs
      ansible.builtin.include_tasks: _create.yml
      when: gcp_infrastructure_state == 'present'

    # The roles after this one need them, whatever the tags. Teardown works on them before it deletes them.
    - name: Find the way to them
      ansible.builtin.include_tasks:
        file: _reach.yml
        apply: {tags: always}
      when: gcp_infrastructure_state == 'present' or _gcp_infrastructure_only_locate is defined
      tags: always

    - name: Delete what this role made
      ansible.builtin.include_tasks: _remove.yml
      when: gcp_infrastructure_state == 'absent' and _gcp_infrastructure_only_locate is not defined
