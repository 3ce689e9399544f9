"""Starts the stand-ins beside running labs."""

import json
import secrets
import shlex
import sys
from pathlib import Path

from lab import processes, tools
from lab.api import Json
from lab.hosts.images import SANDBOX_IMAGE
from lab.hosts.layout import HUB_ADDRESS
from lab.simulated.container import PRELOADED_IMAGE
from lab.standins import charts
from lab.standins.site import Site

PROGRAMS = {"vcluster": "vcluster", "gcloud": "gcloud", "nvcf-cli": "nvcf_cli"}


def _python(directory: Path, module: str) -> list[str]:
    variables = [f"PYTHONPATH={Path(__file__).resolve().parents[2]}", f"LAB_STANDINS={directory}"]
    return ["env", *variables, sys.executable, "-Pm", f"lab.standins.{module}"]


def _programs(directory: Path) -> None:
    """DIR/bin, for the front of PATH. Each program, the real Helm too, first notes its arguments in DIR/arguments."""
    (directory / "bin").mkdir()
    commands = {name: _python(directory, module) for name, module in PROGRAMS.items()} | {
        "helm": [str(tools.BIN / "helm")]
    }
    for name, argv in commands.items():
        file = directory / "bin" / name
        note = f"printf '%s\\n' \"{name} $*\" >>{shlex.quote(str(directory / 'arguments'))}"
        file.write_text(f'#!/bin/sh\n{note}\nexec {shlex.join(argv)} "$@"\n')
        file.chmod(0o755)
    (directory / "arguments").touch()


def up(directory: Path, *, gpu: Path, host: Path, tenant: Path, netns: str | None = None) -> Site:
    """The operators serve `gpu`; vcluster installs into `host` and hands out `tenant`. `netns` is their hub."""
    settings = {
        "gpu": str(gpu),
        "host": str(host),
        "tenant": str(tenant),
        "netns": netns,
        "address": HUB_ADDRESS if netns else "127.0.0.1",
        "image": SANDBOX_IMAGE if netns else PRELOADED_IMAGE,
        "ngc_key": f"nvapi-{secrets.token_hex(24)}",
        "password": f"{secrets.token_hex(12)} '$(x)",
    }
    site = Site.create(directory, settings)
    _programs(directory)
    for module in ("servers", "operators"):
        processes.start(directory, module, _python(directory, module), netns)
    processes.wait_for(directory, "the stand-ins' servers", lambda: "platform" in site.read())
    # The host cluster is always a simulated one.
    images = dict.fromkeys(("vcluster", "vcluster-platform"), PRELOADED_IMAGE)
    facts = {"@PLATFORM@": site.read()["platform"], "@AUTHORITY@": json.dumps((tenant / "pki/ca.crt").read_text())}
    charts.build(directory / "repository", lambda name: images.get(name, site.settings["image"]), facts)
    return site


def variables(site: Site) -> Json:
    """What points the roles at the stand-ins, as a site would point them at its mirrors."""
    repository = site.read()["repository"]
    roles = (
        "vcluster",
        "prometheus_crds",
        "gpu_operator",
        "gpu_operator_fake",
        "network_operator",
        "dra_driver",
        "trainer",
    )
    return {f"{role}_repository": repository for role in roles} | {
        "gpu_operator_test_image": site.settings["image"],
        # The host tier runs Debian 12 and containerd 1.6, neither of which the real operator supports.
        "gpu_operator_allow_unsupported": bool(site.settings["netns"]),
        "gpu_operator_test_command": ["echo", "Test PASSED"],
        "nvca_chart": f"{repository}/ngc/nvca-operator-1.15.4.tgz",
        "nvca_chart_password": "{{ lookup('env', 'NGC_KEY') }}",
        # The hosts share this machine's kernel and have no package source.
        "node_join_disable_swap": False,
        "node_join_kernel_modules": [],
        "node_join_sysctls": {"net.ipv4.ip_forward": 1, "net.ipv4.conf.all.rp_filter": 2},
        "node_join_packages": ["iptables"],
    }


def down(directory: Path) -> None:
    processes.stop_all(directory)
