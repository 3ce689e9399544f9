---
- name: Check the command
  hosts: "{{ lookup('readiness.gpu._hosts', reports=_provision_hands_over | default(false)) }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Refuse a limit that leaves the controller out, and misspelt variables
      readiness.gpu._guard:
        selects: true
        variables: "{{ ['certify', 'handoff'] if _provision_hands_over | default(false) else [] }}"
        reports: "{{ _provision_hands_over | default(false) }}"
      run_once: true
      tags: always
