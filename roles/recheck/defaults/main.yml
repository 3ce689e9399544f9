---
# An empty value is unset. meta/argument_specs.yml says what each one means.
recheck_max_share: 0.1
recheck_min_age: ""
recheck_max_quarantine_share: 0.25
recheck_allow_simulated: false
