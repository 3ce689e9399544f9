---
galaxy_info:
  author: The readiness.gpu maintainers
  description: Certify idle GPU nodes again, and give way to tenants
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
