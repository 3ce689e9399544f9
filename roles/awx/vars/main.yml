---
_awx_name: readiness.gpu

# A survey has no booleans, and an empty answer is unset.
_awx_checks:
  - {variable: certify_suite, question_name: Suite, type: multiplechoice, required: true, default: acceptance,
     choices: [smoke, acceptance, burn_in]}
  - {variable: certify_time_budget, question_name: "Time budget, such as 30m", type: text, required: false}
_awx_release:
  - {variable: handoff_min_nodes, question_name: Fewest nodes to release. Empty means all, type: text, required: false}
  - {variable: handoff_drain, question_name: Drain quarantined nodes, type: multiplechoice, required: true,
     default: "false", choices: ["false", "true"]}
_awx_which_run:
  - {variable: certify_name, question_name: The run's name, type: text, required: false}

# The certify job leaves its run's id as an artifact, so an approval holds for that very run.
_awx_approved:
  handoff_run: !unsafe "{{ readiness_gpu.run_id }}"

_awx_templates:
  provision: {playbook: provision, provisions: true, extra_vars: {provision_uncertified: true}}
  site: {playbook: site, provisions: true, survey: "{{ _awx_checks + _awx_release }}"}
  certify: {playbook: certify, survey: "{{ _awx_checks }}"}
  handoff: {playbook: handoff, survey: "{{ _awx_checks + _awx_release }}"}
  release: {playbook: handoff, extra_vars: "{{ _awx_approved }}"}
  quarantine: {playbook: handoff, extra_vars: "{{ _awx_approved | combine({'handoff_release': false}) }}"}
  recheck: {playbook: recheck}
  history: {playbook: history}
  report: {playbook: report, survey: "{{ _awx_which_run }}"}
  cancel: {playbook: cancel, survey: "{{ _awx_which_run }}"}

# `quarantine` succeeds if handoff_min_nodes allows the rest to be released.
_awx_steps:
  provision: {success: [certify]}
  certify: {success: [approve-pass], failure: [quarantine]}
  quarantine: {success: [approve-rest]}
  approve-pass: {approval: Release the cluster, success: [release]}
  approve-rest: {approval: Release the nodes that passed, success: [release]}
  release: {}
