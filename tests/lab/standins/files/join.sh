#!/bin/sh
# Stands in for a vCluster's join script: its documented flags and behaviour, around the host's own kubeadm.
set -eu
name=$(hostname) reset=yes force=no only_reset=no
while [ $# -gt 0 ]; do
    case $1 in
    --node-name) name=$2 && shift ;;
    --skip-reset) reset=no ;;
    --force-join) force=yes ;;
    --reset-only) only_reset=yes ;;
    --kubernetes-version | --repository-url | --binaries-dir | --cni-binaries-dir | --bundle-path | --skip-join)
        echo "lab: $1 is not simulated" >&2 && exit 1 ;;
    *) echo "Unknown option: $1" >&2 && exit 1 ;;
    esac
    shift
done

if [ $only_reset = no ] && [ $force = no ] && systemctl is-active --quiet kubelet; then
    echo "kubelet is already running; use --force-join" >&2 && exit 1
fi
if [ $reset = yes ]; then kubeadm reset --force; fi
if [ $only_reset = yes ]; then exit 0; fi

# The real one is closed, and may rewrite containerd's configuration. This host's is kept, less anything of NVIDIA's.
sed -i '/nvidia/d' /etc/containerd/config.toml

config=$(mktemp)
trap 'rm -f "$config"' EXIT
sed "s/@NAME@/$name/" >"$config" <<'JOIN'
@CONFIGURATION@
JOIN
kubeadm join --config "$config"
