---
# For ansible-builder. AWX takes the collection itself from the project's checkout.
version: 3
images:
  base_image:
    name: quay.io/centos/centos:stream9
dependencies:
  python_interpreter: {package_system: python3.12, python_path: /usr/bin/python3.12}
  ansible_core: {package_pip: ansible-core>=2.19}
  ansible_runner: {package_pip: ansible-runner}
  python: requirements.txt
  galaxy:
    collections:
      - {name: ansible.posix, version: ">=2.0.0"}
      - {name: community.general, version: ">=10.0.0"}
      - {name: kubernetes.core, version: ">=6.6.0"}
  system:
    - openssh-clients [platform:rpm]
    - git-core [platform:rpm]
    - tar [platform:rpm]
additional_build_steps:
  append_final:
    # Only provisioning needs these two.
    - ARG HELM=v4.2.0
    - ARG VCLUSTER=v0.36.1
    - ARG ARCH=amd64
    - >-
      RUN curl -fsSL https://get.helm.sh/helm-$HELM-linux-$ARCH.tar.gz
      | tar -xz -C /usr/local/bin --strip-components=1 linux-$ARCH/helm
    - >-
      RUN curl -fsSLo /usr/local/bin/vcluster
      https://github.com/loft-sh/vcluster/releases/download/$VCLUSTER/vcluster-linux-$ARCH
      && chmod +x /usr/local/bin/vcluster
