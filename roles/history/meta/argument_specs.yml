---
argument_specs:
  main:
    short_description: Write the fleet's trend, each node's timeline, and the parts most likely to fail next
    description:
      - Reads the history in C(certify_history_dir), and writes C(history.json) and C(history.html) into
        C(certify_output_dir). It needs no cluster.
      - Registers the return values of M(readiness.gpu.history) as C(history_result).
    examples: |
      - name: Start a history from earlier reports
        hosts: localhost
        gather_facts: false
        vars:
          certify_history_dir: gpu-history
        roles:
          - role: readiness.gpu.history
            history_import: [delivery]
    options:
      history_import:
        description: Files C(report.json) to add first, or folders that are searched for them.
        type: raw
        default: []
      history_simulated:
        description: Whether to show the history of simulated runs. If unset, that is shown only if there is no other.
        type: raw
