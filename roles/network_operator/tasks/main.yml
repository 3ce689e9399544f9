---
- name: Check the settings and the cluster
  readiness.gpu._provision:
    step: network_operator.check

- name: Install
  when: network_operator_state == 'present'
  block:
    - name: Install the release
      readiness.gpu._provision:
        step: network_operator.install

    - name: Apply the NicClusterPolicy
      readiness.gpu._provision:
        step: network_operator.configure

    - name: Wait until every GPU node with a NIC is ready
      readiness.gpu._provision:
        step: network_operator.wait

- name: Remove the policy and the release
  readiness.gpu._provision:
    step: network_operator.remove
  when: network_operator_state == 'absent'
