---
galaxy_info:
  author: The readiness.gpu maintainers
  description: Write the history of a GPU fleet
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
