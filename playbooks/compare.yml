---
- name: Compare two reports
  hosts: "{{ lookup('readiness.gpu._hosts') }}"
  connection: local
  gather_facts: false
  pre_tasks:
    - name: Refuse --limit and misspelt variables
      readiness.gpu._guard:
        variables: [compare]
      run_once: true
  tasks:
    - name: Refuse a report that is not there
      ansible.builtin.fail:
        msg: "Set {{ item }} to the path of a report.json."
      when: lookup('vars', item, default='') | expanduser is not file
      loop: [compare_before, compare_after]

    - name: Compare them
      ansible.builtin.set_fact:
        compare_result: >-
          {{ lookup('file', compare_before | expanduser | realpath)
             | readiness.gpu.compare_reports(lookup('file', compare_after | expanduser | realpath),
                                             compare_tolerance | default(0.15, true)) }}

    - name: Show what changed
      readiness.gpu._show:
        text: "{{ compare_result.text }}"

    - name: Fail if the later run is worse
      ansible.builtin.fail:
        msg: "{{ compare_result.text.splitlines() | last }}"
      when: compare_result.regressed
