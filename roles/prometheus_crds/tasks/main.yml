---
- name: Check the settings and the cluster
  readiness.gpu._plan:
    role: prometheus_crds
  register: _prometheus_crds_plan
  tags: always

- name: Work on that cluster and no other
  environment: "{{ _prometheus_crds_plan.environment }}"
  vars:
    ansible_python_interpreter: "{{ _prometheus_crds_plan.python }}"
  tags: prometheus_crds
  block:
    - name: Install or remove the release
      ansible.builtin.import_role:
        name: readiness.gpu._helm
      vars:
        _helm_release: "{{ _prometheus_crds_plan.helm }}"

    - name: Wait until the CRDs are established
      readiness.gpu._wait:
        for: crds
        with:
          names: [servicemonitors.monitoring.coreos.com]
        seconds: "{{ _prometheus_crds_plan.timeout }}"
      when: prometheus_crds_state == 'present'
      tags: wait
