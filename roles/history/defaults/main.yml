---
# An empty value is unset. meta/argument_specs.yml says what each one means.
history_import: []
history_simulated: ""
