#!/bin/sh
# Sourced by start.sh. A pod installs the programs of $PROBE_TOOLS that its image lacks, and a host is never changed.

for tool in ${PROBE_TOOLS:-}; do
    command -v "$tool" >/dev/null && continue
    [ -n "${READINESS_START:-}" ] || give_up "there is no $tool in PATH. Install it, or put it in PATH with certify_setup."
    export DEBIAN_FRONTEND=noninteractive
    { bounded apt-get update -qq && bounded apt-get install -qq -y --no-install-recommends "$tool"; } ||
        give_up "the image has no $tool, and cannot install it. Set \`image\` to one that has it."
done
