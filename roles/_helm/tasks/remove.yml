---
- name: Empty the operator while it runs, since only it lifts its finalizers
  when: _helm_release.objects != []
  block:
    - name: Delete the operator's objects
      kubernetes.core.k8s:
        state: absent
        definition: "{{ _helm_release.objects }}"
        hidden_fields: [spec, metadata.annotations]

    - name: Wait until they are gone
      readiness.gpu._wait:
        for: deletion
        with:
          objects: "{{ _helm_release.objects }}"
        seconds: "{{ _helm_release.timeout }}"

- name: Look at the release
  readiness.gpu._helm_release:
    release: "{{ _helm_release }}"
  register: _helm_todo

- name: Remove the release
  when: _helm_todo.change != '' and not ansible_check_mode
  block:
    - name: Uninstall the release
      kubernetes.core.helm:
        name: "{{ _helm_release.name }}"
        namespace: "{{ _helm_release.namespace }}"
        state: absent
        disable_hook: "{{ _helm_todo.skip_hooks }}"
      register: _helm_removed
      no_log: true
      failed_when: false

    - name: Check that Helm succeeded
      readiness.gpu._helm_release:
        release: "{{ _helm_release }}"
        done: "{{ _helm_todo.change }}"
        outcome: "{{ _helm_removed }}"

    - name: Wait until its pods have ended
      readiness.gpu._wait:
        for: pods_to_end
        with:
          namespace: "{{ _helm_release.namespace }}"
          selectors: "{{ _helm_todo.selectors }}"
        seconds: "{{ _helm_release.timeout }}"
