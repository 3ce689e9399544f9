---
# An empty value is unset. meta/argument_specs.yml says what each one means.
nvca_state: present
nvca_timeout: 20m
nvca_kubeconfig: ""
nvca_context: ""

nvca_namespace: nvca-operator
nvca_release: nvca-operator
nvca_chart: ""
nvca_repository: ""
nvca_version: ""
nvca_values: {}
nvca_chart_username: "$oauthtoken"
nvca_chart_password: ""

nvca_mode: ngc-managed
nvca_service_key: ""
nvca_nca_id: ""
nvca_cluster_id: ""
nvca_cluster_group_id: ""
nvca_cluster_name: ""
nvca_region: ""
nvca_agent_version: ""
nvca_cluster_group_name: ""
nvca_cloud_provider: ""
nvca_icms_url: ""
nvca_reval_url: ""
nvca_nats_url: ""
nvca_image_repository: ""
nvca_image_pull_secrets: []

nvca_min_kubernetes: "1.25"
nvca_max_kubernetes: "1.32"
nvca_caching: true
