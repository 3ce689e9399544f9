---
- name: Note that containerd's settings will be its package's
  ansible.builtin.copy:
    content: ""
    dest: /etc/readiness-gpu-new-containerd
    mode: "0644"
  become: true
  when: _node_join_plan.method == 'kubeadm' and 'containerd' in _node_join_host.missing

- name: Install missing packages
  ansible.builtin.package:
    name: "{{ _node_join_packages }}"
    update_cache: true
  become: true
  vars:
    _node_join_packages: "{{ node_join_packages | union(_node_join_todo.packages) | select('in', _node_join_host.missing) }}"
  when: _node_join_packages | length > 0

- name: Install what kubeadm needs
  become: true
  when: _node_join_plan.method == 'kubeadm'
  block:
    - name: Download kubeadm and the kubelet
      ansible.builtin.get_url:
        url: "{{ _node_join_url }}"
        checksum: sha256:{{ _node_join_url }}.sha256
        dest: /usr/local/bin/{{ item }}
        mode: "0755"
      vars:
        _node_join_url: >-
          {{ node_join_binaries_url }}/{{ _node_join_plan.version }}/bin/linux/{{ _node_join_host.architecture }}/{{
          item }}
      loop: [kubeadm, kubelet]
      when: item in _node_join_host.missing

    - name: Add the kubelet's service
      ansible.builtin.copy:
        src: kubelet.service
        dest: /etc/systemd/system/kubelet.service
        mode: "0644"
      when: not _node_join_host.has_kubelet_unit

    - name: Install the CNI plugins
      ansible.builtin.import_tasks: _cni.yml
      when: not _node_join_host.has_cni_plugins

- name: Set up the kernel and containerd
  readiness.gpu._node:
    step: prepare
    given:
      method: "{{ _node_join_plan.method }}"
      disable_swap: "{{ node_join_disable_swap | bool }}"
      kernel_modules: "{{ node_join_kernel_modules }}"
      sysctls: "{{ node_join_sysctls }}"
      systemd_cgroups: "{{ _node_join_plan.systemd_cgroups }}"
  become: true
