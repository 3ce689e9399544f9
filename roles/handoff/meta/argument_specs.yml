---
# Flags and numbers are raw, and the module checks them: Ansible would refuse one before an earlier result is replaced.
argument_specs:
  main:
    short_description: Certify a GPU cluster, quarantine what failed, and release the rest to its tenant
    description:
      - The checks, the cluster and the reports are set with the variables of the role C(readiness.gpu.certify).
        Without any, the suite V(acceptance) runs. The inventory check always does.
      - Fails the play unless it released nodes. In check mode it shows the plan, or with O(handoff_run) the decision.
      - >-
        Sets C(handoff_result), with C(released), C(refusal), C(round), C(result), C(simulated), C(run_id), and the
        first 200 C(released_nodes), C(quarantined_nodes) and C(held_nodes). A release adds C(certified_until), and
        C(tenant_kubeconfig) and C(tenant_kubeconfig_expires) if it issued one.
    examples: |
      - name: Release a test cluster if two nodes or more pass
        hosts: localhost
        gather_facts: false
        vars:
          certify_suite: smoke
        roles:
          - role: readiness.gpu.handoff
            handoff_min_nodes: 2
            handoff_allow_simulated: true
    options:
      handoff_min_nodes:
        description: The fewest nodes to release, counting those released earlier. If unset, every targeted node must pass.
        type: raw
      handoff_allow_simulated:
        description: Whether a simulated result may release nodes.
        type: raw
        default: false
      handoff_release:
        description: With V(false), it only quarantines, and the play fails unless it could have released.
        type: raw
        default: true
      handoff_recertify:
        description: Certify the released nodes too. That happens anyway when all are released.
        type: raw
        default: false
      handoff_max_quarantine_share:
        description: If more than this share of the nodes would go, none does, and none is released. One node always may.
        type: raw
        default: 0.25
      handoff_drain:
        description: Evict the pods of quarantined nodes, within their disruption budgets.
        type: raw
        default: false
      handoff_drain_timeout:
        description: How long that may take.
        type: str
        default: 10m
      handoff_replace_tasks:
        description: >-
          Path to a file of your own tasks that repair or replace the nodes in C(handoff_failed_nodes), and return
          once the new ones offer their GPUs.
        type: str
      handoff_rounds:
        description: The most runs in one handoff.
        type: raw
        default: 3
      handoff_run:
        description: The name or id of a finished run to act on, in place of a new one.
        type: str
      handoff_max_age:
        description: How long ago that run may have ended.
        type: str
        default: 24h
      handoff_tenant_kubeconfig:
        description: Where to write a kubeconfig for the tenant, after the release.
        type: str
      handoff_tenant_lifetime:
        description: How long its token holds. The API server may grant less.
        type: str
        default: 24h
      handoff_tenant_namespace:
        description: The namespace that is made for the tenant's workloads. V(tenant) if unset.
        type: str
      handoff_tenant_role:
        description: >-
          A ClusterRole, such as V(cluster-admin), that the tenant gets in every namespace. If unset, the tenant can run
          workloads in its own namespace and read the nodes, and cannot undo a quarantine or outlive its token.
        type: str
      handoff_tenant_server:
        description: The API server's URL for the tenant, if it is not the one that this run uses.
        type: str
