---
formatVersion: 1

# Under Slurm and on plain hosts, these take the place of the entries' defaults.
defaults:
  dcgmHost: localhost

# A host that has this file has stand-ins for GPUs, and every result from it is stamped as simulated.
simulatedSign: /etc/readiness.gpu/simulated
