---
# An empty value is unset. meta/argument_specs.yml says what each one means.
certify_file: ""
certify_definition: ""
certify_categories: []
certify_suite: ""
certify_expect: {}
certify_time_budget: ""
certify_isolate: true
certify_baseline: ""
certify_tolerance: ""
certify_history_dir: ""
certify_repeat_offender_load: ""

certify_name: ""
certify_namespace: ""
certify_output_dir: readiness-report
certify_launcher: auto
certify_platform: ""
certify_rack_label: ""
certify_nodes_file: ""
certify_catalog_dir: ""
certify_image_mirror: ""
certify_node_health: []
certify_purge: false

certify_nodes: []
certify_node_selector: {}
certify_image: ""
certify_image_pull_secrets: []
certify_source_repo: ""
certify_priority_class: ""
certify_runtime_class: ""
certify_tolerations: []
certify_labels: {}
certify_annotations: {}
certify_queue: ""
certify_driver_check: ""

certify_scheduler: ""
certify_login_host: ""
certify_state_dir: ""
certify_partition: ""
certify_reservation: ""
certify_account: ""
certify_qos: ""
certify_setup: ""
certify_container_runtime: ""
certify_mounts: []
certify_sudo: ""

certify_signing_key: ""
certify_valid_for: ""
certify_publish_tasks: ""

certify_pull_timeout: ""
certify_start_timeout: ""
certify_schedule_timeout: ""
certify_queue_timeout: ""

certify_kubeconfig: ""
certify_context: ""
certify_host: ""
certify_api_key: ""
certify_ca_cert: ""
certify_validate_certs: ""
