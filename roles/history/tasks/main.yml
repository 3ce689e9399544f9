---
- name: Import the reports, and write the history
  readiness.gpu.history:
    history_dir: "{{ certify_history_dir | default('') }}"
    output_dir: "{{ certify_output_dir | default('') }}"
    reports: "{{ history_import }}"
    simulated: "{{ history_simulated }}"
  register: history_result
