---
formatVersion: 1

# The errors of AMD's kernel driver, after drivers/gpu/drm/amd in Linux 6.12. They have no codes, so the first row whose
# `text` is found in the line counts. The other fields are those of xids.yml, whose `recent` holds here too.
messages:
  - text: 'device lost from bus'
    severity: hardware
    action: reboot
    meaning: it has fallen off the bus
    check: its PCIe link, its power and its seating
  - text: 'RAS records:\d+ exceed threshold|Saved bad pages \d+ reaches threshold'
    severity: hardware
    action: replace
    meaning: it has more bad pages of memory than the driver allows
  - text: 'Fatal error during GPU init'
    severity: hardware
    action: reboot
    meaning: the driver could not start it
    check: the driver's earlier lines and the GPU's firmware
  - text: 'ERREVENT_ATHUB_INTERRUPT\) detected|\b[1-9]\d* (new )?uncorrectable hardware errors'
    severity: hardware
    action: reboot
    meaning: an uncorrectable hardware error
    check: its ECC counters and `amd-smi ras --cper`
  - text: '\b[1-9]\d* (new )?deferred hardware errors|Poison is created|poison is consumed|RAS poison consumption'
    severity: hardware
    action: reboot
    meaning: its memory lost data
    check: its ECC counters and bad pages
  - text: 'GPU reset\(\d+\) failed|ASIC reset failed|GPU Recovery Failed'
    severity: hardware
    action: reboot
    meaning: a reset failed
    check: the driver's earlier lines
  - text: 'Critical Temperature Fault|over temperature range'
    severity: hardware
    action: replace
    meaning: it overheated
    check: its cooling

  - {text: 'RAS records:\d+ exceeds 90%', severity: warning, meaning: it is near its limit of bad pages}
  - {text: 'thermal throttling', severity: warning, meaning: it slowed down for heat}
  - {text: '\b[1-9]\d* (new )?correctable hardware errors', severity: warning, meaning: corrected hardware errors}
  # These records accompany corrected errors too. An uncorrectable one has a line of its own.
  - {text: '\[Hardware Error\]', severity: warning, meaning: a machine check record}
  # An application's hang or an administrator can cause a reset.
  - {text: 'GPU reset begin', severity: warning, meaning: a reset}
  - {text: 'page fault \(|PROTECTION_FAULT', severity: application, meaning: a page fault}
  - {text: 'ring \S+ timeout|Queue preemption failed', severity: application, meaning: a queue that hung}

  # Any other line of this gravity leaves the node untested.
  - {text: '(?i)(?<!non-)\bfatal\b|unrecoverable|PCI error: detected', meaning: an error that the catalog does not list}
