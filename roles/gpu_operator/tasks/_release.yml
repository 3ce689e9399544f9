---
# For provision, which installs the Network Operator before it waits for this one.
- name: Check the settings and the cluster
  ansible.builtin.import_tasks: _check.yml

- name: Install the release
  readiness.gpu._provision:
    step: gpu_operator.install
  when: gpu_operator_state == 'present'
