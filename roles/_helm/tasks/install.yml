---
- name: Compare the release with what is wanted, and fetch its chart if they differ
  readiness.gpu._helm_release:
    release: "{{ _helm_release }}"
  register: _helm_todo

- name: Allow privileged pods in the namespace
  kubernetes.core.k8s:
    kind: Namespace
    name: "{{ _helm_release.namespace }}"
    definition:
      metadata:
        labels:
          pod-security.kubernetes.io/enforce: privileged
  when: _helm_todo.needs_privilege

- name: Change the release
  when: _helm_todo.change != '' and not ansible_check_mode
  block:
    - name: Update the chart's CRDs, which Helm never does
      kubernetes.core.k8s:
        src: "{{ _helm_todo.crds_file }}"
        merge_type: [merge]
        hidden_fields: [spec, metadata.managedFields]
        wait: true
        wait_condition: {type: Established}
        wait_sleep: 1
      diff: false
      when: _helm_todo.crds != []

    # The module returns the values, which may hold keys. The last task reports an error without them.
    - name: Install or upgrade the release
      kubernetes.core.helm:
        name: "{{ _helm_release.name }}"
        namespace: "{{ _helm_release.namespace }}"
        create_namespace: "{{ not _helm_todo.has_namespace }}"
        chart_ref: "{{ _helm_todo.chart }}"
        values_files: ["{{ _helm_todo.values_file | quote }}"]
        timeout: "{{ _helm_todo.hook_timeout }}"
        # Helm 4 applies on the server by default, which conflicts with what operators write to their own objects.
        server_side: "{{ 'false' if _helm_todo.helm_4 else omit }}"
      when: not _helm_todo.has_moved
      register: _helm_installed
      no_log: true
      failed_when: false

    # The module would see the same version and values, and do nothing.
    - name: Upgrade the release to a chart from another place
      ansible.builtin.command: >-
        helm upgrade --namespace={{ _helm_release.namespace }} --values={{ _helm_todo.values_file | quote }}
        --reset-values --timeout={{ _helm_todo.hook_timeout }} {{ '--server-side=false' if _helm_todo.helm_4 else '' }}
        -- {{ _helm_release.name }} {{ _helm_todo.chart | quote }}
      when: _helm_todo.has_moved
      register: _helm_moved
      no_log: true
      changed_when: true
      failed_when: false

    - name: Check that Helm succeeded
      readiness.gpu._helm_release:
        release: "{{ _helm_release }}"
        done: "{{ _helm_todo.change }}"
        outcome: "{{ _helm_moved if _helm_todo.has_moved else _helm_installed }}"
