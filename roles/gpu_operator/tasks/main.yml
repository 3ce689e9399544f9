---
- name: Check the settings and the cluster
  ansible.builtin.import_tasks: _check.yml

- name: Install
  when: gpu_operator_state == 'present'
  block:
    - name: Install the release
      readiness.gpu._provision:
        step: gpu_operator.install

    - name: Wait until every GPU node is ready
      readiness.gpu._provision:
        step: gpu_operator.wait

    - name: Run CUDA's vector-add on every node
      readiness.gpu._provision:
        step: gpu_operator.test

- name: Remove the release
  readiness.gpu._provision:
    step: gpu_operator.remove
  when: gpu_operator_state == 'absent'
