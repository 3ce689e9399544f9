---
- name: Check the settings and the host cluster
  readiness.gpu._plan:
    role: vcluster
  register: _vcluster_plan
  tags: always

- name: Work on the host cluster and no other
  environment: "{{ _vcluster_plan.environment }}"
  module_defaults:
    group/kubernetes.core.k8s: {}
    kubernetes.core.k8s: {}
    ansible.builtin.command:
      chdir: "{{ _vcluster_plan.config | dirname }}"
  vars:
    ansible_python_interpreter: "{{ _vcluster_plan.python }}"
  tags: vcluster
  block:
    - name: Install the Platform
      ansible.builtin.include_tasks: _platform.yml
      when: vcluster_state == 'present' and _vcluster_plan.platform_install

    - name: Create the tenant
      ansible.builtin.include_tasks: _create.yml
      when: vcluster_state == 'present'

    # The roles after this one need the tenant, whatever the tags. Teardown empties it before it deletes it.
    - name: Find the way to the tenant
      ansible.builtin.include_tasks:
        file: _connect.yml
        apply: {tags: always}
      when: vcluster_state == 'present' or _vcluster_only_locate is defined
      tags: always

    - name: Delete the tenant, and the Platform if asked
      ansible.builtin.include_tasks: _remove.yml
      when: vcluster_state == 'absent' and _vcluster_only_locate is not defined
