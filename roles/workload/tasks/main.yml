---
- name: Run the workload and write the reports
  readiness.gpu.workload_run:
    image: "{{ workload_image }}"
    command: "{{ workload_command }}"
    num_nodes: "{{ workload_num_nodes }}"
    spec: "{{ workload_spec }}"
    file: "{{ workload_file }}"
    definition: "{{ workload_definition }}"
    name: "{{ workload_name }}"
    namespace: "{{ workload_namespace }}"
    output_dir: "{{ workload_output_dir }}"
    history_dir: "{{ workload_history_dir }}"
    launcher: "{{ workload_launcher }}"
    state: "{{ workload_state }}"
    platform: "{{ workload_platform }}"
    rack_label: "{{ workload_rack_label }}"
    catalog_dir: "{{ workload_catalog_dir }}"
    image_mirror: "{{ workload_image_mirror }}"
    node_health: "{{ workload_node_health }}"
    pull_timeout: "{{ workload_pull_timeout }}"
    start_timeout: "{{ workload_start_timeout }}"
    queue_timeout: "{{ workload_queue_timeout }}"
    schedule_timeout: "{{ workload_schedule_timeout }}"
    kubeconfig: "{{ workload_kubeconfig or omit }}"
    context: "{{ workload_context or omit }}"
    host: "{{ workload_host or omit }}"
    api_key: "{{ workload_api_key or omit }}"
    ca_cert: "{{ workload_ca_cert or omit }}"
    validate_certs: "{{ omit if workload_validate_certs == '' else workload_validate_certs }}"
  register: workload_result

- name: Fail unless the workload passed
  ansible.builtin.fail:
    msg: >-
      {{ workload_result.result }}{{ ' (simulated)' if workload_result.simulated else '' }}:
      {{ workload_result.reason }}
  when:
    - workload_state == 'present' and not ansible_check_mode
    - workload_result.result != 'PASSED'
