---
- name: Check the settings and the cluster
  readiness.gpu._plan:
    role: dra_driver
  register: _dra_driver_plan
  tags: always

- name: Work on that cluster and no other
  environment: "{{ _dra_driver_plan.environment }}"
  vars:
    ansible_python_interpreter: "{{ _dra_driver_plan.python }}"
  tags: dra_driver
  block:
    - name: Install the release, or remove it with its ComputeDomains
      ansible.builtin.import_role:
        name: readiness.gpu._helm
      vars:
        _helm_release: "{{ _dra_driver_plan.helm }}"

    - name: Wait for every GPU node's devices
      readiness.gpu._wait:
        for: dra_driver
        with:
          namespace: "{{ _dra_driver_plan.namespace }}"
          release: "{{ _dra_driver_plan.release }}"
          expected: "{{ _dra_driver_plan.nodes }}"
        seconds: "{{ _dra_driver_plan.timeout }}"
      when: dra_driver_state == 'present'
      tags: wait
