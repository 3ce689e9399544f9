---
- name: The execution environment
  awx.awx.execution_environment:
    name: "{{ _awx_name }}"
    organization: "{{ awx_organization }}"
    image: "{{ awx_image }}"

- name: The project
  awx.awx.project:
    name: "{{ _awx_name }}"
    organization: "{{ awx_organization }}"
    scm_type: git
    scm_url: "{{ awx_project_url }}"
    scm_branch: "{{ awx_project_branch }}"
    credential: "{{ awx_project_credential or omit }}"
    default_environment: "{{ _awx_name }}"

- name: A type of credential for the signing key
  awx.awx.credential_type:
    name: "{{ _awx_name }} signing key"
    kind: cloud
    inputs:
      fields: [{id: key, label: Private key in PEM, type: string, secret: true, multiline: true}]
      required: [key]
    injectors:
      file: {template: !unsafe "{{ key }}"}
      extra_vars: {certify_signing_key: !unsafe "{{ tower.filename }}"}

- name: The job templates
  awx.awx.job_template:
    name: "{{ _awx_name }} {{ item.key }}"
    organization: "{{ awx_organization }}"
    project: "{{ _awx_name }}"
    playbook: playbooks/{{ item.value.playbook }}.yml
    inventory: "{{ awx_inventory }}"
    credentials: "{{ awx_provision_credentials if 'provisions' in item.value else awx_credentials }}"
    extra_vars: "{{ item.value.extra_vars | default(omit) }}"
    survey_enabled: "{{ 'survey' in item.value }}"
    survey_spec: "{{ {'name': '', 'description': '', 'spec': item.value.survey} if 'survey' in item.value else omit }}"
  loop: "{{ _awx_templates | dict2items }}"
  loop_control:
    label: "{{ item.key }}"

- name: The schedule of rechecks
  awx.awx.schedule:
    name: "{{ _awx_name }} recheck"
    organization: "{{ awx_organization }}"
    unified_job_template: "{{ _awx_name }} recheck"
    rrule: DTSTART:20250101T001700Z RRULE:FREQ=HOURLY;INTERVAL={{ awx_recheck_hours }}
    enabled: "{{ awx_recheck_enabled }}"

- name: The workflow
  awx.awx.workflow_job_template:
    name: "{{ _awx_name }} handoff with approval"
    organization: "{{ awx_organization }}"
    survey_enabled: true
    survey_spec: {name: "", description: "", spec: "{{ _awx_checks + _awx_release }}"}

# Last first, since a step can lead only to one that exists.
- name: The workflow's steps
  awx.awx.workflow_job_template_node:
    workflow_job_template: "{{ _awx_name }} handoff with approval"
    organization: "{{ awx_organization }}"
    identifier: "{{ item.key }}"
    unified_job_template: "{{ omit if 'approval' in item.value else _awx_name ~ ' ' ~ item.key }}"
    approval_node: >-
      {{ {'name': item.value.approval, 'timeout': awx_approval_seconds | int} if 'approval' in item.value else omit }}
    success_nodes: "{{ item.value.success | default([]) }}"
    failure_nodes: "{{ item.value.failure | default([]) }}"
  loop: "{{ _awx_steps | dict2items | reverse }}"
  loop_control:
    label: "{{ item.key }}"
