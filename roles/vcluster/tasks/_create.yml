---
- name: Compare the tenant with what is wanted, and fetch its chart if they differ
  readiness.gpu._helm_release:
    release: "{{ _vcluster_plan.helm }}"
  register: _vcluster_todo

- name: Change the tenant
  when: (_vcluster_todo.change != '' or not _vcluster_plan.is_registered) and not ansible_check_mode
  block:
    - name: Log in to the Platform
      ansible.builtin.include_tasks: _login.yml

    - name: Delete the registration that an earlier tenant left in the namespace
      kubernetes.core.k8s:
        state: absent
        kind: Secret
        name: vcluster-platform-api-key
        namespace: "{{ _vcluster_plan.namespace }}"
      when: _vcluster_plan.has_leftover
      no_log: true

    # With Helm, `create` refuses --project, and its --add always means the project "default".
    - name: Create or upgrade the tenant
      ansible.builtin.command: >-
        vcluster create {{ _vcluster_plan.name }} --driver=helm --upgrade --connect=false
        --add={{ (_vcluster_plan.project == 'default') | lower }} --chart-version={{ _vcluster_todo.version | quote }}
        --local-chart-dir={{ _vcluster_todo.chart | quote }} --values={{ _vcluster_todo.values_file | quote }}
        {{ _vcluster_flags }}
      when: _vcluster_todo.change != ''
      timeout: "{{ _vcluster_plan.timeout | int + 60 }}"
      changed_when: true

    - name: See whether the Platform knows the tenant
      readiness.gpu._find:
        what: tenant_registration
        with: &tenant
          namespace: "{{ _vcluster_plan.namespace }}"
          name: "{{ _vcluster_plan.name }}"
      register: _vcluster_tenant

    - name: Add the tenant to the Platform's project
      ansible.builtin.command: >-
        vcluster platform add vcluster {{ _vcluster_plan.name }} --project={{ _vcluster_plan.project }}
        {{ _vcluster_flags }}
      when: not _vcluster_tenant.is_registered
      timeout: "{{ _vcluster_plan.timeout | int + 60 }}"
      changed_when: true
  rescue:
    - name: Stop for the Platform's activation
      ansible.builtin.fail:
        msg: >-
          vCluster Platform says 'license limits are exceeded'. A new instance says so, with nothing in use, until it is
          activated, which only a person can do: log in to {{ _vcluster_platform.address }} as admin, activate it on
          the Platform's configuration page (the free plan will do), and run this again.
      when: "'license limits are exceeded' in ansible_failed_result | string"

    - name: Find the pods that are stuck
      readiness.gpu._find:
        what: stuck_pods
        with:
          namespace: "{{ _vcluster_plan.namespace }}"
      register: _vcluster_stuck

    - name: Stop for the error above
      ansible.builtin.fail:
        msg: "The tenant could not be created. Put the error above right, and run again.\n{{ _vcluster_stuck.pods }}"

- name: Wait for the tenant's control plane
  readiness.gpu._wait:
    for: tenant
    with: *tenant
    seconds: "{{ _vcluster_plan.timeout }}"
