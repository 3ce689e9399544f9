#!/bin/sh
# The entry point of every check's pod: start.sh COMMAND...
#
# Under MPI, pod 0 of the Indexed Job runs COMMAND, and all pods first accept logins, by which mpirun reaches them.
# Otherwise every pod runs it. A pod turns ready when $STATE/ready exists, and only then does the job's clock start.
set -u

STATE=/tmp/readiness
KEYS=/opt/readiness/keys
PORT=2222
DEADLINE=$(($(date +%s) + READINESS_START_SECONDS))

# The termination message tells the controller that the set-up failed, and not the hardware.
give_up() {
    echo "setup failed: $*" | tee /dev/termination-log >&2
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

install_sshd() {
    advice="Use an image that has /usr/sbin/sshd or python3, or let the pods reach a package mirror."
    command -v apt-get >/dev/null || give_up "the image has no sshd, and no apt-get to install it with. $advice"
    export DEBIAN_FRONTEND=noninteractive
    for attempt in 1 2 3; do
        echo "Installing openssh-server (attempt $attempt of 3)"
        {
            bounded dpkg --configure -a
            bounded apt-get -o Acquire::Retries=0 -o Acquire::http::Timeout=20 update
            bounded apt-get -o Acquire::http::Timeout=20 install -y --no-install-recommends openssh-server
        } >>"$STATE/apt.log" 2>&1 && return
        [ "$(seconds_left)" -gt 0 ] || break
    done
    tail -n 20 "$STATE/apt.log"
    said=$(grep -E '^[EW]: ' "$STATE/apt.log" | head -n 1 | cut -c 1-200)
    give_up "the image has no sshd, and installing openssh-server failed (${said:-apt-get timed out}). $advice"
}

start_sshd() {
    mkdir -p /run/sshd /root/.ssh
    # Copies, because ssh refuses a key that others can read.
    install -m 600 "$KEYS/client" /root/.ssh/readiness
    install -m 600 "$KEYS/host" "$STATE/host"
    echo "* $(cat "$KEYS/host.pub")" >"$STATE/known_hosts"
    # Ranks that start under sshd must see the same variables as those in pod 0, the image's included.
    env | grep -E '^[A-Za-z_][A-Za-z0-9_]*=' >/root/.ssh/environment
    cat >/root/.ssh/config <<END
Port $PORT
IdentityFile /root/.ssh/readiness
UserKnownHostsFile $STATE/known_hosts
StrictHostKeyChecking yes
CheckHostIP no
BatchMode yes
ConnectTimeout 10
LogLevel ERROR
END
    chmod 600 /root/.ssh/config
    cat >"$STATE/sshd_config" <<END
Port $PORT
HostKey $STATE/host
AuthorizedKeysFile $KEYS/client.pub
AuthenticationMethods publickey
PermitUserEnvironment yes
StrictModes no
END
    /usr/sbin/sshd -f "$STATE/sshd_config" -E "$STATE/sshd.log" ||
        give_up "sshd did not start: $(tail -n 1 "$STATE/sshd.log"). Check that the pods may run as root."
}

# The image has no sshd, so a small program stands in for both it and ssh.
start_remote_shell() {
    remote_shell="$(command -v python3) -I -S ${0%/*}/remote_shell.py"
    mkdir -p "$STATE/bin"
    printf '#!/bin/sh\nexec %s ssh %s %s "$@"\n' "$remote_shell" "$KEYS/client" "$PORT" >"$STATE/bin/ssh"
    chmod 755 "$STATE/bin/ssh"
    export PATH="$STATE/bin:$PATH"
    $remote_shell serve "$KEYS/client" "$PORT" >"$STATE/sshd.log" 2>&1 ||
        give_up "the pod cannot accept logins: $(tail -n 1 "$STATE/sshd.log"). Use an image that has /usr/sbin/sshd."
}

accept_logins() {
    if [ -x /usr/sbin/sshd ]; then
        start_sshd
    elif python3 -I -S -c 'import sys; sys.exit(sys.version_info < (3, 8))' 2>/dev/null; then
        start_remote_shell
    else
        install_sshd
        start_sshd
    fi
}

await_peers() {
    # A little longer than the others get, so that a pod that cannot install sshd says so first.
    DEADLINE=$((DEADLINE + 10))
    cut -d ' ' -f 1 "$STATE/hostfile" >"$STATE/waiting"
    while :; do
        # shellcheck disable=SC2016
        xargs -n 1 -P 32 sh -c 'ssh -n "$0" true || echo "$0"' <"$STATE/waiting" >"$STATE/next" 2>"$STATE/ssh.log"
        mv "$STATE/next" "$STATE/waiting"
        [ -s "$STATE/waiting" ] || return 0
        [ "$(seconds_left)" -gt 0 ] || give_up "no ssh login to $(head -n 4 "$STATE/waiting" | xargs)" \
            "($(tail -n 1 "$STATE/ssh.log" | tr -d '\r')). Check cluster DNS, the pod network," \
            "and that no NetworkPolicy blocks traffic between the pods."
        interruptible sleep 1
    done
}

# Passed on, because dcgmi must tell the host engine to stop; otherwise the diagnostic runs on without the pod.
trap 'kill "${!:-}" 2>/dev/null; wait; exit 143' TERM INT
mkdir -p "$STATE" || give_up "cannot write to /tmp. The pods need a writable root file system."
command -v "$1" >/dev/null || give_up "the image has no $1. Set \`image\` to one that has it."
# shellcheck disable=SC3045
ulimit -l unlimited 2>/dev/null || ulimit -l "$(ulimit -H -l)"

# shellcheck disable=SC1090
[ -z "${READINESS_PREPARE:-}" ] || . "${0%/*}/$READINESS_PREPARE"

if [ "$READINESS_START" != mpi ]; then
    :
elif [ "$READINESS_PODS" -eq 1 ]; then
    echo "localhost slots=$READINESS_SLOTS" >"$STATE/hostfile"
    # Open MPI wants a remote shell even when it has no use for one.
    command -v ssh >/dev/null || export OMPI_MCA_plm_rsh_agent=false
else
    seq 0 $((READINESS_PODS - 1)) | sed "s/.*/$READINESS_JOB-&.$READINESS_DOMAIN slots=$READINESS_SLOTS/" >"$STATE/hostfile"
    accept_logins
    if [ "$JOB_COMPLETION_INDEX" -ne 0 ]; then
        touch "$STATE/ready"
        while :; do interruptible sleep 3600; done
    fi
    await_peers
fi
# Where Trainer puts it, for commands that name it.
[ "$READINESS_START" != mpi ] || { mkdir -p /etc/mpi && cp "$STATE/hostfile" /etc/mpi; } 2>/dev/null
touch "$STATE/ready"
# NVIDIA's images choose their network plugin and CUDA's compatibility libraries in a hook that only bash reads.
# shellcheck disable=SC2016
[ -z "${BASH_ENV:-}" ] || ! command -v bash >/dev/null || set -- bash -c 'exec "$@"' bash "$@"
interruptible "$@"
