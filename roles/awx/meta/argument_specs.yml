---
argument_specs:
  main:
    short_description: Load the project, job templates, surveys, schedule and workflow into AWX
    description:
      - Needs the collection C(awx.awx), which finds the server by E(CONTROLLER_HOST) and E(CONTROLLER_OAUTH_TOKEN).
      - The inventory and the credentials must exist there.
    examples: |
      - name: Set AWX up
        hosts: localhost
        gather_facts: false
        roles:
          - role: readiness.gpu.awx
            awx_project_url: https://git.example.com/readiness.gpu.git
            awx_image: registry.example.com/readiness-gpu-ee:1
            awx_inventory: GPU cluster
            awx_credentials: [GPU cluster API]
    options:
      awx_project_url:
        description: Where AWX clones this collection's repository from.
        type: str
        required: true
      awx_image:
        description: The image that was built from C(execution-environment.yml).
        type: str
        required: true
      awx_inventory:
        description: The inventory with the group C(gpu_nodes) and the roles' variables.
        type: str
        required: true
      awx_credentials:
        description: The Kubernetes credential of the cluster to certify, and any for the signing key.
        type: list
        elements: str
        default: []
      awx_provision_credentials:
        description: Those for C(provision) and C(site), such as the hosts' and the control cluster's.
        type: list
        elements: str
        default: []
      awx_organization:
        description: The organization that owns what is made.
        type: str
        default: Default
      awx_project_branch:
        description: The branch, tag or commit.
        type: str
        default: main
      awx_project_credential:
        description: A source control credential.
        type: str
      awx_approval_seconds:
        description: How long an approval waits. Keep it below C(handoff_max_age).
        type: int
        default: 72000
      awx_recheck_hours:
        description: The hours between two runs of the schedule C(readiness.gpu recheck).
        type: int
        default: 6
      awx_recheck_enabled:
        description: Whether that schedule is switched on. A recheck may quarantine nodes.
        type: bool
        default: false
