---
galaxy_info:
  author: The readiness.gpu maintainers
  description: Private. Install or remove the Helm release that another role has planned
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
