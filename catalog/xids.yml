---
formatVersion: 1

# An older Xid is listed, and the GPU is judged by its state and its load.
recent: 24h

# After NVIDIA's Xid catalogue, as leptonai/gpud and awslabs/awsome-distributed-training carry it. Only `hardware`
# fails a node. The first row that fits counts, and `text` must be found in the line. Other codes are `unknown`, and
# leave the node untested. `check` is what a finding says to look at first.
xids:
  - {codes: [13], severity: application, meaning: graphics engine exception}
  - {codes: [31], severity: application, meaning: memory page fault}
  - {codes: [43], severity: application, meaning: a channel was stopped}
  - {codes: [45], severity: application, meaning: clean-up after an earlier error or a killed process}
  - {codes: [8, 11, 25, 32, 69], severity: application, meaning: a channel was given work that it could not do}
  - {codes: [37, 38, 44, 66, 67, 93, 106, 107, 108, 137, 141], severity: warning, meaning: an event that needs no action}
  - {codes: [63], severity: warning, meaning: a row of memory was remapped}
  - {codes: [92], severity: warning, meaning: many single-bit memory errors}
  - {codes: [94], severity: warning, meaning: contained memory error}
  - {codes: [121], severity: warning, meaning: corrected error on the link to the CPU}
  - {codes: [48], severity: hardware, action: reset, meaning: double-bit memory error,
     check: &memory its row remaps and ECC counters}
  - {codes: [64], severity: hardware, action: reset, meaning: a row of memory could not be remapped, check: *memory}
  - {codes: [95], severity: hardware, action: reset, meaning: uncontained memory error, check: *memory}
  - {codes: [140], severity: hardware, action: reset, meaning: unrecovered memory error, check: *memory}
  - {codes: [171, 172], severity: hardware, action: reset, meaning: uncorrectable memory error, check: *memory}
  - {codes: [156], severity: hardware, action: reset, meaning: a part of the GPU was retired}
  - {codes: [46, 158, 167], severity: hardware, action: reset, meaning: the GPU timed out}
  - {codes: [110], severity: hardware, action: reset, meaning: a security fault}
  - {codes: [62], severity: hardware, action: reset, meaning: a microcontroller halted}
  - {codes: [109], severity: hardware, action: reset, meaning: a context switch timed out}
  - {codes: [119, 120], severity: hardware, action: reset, meaning: the GPU system processor failed,
     check: the driver's version against its known issues}
  - {codes: [143], severity: hardware, action: reset, meaning: the GPU failed to initialise}
  - {codes: &nvlink [74, 136, 144, 145, 146, 147, 148, 149, 150, 155], text: '(?i)non-?fatal', severity: warning,
     meaning: NVLink error that was not fatal}
  - {codes: *nvlink, severity: hardware, action: reset, meaning: NVLink error,
     check: its NVLinks' error counters and the fabric manager's log}
  - {codes: [79], severity: hardware, action: reboot, meaning: the GPU has fallen off the bus,
     check: 'its seating, its power and the host''s log of PCIe errors'}
  - {codes: [54], severity: hardware, action: replace, meaning: auxiliary power is not connected, check: its power cables}
  - {codes: [154], text: 'to 0x\w+ \(None\)', severity: warning, meaning: the GPU no longer needs recovery}
  - {codes: [154], text: '(?i)to 0x\w+ \([^)]*reboot', severity: hardware, action: reboot,
     meaning: the driver asks for a reboot}
  - {codes: [154], severity: hardware, action: reset, meaning: the driver asks for a reset}

sxids:
  - {text: '(?i)non-?fatal|^Severity 0', severity: warning, meaning: NVSwitch error that was not fatal}
  - {text: '(?i)fatal|^Severity [1-9]', severity: hardware, action: reboot, meaning: fatal NVSwitch error,
     check: the fabric manager's log}
