# shellcheck shell=sh
# Read by start.sh before a training check: puts Megatron-LM in place, and moves there.
# Each pod has a copy of its own, so no two race for one.

SOURCE=$STATE/megatron-lm
# Before 0.16, the model's parameters could be copied before they were initialised.
TAG=core_v0.16.1

# Its output goes to a file, and only its last line into the message.
prepare() {
    "$@" >"$STATE/prepare.log" 2>&1 && return
    tail -n 20 "$STATE/prepare.log"
    said=$(tail -n 1 "$STATE/prepare.log" | cut -c 1-200)
    return 1
}

if [ -z "${READINESS_SOURCE_REPO:-}" ] && [ -f /opt/megatron-lm/pretrain_gpt.py ]; then
    SOURCE=/opt/megatron-lm
else
    export GIT_TERMINAL_PROMPT=0
    prepare bounded git clone --quiet --depth 1 --branch "$TAG" -- \
        "${READINESS_SOURCE_REPO:-https://github.com/NVIDIA/Megatron-LM.git}" "$SOURCE" ||
        give_up "Megatron-LM $TAG could not be cloned (${said:-git timed out})." \
            "Set sourceRepo to a mirror, or use an image that has it in /opt/megatron-lm."
fi
cd "$SOURCE" || give_up "cannot enter $SOURCE."

# Megatron builds its dataset helpers on rank 0 alone, and every node needs them.
if ! ls megatron/core/datasets/helpers_cpp*.so >/dev/null 2>&1; then
    prepare bounded python3 -m pip install --no-deps --no-build-isolation --no-index --editable . ||
        give_up "Megatron-LM's dataset helpers could not be built (${said:-pip timed out})." \
            "Use an image that has a C++ compiler and pybind11."
fi
export PYTHONPATH="$SOURCE${PYTHONPATH:+:$PYTHONPATH}"
