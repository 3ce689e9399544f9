---
- name: Keep swap off after a reboot
  when: node_join_disable_swap | bool and _node_join_host.has_swap_in_fstab
  block:
    - name: Copy /etc/fstab to /etc/fstab.orig, and keep an older copy beside it
      ansible.builtin.copy:
        src: /etc/fstab
        dest: /etc/fstab.orig
        remote_src: true
        mode: preserve
        backup: true

    - name: Comment out swap in /etc/fstab
      ansible.builtin.replace:
        path: /etc/fstab
        regexp: '^([ \t]*[^#\s]\S*[ \t]+\S+[ \t]+swap[ \t].*)$'
        replace: '# \1'
        encoding: latin-1  # This keeps every byte, whatever the file's encoding.
      diff: false  # Mount options can hold passwords.

- name: Turn swap off
  ansible.builtin.command: swapoff --all
  when: node_join_disable_swap | bool and _node_join_host.has_swap
  changed_when: true

- name: Load the kernel modules
  community.general.modprobe:
    name: "{{ item }}"
  loop: "{{ _node_join_host.missing_modules }}"

# The module's `persistent` would also comment out any options that the host has for them.
- name: Load them at boot
  ansible.builtin.copy:
    content: "# Written by readiness.gpu.node_join\n{{ node_join_kernel_modules | join('\n') }}\n"
    dest: /etc/modules-load.d/readiness-gpu.conf
    mode: "0644"
  when: node_join_kernel_modules | length > 0

- name: Apply the kernel settings, now and at boot
  ansible.posix.sysctl:
    name: "{{ item.key }}"
    value: "{{ item.value }}"
    sysctl_file: /etc/sysctl.d/99-readiness-gpu.conf
    sysctl_set: true
    reload: false
  loop: "{{ node_join_sysctls | dict2items }}"
