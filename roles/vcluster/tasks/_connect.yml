---
- name: Check the tenant's kubeconfig
  readiness.gpu._tenant_kubeconfig:
  register: _vcluster_known

- name: Get a new kubeconfig from the Platform
  when: _vcluster_known.registration is defined
  block:
    - name: Log in to the Platform
      ansible.builtin.include_tasks: _login.yml

    - name: Ask the Platform for a kubeconfig
      ansible.builtin.command: >-
        vcluster platform connect vcluster {{ _vcluster_known.registration.name | quote }}
        --project={{ _vcluster_known.registration.project | quote }} --print --silent --background-proxy=false
        --config={{ _vcluster_plan.config | quote }}
      register: _vcluster_printed
      timeout: "{{ _vcluster_plan.timeout | int + 60 }}"
      no_log: true
      changed_when: false
      failed_when: false

    - name: Say why it gave none, which no_log hides
      ansible.builtin.fail:
        msg: "`vcluster platform connect` failed: {{ _vcluster_printed.stderr or _vcluster_printed.stdout_lines[-1:] }}"
      when: _vcluster_printed.rc != 0

    - name: Write the kubeconfig, if it leads to the tenant
      readiness.gpu._tenant_kubeconfig:
        printed: "{{ _vcluster_printed.stdout }}"

- name: Tell the roles after this one where the tenant is
  ansible.builtin.set_fact:
    vcluster_result:
      kubeconfig: "{{ _vcluster_plan.kubeconfig }}"
      host: "{{ _vcluster_plan.host }}"
      reachable: "{{ _vcluster_known.reachable or _vcluster_known.registration is defined }}"
