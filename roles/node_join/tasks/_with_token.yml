---
# Nothing between creating and revoking may fail a host: `always` does not run for one that became unreachable.
- name: Create a token
  readiness.gpu.join_token:
    ttl: "{{ node_join_token_ttl }}"
    endpoint: "{{ node_join_endpoint }}"
    kubeconfig: "{{ _node_join_plan.cluster.kubeconfig }}"
    context: "{{ _node_join_plan.cluster.context }}"
  delegate_to: localhost
  become: false
  run_once: true
  vars: &on_controller
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  when: _node_join_plan.needs_token
  register: _node_join_token
  no_log: true
  failed_when: false

- name: Say why there is no token, which no_log hides
  ansible.builtin.fail:
    msg: "No join token could be made. {{ _node_join_token.msg }}"
  when: _node_join_plan.needs_token and _node_join_token.token is not defined

- name: "{{ _node_join_title }}"
  readiness.gpu._join:
    state: "{{ node_join_state }}"
    token: "{{ _node_join_token.token | default(omit) }}"
    given:
      name: "{{ _node_join_host.name }}"
      method: "{{ _node_join_plan.method }}"
      reset: "{{ _node_join_todo.reset }}"
      seconds: "{{ _node_join_plan.timeout }}"
      ca_cert: "{{ _node_join_plan.ca_cert }}"
      endpoint: "{{ _node_join_token.endpoint | default('') }}"
      ca_cert_hashes: "{{ _node_join_token.ca_cert_hashes | default([]) }}"
      script_url: "{{ _node_join_token.script_url | default('') }}"
      script_args: "{{ node_join_script_args }}"
      validate_certs: "{{ node_join_validate_certs | bool }}"
      uncertified: "{{ _node_join_host.uncertified }}"
      kubelet_args: "{{ node_join_kubelet_args }}"
      ignore_preflight_errors: "{{ node_join_ignore_preflight_errors }}"
  become: true
  when: _node_join_todo[_node_join_act]
  register: _node_join_outcome
  failed_when: false
  ignore_unreachable: true

- name: Revoke the token
  readiness.gpu.join_token:
    state: absent
    id: "{{ _node_join_token.id }}"
    kubeconfig: "{{ _node_join_plan.cluster.kubeconfig }}"
    context: "{{ _node_join_plan.cluster.context }}"
  delegate_to: localhost
  become: false
  run_once: true
  vars: *on_controller
  when: _node_join_plan.needs_token

- name: Fail the hosts where that did not work
  ansible.builtin.fail:
    msg: "{{ _node_join_outcome.msg }}"
  when: _node_join_todo[_node_join_act] and not _node_join_outcome.changed | default(false)
