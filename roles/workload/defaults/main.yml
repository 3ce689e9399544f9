---
# An empty value is unset. meta/argument_specs.yml says what each one means.
workload_image: ""
workload_command: ""
workload_num_nodes: ""
workload_spec: ""
workload_file: ""
workload_definition: ""
workload_name: ""
workload_namespace: ""
workload_output_dir: workload-report
workload_launcher: auto
workload_state: present
workload_platform: ""
workload_rack_label: ""
workload_catalog_dir: ""
workload_image_mirror: ""
workload_node_health: ""
workload_pull_timeout: ""
workload_start_timeout: ""
workload_schedule_timeout: ""
workload_queue_timeout: ""
workload_kubeconfig: ""
workload_context: ""
workload_host: ""
workload_api_key: ""
workload_ca_cert: ""
workload_validate_certs: ""
