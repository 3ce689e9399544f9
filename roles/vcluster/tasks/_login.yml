---
- name: Find the Platform
  readiness.gpu._find:
    what: platform_address
    with:
      namespace: "{{ _vcluster_plan.platform_namespace }}"
      stated: "{{ vcluster_platform_url }}"
      can_log_in: "{{ _vcluster_plan.can_log_in }}"
  register: _vcluster_platform

- name: Exchange the admin's password for an access key
  when: not vcluster_platform_access_key
  block:
    - name: Log in as admin, as soon as the Platform answers
      ansible.builtin.uri:
        url: "{{ _vcluster_platform.address }}/auth/password/login"
        method: POST
        body_format: json
        body: {username: admin, password: "{{ vcluster_platform_password | string }}"}
        return_content: true
        validate_certs: "{{ _vcluster_plan.platform_validate_certs }}"
      register: _vcluster_login
      until: >-
        'accessKey' in _vcluster_login.content | default('')
        or _vcluster_login.msg is search('HTTP Error 40[13]|CERTIFICATE_VERIFY')
      retries: "{{ (_vcluster_plan.timeout / 5) | int }}"
      delay: 5
      no_log: true
      failed_when: false
      ignore_errors: true

    - name: Say why the login failed, which no_log hides
      ansible.builtin.fail:
        msg: >-
          Cannot log in to {{ _vcluster_platform.address }} as admin: {{ _vcluster_login.msg }}. Check
          vcluster_platform_password, vcluster_platform_url and vcluster_platform_validate_certs.
      when: "'accessKey' not in _vcluster_login.content | default('')"

- name: Give the access key to the vcluster program, in a private file
  ansible.builtin.copy:
    dest: "{{ _vcluster_plan.config }}"
    content: "{{ {'telemetryDisabled': true, 'platform': _vcluster_session} | to_json }}"
    mode: "0600"
  vars:
    _vcluster_session:
      host: "{{ _vcluster_platform.address }}"
      accesskey: "{{ vcluster_platform_access_key or (_vcluster_login.content | from_json).accessKey }}"
      insecure: "{{ not _vcluster_plan.platform_validate_certs }}"
  no_log: true
  changed_when: false
