---
- name: Note that containerd's settings will be its package's
  ansible.builtin.copy:
    content: ""
    dest: /etc/readiness-gpu-new-containerd
    mode: "0644"
  when: _node_join_plan.method == 'kubeadm' and 'containerd' in _node_join_host.missing

- name: Install missing packages
  ansible.builtin.package:
    name: "{{ _node_join_packages }}"
    update_cache: true
  vars:
    _node_join_packages: "{{ node_join_packages | union(_node_join_todo.packages) | select('in', _node_join_host.missing) }}"
  when: _node_join_packages | length > 0

- name: Install what kubeadm needs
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

- name: Set up the kernel
  ansible.builtin.import_tasks: _kernel.yml

- name: Configure containerd
  ansible.builtin.include_tasks: _containerd.yml
  when: _node_join_todo.write_containerd_config

# A dry run has installed neither unit.
- name: Enable containerd and the kubelet, which kubeadm starts
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: true
    state: "{{ 'started' if item == 'containerd' else omit }}"
    daemon_reload: true
  loop: [containerd, kubelet]
  when: _node_join_plan.method == 'kubeadm' and not ansible_check_mode
