---
# The GPU stack, on uncertified nodes. See ../config.yml.
scenario:
  name: stack
