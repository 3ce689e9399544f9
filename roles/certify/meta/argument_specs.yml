---
argument_specs:
  inspect:
    short_description: Show the platform, GPUs, racks, catalog and runs
    description: Changes nothing. Registers the return values of M(readiness.gpu.cluster_info) as C(certify_cluster).
    options: &cluster
      certify_kubeconfig:
        description: Path to a kubeconfig, or its contents. Falls back to E(K8S_AUTH_KUBECONFIG) and E(KUBECONFIG).
        type: raw
      certify_context:
        description: The kubeconfig's context.
        type: str
      certify_host:
        description: URL of the API server. Falls back to E(K8S_AUTH_HOST).
        type: str
      certify_api_key:
        description: Bearer token. Falls back to E(K8S_AUTH_API_KEY).
        type: str
        no_log: true
      certify_ca_cert:
        description: Path to the API server's CA certificate.
        type: str
      certify_validate_certs:
        description: Whether to verify the API server's certificate.
        type: raw
      certify_scheduler:
        description: What starts the jobs. One of V(kubernetes), which is the default, V(slurm) and V(ssh).
        type: str
      certify_login_host:
        description: >-
          The inventory's host that keeps the journals and runs Slurm's commands. If unset, the controller under
          Slurm, and the first of C(gpu_nodes) over SSH.
        type: str
      certify_state_dir:
        description: >-
          The journals' folder on that host, V(~/.local/state/readiness.gpu) if unset. Slurm's nodes must share it.
        type: str
      certify_partition:
        description: Slurm's partition. If unset, the one that holds all the nodes.
        type: str
      certify_reservation:
        description: Slurm's reservation. Only its nodes are certified.
        type: str
      certify_account:
        description: The account that Slurm charges.
        type: str
      certify_qos:
        description: The quality of service that the jobs ask Slurm for.
        type: str
      certify_platform:
        description: The platform, for nodes whose provider IDs hide it.
        type: str
      certify_rack_label:
        description: The node label that names a rack, if it is none of the well-known ones. Over SSH, a host variable.
        type: str
      certify_catalog_dir: &catalog_dir
        description: A folder of your own catalog entries and suites, which add to or replace the built-in ones.
        type: str
      certify_nodes_file:
        description: Saved C(kubectl get nodes -o json), to plan or inspect without a cluster.
        type: str

  main:
    short_description: Certify a GPU cluster, and fail unless it passes
    description:
      - Runs the checks, writes the reports, and then fails the play unless the result is C(PASSED).
      - In check mode it shows the plan and creates nothing.
      - Registers the return values of M(readiness.gpu.certification) as C(certify_result).
    examples: |
      - name: Certify two nodes whose network should carry 0.55 GB/s
        hosts: localhost
        gather_facts: false
        roles:
          - role: readiness.gpu.certify
            certify_suite: smoke
            certify_expect: {nodes: 2, network_bandwidth: 0.55}
    options: &run
      <<: *cluster
      certify_file:
        description: Path to NVCRE documents, of the kinds Certification, WorkloadRun, Workflow, Job and LogProfile.
        type: str
      certify_definition:
        description: The same inline, as a mapping or as YAML text.
        type: raw
      certify_categories:
        description: Instead, catalog entries as C(domain/variant), in a list or separated by commas.
        type: raw
      certify_suite:
        description: >-
          Instead, V(smoke), V(acceptance), V(burn_in), V(recheck) or a suite of your own. With none of the four,
          V(smoke) runs.
        type: str
      certify_expect: &expect
        description: >-
          What was paid for, as C(nodes), C(gpus_per_node), C(fabric), C(nics), C(nic_gbps) and C(oversubscription).
          A shortfall fails the run. Where the catalog has no figure, C(network_bandwidth), C(node_bandwidth),
          C(host_bandwidth) and C(gpu_tflops) say what healthy hardware reaches.
        type: raw
      certify_time_budget:
        description: A duration, such as V(30m), that the checks are cut to fit on a healthy cluster.
        type: str
      certify_isolate:
        description: Whether a failing check goes on to find the faulty nodes.
        type: raw  # the module checks it: Ansible would refuse it before an earlier result is replaced
        default: true
      certify_baseline:
        description: Path to an earlier C(report.json), whose speeds this run must keep up.
        type: str
      certify_history_dir:
        description:
          - A folder on the controller for the history of every node and GPU. Each run is added to it.
          - Speeds are then also held against each part's own past, and against that of like hardware.
        type: str
      certify_repeat_offender_load:
        description: How long a node that has failed in separate runs must pass under load. V(1h) if unset.
        type: str
      certify_tolerance: &tolerance
        description:
          - The share by which a job may be slower than its peers or the baseline. V(0.15) if unset.
          - It is also the share by which a node may be slower in every pair. That is V(0.05) if unset.
        type: raw
      certify_name:
        description: The run's name. Defaults to the document's, else V(certification).
        type: str
      certify_namespace:
        description: Where the pods and the journal go. Defaults to the document's, else V(gpu-readiness).
        type: str
      certify_output_dir: &output_dir
        description: Folder for the reports and C(evidence/).
        type: str
        default: readiness-report
      certify_launcher:
        description: V(job), V(trainjob), or V(auto), which takes Kubeflow Trainer when it is installed and answers.
        type: str
        default: auto
      certify_image_mirror:
        description: A registry, with an optional path, that takes the place of every image's own registry.
        type: str
      certify_nodes:
        description: The only nodes to certify, as names or ranges such as V(gpu-[01-04,07]), in a list or separated by commas.
        type: raw
      certify_node_selector:
        description: Labels that the nodes to certify must have, as a mapping or as C(key=value) pairs.
        type: raw
      certify_image:
        description: An image that takes the place of NVIDIA's PyTorch image in the catalog's checks.
        type: str
      certify_image_pull_secrets:
        description: Names of pull secrets in the run's namespace. One given as C(NAMESPACE/NAME) is copied for the run.
        type: raw
      certify_source_repo:
        description: A git mirror of Megatron-LM, for the checks that clone it.
        type: str
      certify_priority_class:
        description: The PriorityClass of every pod.
        type: str
      certify_runtime_class:
        description: The RuntimeClass of every pod.
        type: str
      certify_tolerations:
        description: Tolerations, or taints as C(key=value:effect). Pods then tolerate these in place of every taint.
        type: raw
      certify_labels:
        description: Labels for every job and pod, as a mapping or as C(key=value) pairs.
        type: raw
      certify_annotations:
        description: Annotations for every job and pod, as a mapping or as C(key=value) pairs.
        type: raw
      certify_queue:
        description: The queue that jobs wait in, as C(kueue/NAME), C(volcano/NAME) or C(kai/NAME).
        type: str
      certify_driver_check:
        description: Whether a node whose driver is too old for the image's CUDA is left untested. V(true) if unset.
        type: raw
      certify_node_health:
        description: CEL expressions over C(node), watched during the checks. True means that the node is unhealthy.
        type: raw
      certify_signing_key:
        description: An Ed25519 or ECDSA private key in PEM, or a path to one. A pass then also writes C(certificate.json).
        type: str
        no_log: true
      certify_valid_for:
        description: How long a certificate and a handoff's label hold. V(30d) if unset.
        type: str
      certify_publish_tasks:
        description: >-
          Path to a file of your own tasks that export the reports. They run after a failure too, and get the folder
          as C(certify_publish_dir).
        type: str
      certify_setup:
        description: Shell commands that run on each node before a check, such as C(module load). Not for Kubernetes.
        type: str
      certify_container_runtime:
        description: >-
          Under Slurm, V(pyxis) or V(apptainer) runs each check in its image. V(none), the default, runs the hosts'
          own programs.
        type: str
      certify_mounts:
        description: Folders that those containers get, each as C(/path) or C(/host:/inside).
        type: raw
      certify_sudo:
        description: Under Slurm, read the kernel log with C(sudo -n dmesg --raw). Nothing else runs as root.
        type: raw
      certify_pull_timeout:
        description: How long the nodes may take to pull the images. V(45m) if unset.
        type: str
      certify_start_timeout:
        description: How long a job's nodes may take to set up and reach each other. V(10m) if unset.
        type: str
      certify_queue_timeout:
        description: How long a job may wait in a queue. V(2h) if unset.
        type: str
      certify_schedule_timeout:
        description: How long a job's pods may stay unschedulable or refused. V(20s) if unset.
        type: str

  plan:
    short_description: Show the plan and write manifests.yaml, creating nothing
    options: *run

  report:
    short_description: Write a run's reports again from its journal
    options: *run

  analyze:
    short_description: Judge nccl-tests logs that any launcher made, and fail unless they pass
    description:
      - Needs no cluster, and never signs or releases.
      - Registers the return values of M(readiness.gpu.analysis) as C(certify_result).
    options:
      analyze_logs:
        description: The folder of logs, which is searched recursively. It is required.
        type: str
      certify_output_dir: *output_dir
      certify_name:
        description: The name in the reports. V(analysis) if unset.
        type: str
      certify_expect: *expect
      certify_tolerance: *tolerance
      certify_catalog_dir: *catalog_dir

  cancel:
    short_description: Stop a run and remove what it made
    options:
      <<: *run
      certify_purge:
        description: Remove the run's journal too, after which its reports cannot be written again.
        type: bool
        default: false
