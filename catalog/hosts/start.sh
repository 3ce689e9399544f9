#!/bin/sh
# Sets a task up on a host, or in a container there, and runs it: start.sh FOLDER COMMAND...
#
# FOLDER/variables.sh holds the job's variables. Lines that begin with $READINESS_MARK tell runner.py how far the
# set-up has got, and only `ready` starts the job's clock. Nothing here touches the user's ssh files.

# shellcheck disable=SC1091
. "$1/variables.sh"

# `module` and `source` need bash, and so does the hook by which NVIDIA's images choose their libraries.
if [ -n "$READINESS_SETUP${BASH_ENV:-}" ] && [ -z "${BASH_VERSION:-}" ] && command -v bash >/dev/null; then
    exec bash "$0" "$@"
fi

FOLDER=$1
shift
HERE=${0%/*}
DEADLINE=$(($(date +%s) + READINESS_START_SECONDS))
export READINESS_NODE="${READINESS_NODE:-$SLURMD_NODENAME}"

report() {
    echo "$READINESS_MARK $*"
}

give_up() {
    report refused "$READINESS_NODE" "$*"
    [ -z "${SLURM_JOB_ID:-}" ] || sleep 2 # Slurm ends the other nodes' tasks with this one, before they could report
    exit 78
}

seconds_left() {
    echo $((DEADLINE - $(date +%s)))
}

# In the background, because a shell runs its traps only between foreground commands.
interruptible() {
    "$@" &
    wait $!
}

bounded() {
    left=$(seconds_left)
    [ "$left" -gt 0 ] && interruptible timeout -s KILL "$((left < 180 ? left : 180))" "$@"
}

# The catalog has the paths of NVIDIA's images. A host may have the program anywhere in PATH, and without `_mpi`.
find_program() {
    name=${1##*/}
    for found in "$1" "$name" "${name%_mpi}"; do
        command -v "$found" >/dev/null && return
    done
    give_up "there is no $name in PATH. Install it, or put it in PATH with certify_setup."
}

await_peers() {
    cp "$FOLDER/peers" "$STATE/waiting"
    while :; do
        # shellcheck disable=SC2016
        xargs -n 2 -P 32 sh -c '$OMPI_MCA_plm_rsh_agent "$1" true || echo "$0 $1"' <"$STATE/waiting" >"$STATE/next" 2>"$STATE/errors"
        mv "$STATE/next" "$STATE/waiting"
        [ -s "$STATE/waiting" ] || return 0
        [ "$(seconds_left)" -gt 0 ] || break
        interruptible sleep 0.5
    done
    while read -r node address; do
        report refused "$node" "$READINESS_NODE cannot reach it at $address, port $READINESS_PORT." \
            "Open the firewall between the hosts, or give another address in its variable readiness_address."
    done <"$STATE/waiting"
    exit 78
}

trap 'kill "${!:-}" 2>/dev/null; wait; exit 143' TERM INT
# It goes with the job's folder, also if this task is killed.
STATE=$(mktemp -d "$FOLDER/tmp.XXXXXX") || give_up "it cannot write to $FOLDER."
# Caches and installed packages would otherwise stay in the user's home.
export XDG_CACHE_HOME="$STATE" CUDA_CACHE_PATH="$STATE" TRITON_CACHE_DIR="$STATE" PIP_PREFIX="$STATE/pip"
export PYTHONDONTWRITEBYTECODE=1
cd "$STATE" || give_up "it cannot enter $STATE."
# shellcheck disable=SC3045
ulimit -l unlimited 2>/dev/null || ulimit -l "$(ulimit -H -l)"
eval "$READINESS_SETUP" || give_up "certify_setup failed. See its log."
unset READINESS_SETUP

find_program "$1"
shift
set -- "$found" "$@"
if [ -n "$READINESS_MPIRUN" ]; then
    find_program "$READINESS_MPIRUN"
    eval "set -- \"\$found\" $READINESS_MPIRUN_FLAGS \"\$@\""
fi
# shellcheck disable=SC1090
[ -z "$READINESS_PREPARE" ] || . "$HERE/../scripts/$READINESS_PREPARE"

if [ -n "${PET_NNODES:-}" ]; then
    export PET_NODE_RANK="$READINESS_INDEX"
    PET_MASTER_ADDR=${PET_MASTER_ADDR:-$(awk -v node="$READINESS_FIRST_NODE" '$1 == node { print $2 }' "$FOLDER/peers")}
    export PET_MASTER_ADDR
fi

# Without Slurm, mpirun starts its daemons through a small program that takes only this job's key.
if [ -n "$READINESS_MPIRUN" ]; then
    remote_shell="$READINESS_PYTHON -I -S $HERE/../scripts/remote_shell.py"
    export OMPI_MCA_plm_rsh_agent="$remote_shell ssh $FOLDER/key $READINESS_PORT" OMPI_MCA_plm_rsh_no_tree_spawn=1
    export PRTE_MCA_plm_ssh_agent="$OMPI_MCA_plm_rsh_agent" PRTE_MCA_plm_ssh_no_tree_spawn=1
    if [ "$READINESS_INDEX" -ne 0 ]; then
        $remote_shell serve "$FOLDER/key" "$READINESS_PORT" 2>"$STATE/errors" ||
            give_up "it cannot listen on port $READINESS_PORT: $(tail -n 1 "$STATE/errors")"
        report checked "$READINESS_NODE" "$(uname -n)"
        report ready "$READINESS_NODE" yes
        while :; do interruptible sleep 3600; done
    fi
fi
report checked "$READINESS_NODE" "$(uname -n)"
[ -z "$READINESS_MPIRUN" ] || [ ! -s "$FOLDER/peers" ] || await_peers
report ready "$READINESS_NODE" yes
interruptible "$@"
