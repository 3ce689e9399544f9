---
- name: Check the certificate
  readiness.gpu.certificate_info:
    certificate: "{{ verify_certificate }}"
    public_key: "{{ verify_public_key }}"
    evidence_dir: "{{ verify_evidence_dir }}"
    allow_simulated: "{{ verify_allow_simulated }}"
    live: "{{ verify_live }}"
    namespace: "{{ verify_namespace }}"
    scheduler: "{{ certify_scheduler | default(omit) }}"
    login_host: "{{ certify_login_host | default(omit) }}"
    state_dir: "{{ certify_state_dir | default(omit) }}"
    partition: "{{ certify_partition | default(omit) }}"
    reservation: "{{ certify_reservation | default(omit) }}"
    account: "{{ certify_account | default(omit) }}"
    qos: "{{ certify_qos | default(omit) }}"
    setup: "{{ certify_setup | default(omit) }}"
    container_runtime: "{{ certify_container_runtime | default(omit) }}"
    mounts: "{{ certify_mounts | default(omit) }}"
    sudo: "{{ certify_sudo | default(omit) }}"
    kubeconfig: "{{ verify_kubeconfig or omit }}"
    context: "{{ verify_context or omit }}"
  register: verify_result

- name: Fail unless it is valid
  ansible.builtin.fail:
    msg: "{{ verify_result.problems | join(' ') }}"
  when: not verify_result.valid
