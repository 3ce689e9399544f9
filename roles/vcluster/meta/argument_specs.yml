---
argument_specs:
  main:
    short_description: Create a tenant cluster with Private Nodes
    description:
      - >-
        Installs vCluster Platform in the host cluster, creates the tenant, and writes its kubeconfig. Needs
        C(vcluster) and C(helm).
      - Registers C(vcluster_result), whose C(kubeconfig) the roles after it then use.
    examples: |
      - name: Create a tenant cluster with Private Nodes
        hosts: localhost
        gather_facts: false
        roles:
          - role: readiness.gpu.vcluster
            vcluster_name: team-a
            vcluster_platform_password: "{{ vault_platform_password }}"
    options:
      vcluster_state:
        description: Whether to create or delete the tenant.
        type: str
        choices: [present, absent]
        default: present
      vcluster_timeout:
        description: How long each wait may last.
        type: str
        default: 15m
      vcluster_host_kubeconfig:
        description: >-
          Path to the host cluster's kubeconfig. By default that of an earlier C(gcp_infrastructure) role, then the
          environment.
        type: str
      vcluster_host_context:
        description: That kubeconfig's context.
        type: str
      vcluster_name:
        description: The tenant's name.
        type: str
        default: gpu-readiness
      vcluster_namespace:
        description: Its namespace in the host cluster.
        type: str
      vcluster_project:
        description: Its project in the Platform. Fixed at creation.
        type: str
        default: default
      vcluster_kubeconfig:
        description: Where its kubeconfig is written, with mode 0600. Any other file there is refused.
        type: str
      vcluster_kubernetes_version:
        description: Its Kubernetes version. By default the chart's.
        type: str
      vcluster_forward_tokens:
        description: >-
          Have the Platform's proxy pass on the tenant's own tokens, which C(handoff_tenant_kubeconfig) needs. With
          V(false) the Platform's setting is left as it is.
        type: bool
        default: true
      vcluster_vpn:
        description: Nodes reach the control plane through the Platform. Fixed at creation.
        type: bool
        default: true
      vcluster_node_to_node_vpn:
        description: Nodes also reach each other that way, which is slow. Fixed at creation.
        type: bool
        default: false
      vcluster_pod_cidr:
        description: The pods' range. Fixed at creation.
        type: str
        default: 10.64.0.0/16
      vcluster_service_cidr:
        description: The Services' range. Fixed at creation.
        type: str
        default: 10.96.0.0/16
      vcluster_reserved_cidrs:
        description: Ranges that neither may overlap, such as the nodes' network.
        type: list
        elements: str
      vcluster_uncertified:
        description: Nodes register with the taint C(readiness.gpu/uncertified). By default C(provision_uncertified).
        type: bool
      vcluster_chart:
        description: >-
          A chart in the repository, an C(oci://) reference, a URL, or a path that begins with C(/), C(.) or C(~).
        type: str
        default: vcluster
      vcluster_repository:
        description: The Helm repository or C(oci://) folder, for a chart given by name alone.
        type: str
        default: https://charts.loft.sh
      vcluster_version:
        description: The chart's version.
        type: str
        default: 0.36.1
      vcluster_values:
        description: Chart values, merged over the role's.
        type: dict
      vcluster_platform_install:
        description: Install or upgrade the Platform. Turn it off for one that others run.
        type: bool
        default: true
      vcluster_platform_remove:
        description: With the tenant, remove the Platform, unless it serves another.
        type: bool
        default: false
      vcluster_platform_namespace:
        description: Its namespace.
        type: str
        default: vcluster-platform
      vcluster_platform_chart:
        description: Its chart, in the same forms as C(vcluster_chart).
        type: str
        default: vcluster-platform
      vcluster_platform_version:
        description: Its chart's version.
        type: str
        default: 4.11.0
      vcluster_platform_values:
        description: Its values, merged over those that it already has.
        type: dict
      vcluster_platform_url:
        description: Its address. By default the C(loft.host) name that it is given.
        type: str
      vcluster_platform_password:
        description: The password of its user C(admin). Needed to install it. It cannot begin with C($).
        type: str
        no_log: true
      vcluster_platform_access_key:
        description: An access key, to log in with instead. The tenant's kubeconfig then lasts as long as the key.
        type: str
        no_log: true
      vcluster_platform_validate_certs:
        description: Verify its certificate.
        type: bool
        default: true
