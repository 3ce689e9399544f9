---
# Flags and numbers are raw, and the module checks them: Ansible would refuse one before an earlier result is replaced.
argument_specs:
  main:
    short_description: Certify some idle nodes again, and give way to any tenant
    description:
      - Takes the idle nodes that are longest unchecked or nearest to expiry. It renews those that pass, quarantines
        those that fail, and takes the mark from every node whose certification has expired.
      - The checks, the cluster and the reports are set with the variables of the role C(readiness.gpu.certify).
        Without any, the suite V(recheck) runs. In check mode it only names the nodes.
      - Fails the play if a node failed or could not be renewed. Giving way, or finding no node idle, is no failure.
      - >-
        Sets C(recheck_result), with C(trouble), C(simulated), and the first 200 C(checked_nodes), C(renewed_nodes),
        C(quarantined_nodes), C(revoked_nodes) and C(yielded_nodes). A run adds C(result) and C(run_id).
    examples: |
      - name: Recheck half of a test cluster
        hosts: localhost
        gather_facts: false
        vars:
          certify_suite: smoke
          certify_history_dir: gpu-history
        roles:
          - role: readiness.gpu.recheck
            recheck_max_share: 0.5
            recheck_allow_simulated: true
    options:
      recheck_max_share:
        description: The most nodes in one recheck, as a share of the fleet. Two always may, to test their network.
        type: raw
        default: 0.1
      recheck_min_age:
        description: A duration, such as V(7d). A node that was checked more recently is not due.
        type: str
      recheck_max_quarantine_share:
        description: If more than this share of the fleet would then be in quarantine, none is put there. One always may.
        type: raw
        default: 0.25
      recheck_allow_simulated:
        description: Whether a simulated result may renew nodes.
        type: raw
        default: false
