---
argument_specs:
  main:
    short_description: Join hosts to a vCluster tenant or a kubeadm cluster
    description:
      - >-
        Prepares each host and joins it with a short-lived token, which is then revoked. A member is skipped, and
        another cluster's node is refused.
      - Removal drains the node, resets the host and deletes the Node. Runs on the hosts, as root through C(become).
    examples: |
      - name: Join hosts to a vCluster tenant or a kubeadm cluster
        hosts: gpu_nodes
        gather_facts: false
        roles:
          - role: readiness.gpu.node_join
            node_join_kubeconfig: ~/.kube/gpu-readiness.yaml
            node_join_uncertified: true
    options:
      node_join_state:
        description: Whether to join or remove the host.
        type: str
        choices: [present, absent]
        default: present
      node_join_timeout:
        description: How long each wait may last.
        type: str
        default: 10m
      node_join_kubeconfig:
        description: >-
          Path to the GPU cluster's kubeconfig; no C(K8S_AUTH_*) variable is then read. By default the tenant of an
          earlier C(vcluster) role, then C(provision_kubeconfig), then the environment.
        type: str
      node_join_context:
        description: The kubeconfig's context.
        type: str
      node_join_method:
        description: >-
          How to join. V(auto) takes V(vcluster) for a tenant with VPN or private nodes, or one that the role
          C(vcluster) just made.
        type: str
        choices: [auto, kubeadm, vcluster]
        default: auto
      node_join_endpoint:
        description: Where hosts reach the API server, as C(HOST:PORT). By default what the cluster says.
        type: str
      node_join_token_ttl:
        description: How long the token lasts, should the run be killed before revoking it.
        type: str
        default: 1h
      node_join_host_kubeconfig:
        description: >-
          A host cluster in which the nodes must not appear. By default that of an earlier C(vcluster) role.
        type: str
      node_join_host_context:
        description: That kubeconfig's context.
        type: str
      node_join_tolerating:
        description: Deployments that are made to tolerate the taint, and then waited for.
        type: list
        elements: str
        default: [coredns, konnectivity-agent, local-path-provisioner, metrics-server]
      node_join_drain:
        description: Evict a node's pods before removing it.
        type: bool
        default: true
      node_join_name:
        description: The node's name. By default the hostname.
        type: str
      node_join_uncertified:
        description: Join with the taint C(readiness.gpu/uncertified). By default C(provision_uncertified).
        type: bool
      node_join_labels:
        description: Labels for the node.
        type: dict
      node_join_reset:
        description: Reset a host that belongs to another cluster, or whose Node was deleted. A member is never reset.
        type: bool
        default: false
      node_join_packages:
        description: >-
          Packages to install where there is no command of that name. A kubeadm join adds C(containerd), and up to
          Kubernetes 1.31 C(conntrack).
        type: list
        elements: str
        default: [curl, iptables]
      node_join_disable_swap:
        description: Turn swap off, also in C(/etc/fstab).
        type: bool
        default: true
      node_join_kernel_modules:
        description: Modules to load, now and at boot.
        type: list
        elements: str
        default: [overlay, br_netfilter]
      node_join_sysctls:
        description: Kernel settings, now and at boot.
        type: dict
        default: {net.ipv4.ip_forward: 1, net.bridge.bridge-nf-call-iptables: 1}
      node_join_kubelet_args:
        description: For kubeadm, more flags for the kubelet, without their dashes.
        type: dict
      node_join_ignore_preflight_errors:
        description: For kubeadm, checks to ignore.
        type: list
        elements: str
      node_join_binaries_url:
        description: For kubeadm, where a host without kubeadm and kubelet gets those of the cluster's version.
        type: str
        default: https://dl.k8s.io/release
      node_join_cni_url:
        description: For kubeadm, the release of the CNI plugins for a host that has none. It ends in the version.
        type: str
        default: https://github.com/containernetworking/plugins/releases/download/v1.8.0
      node_join_script_args:
        description: For vCluster, more flags for the join script.
        type: list
        elements: str
      node_join_validate_certs:
        description: >-
          For vCluster, verify the certificate of the script's server, against the host's CAs and the cluster's.
        type: bool
        default: true
