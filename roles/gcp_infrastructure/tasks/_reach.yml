---
- name: Stop if a VM is lost
  ansible.builtin.fail:
    msg: "{{ _gcp_infrastructure_lost | join(', ') }} stopped just after starting, as Spot VMs may. Run this again."
  vars:
    _gcp_infrastructure_lost: "{{ _gcp_infrastructure_found.missing_vms + _gcp_infrastructure_found.stopped_vms }}"
  when: gcp_infrastructure_state == 'present' and _gcp_infrastructure_lost != [] and not ansible_check_mode

- name: Reach the control cluster
  environment:
    KUBECONFIG: "{{ _gcp_infrastructure_plan.kubeconfig }}"
  when: _gcp_infrastructure_found.cluster_status != ''
  block:
    - name: Make a folder for its kubeconfig
      ansible.builtin.file:
        path: "{{ _gcp_infrastructure_plan.kubeconfig | dirname }}"
        state: directory
        mode: "0700"
      when: _gcp_infrastructure_plan.kubeconfig | dirname is not exists

    - name: Write its kubeconfig
      ansible.builtin.command: >-
        gcloud container clusters get-credentials {{ gcp_infrastructure_cluster }} {{ _gcp_infrastructure_zonal }}
      when: not _gcp_infrastructure_found.has_kubeconfig
      register: _gcp_infrastructure_credentials
      changed_when: true

    - name: Wait until it has a Ready node
      readiness.gpu._wait:
        for: control_cluster
        seconds: "{{ _gcp_infrastructure_plan.timeout }}"
      when: gcp_infrastructure_state == 'present'

# gcloud makes the key, registers it with OS Login and records the host's key. The VM says who we are there.
- name: Wait for SSH through IAP
  ansible.builtin.command: >-
    gcloud compute ssh {{ item }} --tunnel-through-iap --ssh-key-file={{ _gcp_infrastructure_plan.ssh_key | quote }}
    --command='id -un' {{ _gcp_infrastructure_zonal }}
  loop: "{{ _gcp_infrastructure_found.ssh_arguments | list }}"
  register: _gcp_infrastructure_logins
  retries: "{{ 0 if ansible_check_mode else (_gcp_infrastructure_plan.timeout / 5) | int }}"
  delay: 5
  check_mode: false
  changed_when: false
  ignore_errors: "{{ ansible_check_mode }}"

- name: Tell the roles after this one what there is
  ansible.builtin.set_fact:
    gcp_infrastructure_result:
      kubeconfig: "{{ _gcp_infrastructure_plan.kubeconfig }}"
      reachable: "{{ _gcp_infrastructure_found.has_kubeconfig or _gcp_infrastructure_credentials is not skipped }}"
      subnets: "{{ _gcp_infrastructure_found.subnets }}"
      secondary_ranges: "{{ _gcp_infrastructure_found.secondary_ranges }}"

- name: Add the VMs to the inventory
  ansible.builtin.add_host:
    name: "{{ item.item }}"
    groups: "{{ gcp_infrastructure_group }}"
    ansible_user: "{{ item.stdout.split()[-1] }}"
    ansible_ssh_private_key_file: "{{ _gcp_infrastructure_plan.ssh_key }}"
    ansible_ssh_common_args: "{{ _gcp_infrastructure_found.ssh_arguments[item.item] }}"
  loop: "{{ _gcp_infrastructure_logins.results | reject('failed') }}"
  loop_control:
    label: "{{ item.item }}"
  changed_when: false
