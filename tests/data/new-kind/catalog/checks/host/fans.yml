---
formatVersion: 1
description: The speed of each node's fans
output: fans
leastRpm: 3000
command: [sh, -c, '[ "$READINESS_NODE" = "$0" ] && echo rpm 0 || echo rpm 9000', "{{ settings.stuck }}"]
defaults:
  image: registry.example/fans:1
  settings: {stuck: none}
