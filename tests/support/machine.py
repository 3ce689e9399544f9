"""A sysfs, a kernel log and an nvidia-smi made for the test, on which the inventory's own program runs."""

import importlib

from ansible_collections.readiness.gpu.plugins.module_utils.checks.shared.symptoms import Probed
from ansible_collections.readiness.gpu.plugins.module_utils.logs.probes import ProbeScan

from .probes import STANDARDS, assess

LINKS = "".join(f"\t Link {n}: 26.562 GB/s\n" for n in range(18))


class Machine:
    def __init__(self, folder, monkeypatch, capsys):
        self.folder, self.monkeypatch, self.capsys = folder, monkeypatch, capsys
        self.inventory, self.rails = map(importlib.import_module, ("inventory", "rails"))
        monkeypatch.setattr(self.rails.machine, "SYS", folder / "sys")
        monkeypatch.setattr(self.rails, "VERBS", folder / "dev")
        monkeypatch.setattr(self.inventory, "_START_CUDA", "print(0, 'CUDA_SUCCESS')")
        monkeypatch.setenv("PATH", f"{folder}:/usr/bin:/bin")
        self.logs("")

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)

    def link(self, path, target):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).symlink_to(self.folder / target)

    def logs(self, text):
        self.monkeypatch.setattr(self.inventory, "kernel_log", lambda: text)

    def answers(self, code=0, **texts):
        """nvidia-smi's answers to `-q -x`, `nvlink` and `--query-gpu`."""
        for name in ("q", "nvlink", "query"):
            self.write(name, texts.get(name, ""))
        choice = "case $1 in -q) cat q;; nvlink) cat nvlink;; *) cat query;; esac"
        self.write("nvidia-smi", f"#!/bin/sh\ncd {self.folder}\n{choice}\nexit {code}\n")
        (self.folder / "nvidia-smi").chmod(0o755)

    def gpu(self, address, switch):
        self.write(f"sys/devices/{switch}/{address}/vendor", "0x10de\n")
        self.write(f"sys/devices/{switch}/{address}/class", "0x030200\n")
        self.link(f"sys/bus/pci/devices/{address}", f"sys/devices/{switch}/{address}")

    def nic(self, name, switch, rate="400 Gb/sec (4X NDR)", state="4: ACTIVE", given=True):
        files = {"state": state, "rate": rate, "link_layer": "InfiniBand", "counters/link_downed": "2"}
        for file, text in files.items():
            self.write(f"sys/class/infiniband/{name}/ports/1/{file}", text + "\n")
        self.write(f"sys/devices/{switch}/{name}/infiniband_verbs/uverbs-{name}", "")
        self.link(f"sys/class/infiniband/{name}/device", f"sys/devices/{switch}/{name}")
        if given:
            self.write(f"dev/uverbs-{name}", "")

    def assessed(self, gpus=1):
        self.inventory.main()
        scan = ProbeScan()
        for line in self.capsys.readouterr().out.splitlines():
            scan.feed(line)
        return assess("inventory", Probed(scan, ["a"], gpus, STANDARDS), None)


def listing(*names, model="NVIDIA H100 80GB HBM3", more=""):
    """nvidia-smi's XML. Each name is a GPU's bus, and the end of its UUID."""
    gpus = [
        f"<gpu><product_name>{model}</product_name><uuid>GPU-{name}</uuid>"
        f"<pci><pci_bus_id>00000000:{name}:00.0</pci_bus_id></pci>{more}</gpu>"
        for name in names
    ]
    return f"<nvidia_smi_log><driver_version>580</driver_version>{''.join(gpus)}</nvidia_smi_log>"


def all_links_up(*names):
    return "".join(f"GPU {number}: Card (UUID: GPU-{name})\n{LINKS}" for number, name in enumerate(names))
