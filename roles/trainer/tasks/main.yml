---
- name: Check the settings and the cluster
  readiness.gpu._plan:
    role: trainer
  register: _trainer_plan
  tags: always

- name: Work on that cluster and no other
  environment: "{{ _trainer_plan.environment }}"
  vars:
    ansible_python_interpreter: "{{ _trainer_plan.python }}"
  tags: trainer
  block:
    - name: Install the release, or remove it with its jobs and runtimes
      ansible.builtin.import_role:
        name: readiness.gpu._helm
      vars:
        _helm_release: "{{ _trainer_plan.helm }}"

    - name: Wait until the controllers run and the webhook answers
      readiness.gpu._wait:
        for: trainer
        with:
          namespace: "{{ _trainer_plan.namespace }}"
          release: "{{ _trainer_plan.release }}"
        seconds: "{{ _trainer_plan.timeout }}"
      when: trainer_state == 'present'
      tags: wait
