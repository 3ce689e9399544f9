---
- name: Judge the logs and write the reports
  readiness.gpu.analysis:
    logs: "{{ analyze_logs | default('') }}"
    output_dir: "{{ certify_output_dir }}"
    name: "{{ certify_name }}"
    expect: "{{ certify_expect }}"
    tolerance: "{{ certify_tolerance }}"
    catalog_dir: "{{ certify_catalog_dir }}"
  register: certify_result

- name: Say that logs earn no certificate
  ansible.builtin.debug:
    msg: Nothing is signed, because logs do not prove which machines ran them. Run certify for a certificate.
  when: certify_signing_key | length > 0

- name: Fail unless the logs show a sound cluster
  ansible.builtin.fail:
    msg: "{{ certify_result.result }}: {{ certify_result.reason }}"
  when: certify_result.result != 'PASSED'
