---
namespace: readiness
name: gpu
version: 0.1.0
readme: README.md
authors:
  - The readiness.gpu maintainers
description: Provision and certify GPU Kubernetes clusters under load
license:
  - GPL-3.0-or-later
tags: [infrastructure, kubernetes, gpu, nvidia, nccl]
dependencies:
  ansible.posix: ">=2.0.0"
  community.general: ">=10.0.0"
  kubernetes.core: ">=6.6.0"
repository: ""
build_ignore:
  - ".*"
  - collections
  - dist
  - extensions
  - readiness-report
  - tests
  - context
  - ansible.cfg
  - Makefile
  - pyproject.toml
  - requirements-dev.txt
