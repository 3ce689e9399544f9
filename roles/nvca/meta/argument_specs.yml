---
argument_specs:
  main:
    short_description: Register the cluster with NVIDIA Cloud Functions
    description:
      - Checks the prerequisites, installs the Cluster Agent's operator, and waits until the agent is healthy.
      - >-
        A first installation is held back, with a warning, while a node has the taint C(readiness.gpu/uncertified).
        C(nvca_result.held) says so.
      - An agent older than 2.51.0 goes to 2.51.0, and must be healthy there, before it goes to 3.x.
    examples: |
      - name: Register the cluster with NVIDIA Cloud Functions
        hosts: localhost
        gather_facts: false
        roles:
          - role: readiness.gpu.nvca
            nvca_service_key: "{{ vault_nvca_service_key }}"
            nvca_nca_id: "{{ nca_id }}"
            nvca_cluster_id: "{{ cluster_id }}"
    options:
      nvca_state:
        description: Whether to install or remove it.
        type: str
        choices: [present, absent]
        default: present
      nvca_timeout:
        description: How long each wait may last.
        type: str
        default: 20m
      nvca_kubeconfig:
        description: >-
          Path to the GPU cluster's kubeconfig; no C(K8S_AUTH_*) variable is then read. By default the tenant of an
          earlier C(vcluster) role, then C(provision_kubeconfig), then the environment.
        type: str
      nvca_context:
        description: The kubeconfig's context.
        type: str
      nvca_namespace:
        description: The release's namespace.
        type: str
        default: nvca-operator
      nvca_release:
        description: The release's name.
        type: str
        default: nvca-operator
      nvca_chart:
        description: >-
          A chart in the repository, an C(oci://) reference, a URL, or a path that begins with C(/), C(.) or C(~). By
          default the mode's chart in NGC.
        type: str
      nvca_repository:
        description: The Helm repository or C(oci://) folder, for a chart given by name alone.
        type: str
      nvca_version:
        description: The chart's version. By default 1.15.4, or 1.12.7 when self-managed.
        type: str
      nvca_values:
        description: Chart values, merged over the role's.
        type: dict
      nvca_chart_username:
        description: The user for a chart given by URL.
        type: str
        default: "$oauthtoken"
      nvca_chart_password:
        description: That user's password. For the default chart, the service key.
        type: str
        no_log: true
      nvca_mode:
        description: Who holds the cluster's settings.
        type: str
        choices: [ngc-managed, helm-managed, self-managed]
        default: ngc-managed
      nvca_service_key:
        description: The cluster's key. Optional when self-managed.
        type: str
        no_log: true
      nvca_nca_id:
        description: The NVIDIA Cloud Account.
        type: str
      nvca_cluster_id:
        description: The cluster's ID. When self-managed and unset, C(nvcf-cli) registers the cluster.
        type: str
      nvca_cluster_group_id:
        description: Its group's ID. Not for V(ngc-managed).
        type: str
      nvca_cluster_name:
        description: Its name. Not for V(ngc-managed).
        type: str
      nvca_region:
        description: Its region. Not for V(ngc-managed).
        type: str
      nvca_agent_version:
        description: The version of NVCA itself. Not for V(ngc-managed), where NGC sets it.
        type: str
      nvca_cluster_group_name:
        description: For V(helm-managed), its group's name.
        type: str
      nvca_cloud_provider:
        description: For V(helm-managed), its provider, such as V(ON-PREM).
        type: str
      nvca_icms_url:
        description: For V(self-managed), the control plane's ICMS.
        type: str
      nvca_reval_url:
        description: For V(self-managed), its ReVal service.
        type: str
      nvca_nats_url:
        description: For V(self-managed), its NATS.
        type: str
      nvca_image_repository:
        description: >-
          For V(self-managed), the folder of the images C(nvca-operator), C(nvca), C(nvcf-image-credential-helper) and
          C(samba). By default NGC's C(nvidia/nvcf).
        type: str
      nvca_image_pull_secrets:
        description: Secrets with which to pull the images. They must exist in C(nvca_namespace).
        type: list
        elements: str
      nvca_min_kubernetes:
        description: A Kubernetes older than this draws a warning.
        type: str
        default: "1.25"
      nvca_max_kubernetes:
        description: A Kubernetes newer than this draws a warning.
        type: str
        default: "1.32"
      nvca_caching:
        description: Require the StorageClass that caching needs.
        type: bool
        default: true
