---
argument_specs:
  main:
    short_description: Run your own workload on GPU nodes, and fail unless it passes
    description:
      - Runs the workload on every group of nodes, writes the reports, and fails the play unless the result is C(PASSED).
      - In check mode it shows the plan and creates nothing.
      - Registers the return values of M(readiness.gpu.workload_run) as C(workload_result).
    examples: |
      - name: Run a command on every GPU node
        hosts: localhost
        gather_facts: false
        roles:
          - role: readiness.gpu.workload
            workload_image: nvcr.io/nvidia/pytorch:26.01-py3
            workload_command: echo hello
    options:
      workload_image:
        description: The image to run.
        type: str
      workload_command:
        description: What each pod runs, as a list of words, or as one string for C(/bin/sh).
        type: raw
      workload_num_nodes:
        description: How many nodes make one job. V(1) if unset.
        type: raw
      workload_spec:
        description: The C(spec) of an NVCRE WorkloadRun, for all that the three above do not say.
        type: raw
      workload_file:
        description: Instead, the path to a WorkloadRun, Workflow or Job, with any LogProfiles.
        type: str
      workload_definition:
        description: The same inline, as a mapping or as YAML text.
        type: raw
      workload_name:
        description: The run's name. Defaults to the document's, else V(workload).
        type: str
      workload_namespace:
        description: Its namespace. Defaults to the document's, else V(gpu-readiness).
        type: str
      workload_output_dir:
        description: Where the reports and the pods' logs go.
        type: str
        default: workload-report
      workload_history_dir:
        description: A folder for the history, as C(certify_history_dir). The run is added to it.
        type: str
      workload_launcher:
        description: V(job), V(trainjob) or V(auto).
        type: str
        default: auto
      workload_state:
        description: V(present) runs it. V(planned), V(reported), V(cancelled) and V(absent) are as for the module.
        type: str
        default: present
      workload_platform:
        description: As C(certify_platform) of the role C(readiness.gpu.certify).
        type: str
      workload_rack_label:
        description: As C(certify_rack_label) of the role C(readiness.gpu.certify).
        type: str
      workload_catalog_dir:
        description: As C(certify_catalog_dir) of the role C(readiness.gpu.certify).
        type: str
      workload_image_mirror:
        description: As C(certify_image_mirror) of the role C(readiness.gpu.certify).
        type: str
      workload_node_health:
        description: As C(certify_node_health) of the role C(readiness.gpu.certify).
        type: raw
      workload_pull_timeout:
        description: As C(certify_pull_timeout) of the role C(readiness.gpu.certify).
        type: str
      workload_start_timeout:
        description: As C(certify_start_timeout) of the role C(readiness.gpu.certify).
        type: str
      workload_queue_timeout:
        description: How long a job may wait in a queue. V(2h) if unset.
        type: str
      workload_schedule_timeout:
        description: As C(certify_schedule_timeout) of the role C(readiness.gpu.certify).
        type: str
      workload_kubeconfig:
        description: As C(certify_kubeconfig) of the role C(readiness.gpu.certify).
        type: raw
      workload_context:
        description: As C(certify_context) of the role C(readiness.gpu.certify).
        type: str
      workload_host:
        description: As C(certify_host) of the role C(readiness.gpu.certify).
        type: str
      workload_api_key:
        description: As C(certify_api_key) of the role C(readiness.gpu.certify).
        type: str
        no_log: true
      workload_ca_cert:
        description: As C(certify_ca_cert) of the role C(readiness.gpu.certify).
        type: str
      workload_validate_certs:
        description: As C(certify_validate_certs) of the role C(readiness.gpu.certify).
        type: raw
