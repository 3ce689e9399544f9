---
# The roles that talk to a service outside the cluster. See ../config.yml.
scenario:
  name: cloud
