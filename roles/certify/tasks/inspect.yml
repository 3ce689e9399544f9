---
- name: Look at the cluster
  readiness.gpu.cluster_info:
    show: true
    catalog_dir: "{{ certify_catalog_dir }}"
    nodes_file: "{{ certify_nodes_file }}"
    scheduler: "{{ certify_scheduler }}"
    login_host: "{{ certify_login_host }}"
    state_dir: "{{ certify_state_dir }}"
    partition: "{{ certify_partition }}"
    reservation: "{{ certify_reservation }}"
    account: "{{ certify_account }}"
    qos: "{{ certify_qos }}"
    platform: "{{ certify_platform }}"
    rack_label: "{{ certify_rack_label }}"
    kubeconfig: "{{ certify_kubeconfig or omit }}"
    context: "{{ certify_context or omit }}"
    host: "{{ certify_host or omit }}"
    api_key: "{{ certify_api_key or omit }}"
    ca_cert: "{{ certify_ca_cert or omit }}"
    validate_certs: "{{ omit if certify_validate_certs == '' else certify_validate_certs }}"
  register: certify_cluster
