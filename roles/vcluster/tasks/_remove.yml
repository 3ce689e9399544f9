---
- name: Delete the tenant, with its data
  when: _vcluster_plan.helm is not none
  block:
    - name: Look at the tenant's release
      readiness.gpu._helm_release:
        release: "{{ _vcluster_plan.helm }}"

    - name: Log in to the Platform
      ansible.builtin.include_tasks: _login.yml
      when: _vcluster_plan.can_log_in and not ansible_check_mode

    - name: Delete the tenant
      ansible.builtin.command: >-
        vcluster delete {{ _vcluster_plan.name }} --driver=helm --ignore-not-found {{ _vcluster_flags }}
      timeout: "{{ _vcluster_plan.timeout | int + 60 }}"
      changed_when: true

    - name: Wait until it is gone
      readiness.gpu._wait:
        for: tenant_deletion
        with:
          namespace: "{{ _vcluster_plan.namespace }}"
          name: "{{ _vcluster_plan.name }}"
        seconds: "{{ _vcluster_plan.timeout }}"

- name: Delete the tenant's kubeconfig
  ansible.builtin.file:
    path: "{{ _vcluster_plan.kubeconfig }}"
    state: absent

- name: Remove the Platform
  when: _vcluster_plan.remove_platform
  block:
    - name: Keep a Platform that has other tenants
      ansible.builtin.fail:
        msg: >-
          The Platform still serves {{ _vcluster_plan.other_tenants }}. Remove those, or unset vcluster_platform_remove.
      when: _vcluster_plan.other_tenants != ''

    - name: Destroy the Platform
      ansible.builtin.command: >-
        vcluster platform destroy --namespace={{ _vcluster_plan.platform_namespace }} --non-interactive
        --ignore-not-found --config={{ _vcluster_plan.config | quote }}
      timeout: "{{ _vcluster_plan.timeout | int + 60 }}"
      changed_when: true

    - name: Say that a real run would destroy the Platform
      ansible.builtin.debug:
        msg: Would remove vCluster Platform
      when: ansible_check_mode
      changed_when: true
