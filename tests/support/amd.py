"""Nodes with AMD's GPUs, and a machine with a stand-in amd-smi on which the product's own programs run."""

import json

from lab.simulated import amd_smi
from lab.simulated.faults import Planted
from lab.simulated.hardware import Cluster

from .builders import RDMA
from .machine import Machine

_AMD_SMI = """#!/bin/sh
cd {folder}
case "$*" in *--partition*) set -- partition;; esac
cat "$1.json"
[ ! -e "$1.fails" ]
"""


def amd_node(name, gpus=8, *, allocatable=None, resource="amd.com/gpu", labels=None, **spec):
    own = {"amd.com/gpu.device-id": "74a1", "amd.com/gpu.product-name": "AMD_Instinct_MI300X_OAM"}
    own |= {"feature.node.kubernetes.io/amd-gpu": "true", "amd.com/gpu.driver-version": "6.14.14"} | (labels or {})
    return {
        "kind": "Node",
        "metadata": {"name": name, "labels": {key: value for key, value in own.items() if value}},
        "spec": spec,
        "status": {
            "capacity": {resource: str(gpus), RDMA: "63"},
            "allocatable": {resource: str(gpus if allocatable is None else allocatable), RDMA: "63"},
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }


def amd_nodes(count, **more):
    return [amd_node(f"a{index}", **more) for index in range(count)]


def sound_answers(gpus=8):
    return amd_smi.answers(Planted(Cluster(1, 8, "mi300x"), ()), "gpu-0000", gpus)


class AmdMachine(Machine):
    """A sound board of MI300X. A test changes `said`, in which a string is printed as it is."""

    def __init__(self, folder, monkeypatch, capsys):
        super().__init__(folder, monkeypatch, capsys)
        self.said = sound_answers()
        self.hip("print(0, 'hipSuccess')")
        monkeypatch.setattr(self.inventory.amd, "DRI", folder / "dri")
        monkeypatch.setattr(self.inventory.amd, "_ROCM_TOOLS", folder)
        self.write("amd-smi", _AMD_SMI.format(folder=folder))
        (folder / "amd-smi").chmod(0o755)
        for gpu in range(8):
            files = {"vendor": "0x1002", "device": "0x74a1", "class": "0x120000", f"drm/renderD{128 + gpu}/dev": ""}
            files["unique_id"] = self.entry("static", gpu)["asic"]["asic_serial"][2:].lower()
            for name, text in files.items():
                self.write(f"sys/bus/pci/devices/{amd_smi.address(gpu)}/{name}", f"{text}\n")

    def hip(self, program):
        self.monkeypatch.setattr(self.inventory, "_START_HIP", program)

    def entries(self, command):
        said = self.said[command]
        return said if isinstance(said, list) else next(iter(said.values()))

    def entry(self, command, gpu=3):
        return self.entries(command)[gpu]

    def save(self):
        for command, said in self.said.items():
            self.write(f"{command}.json", said if isinstance(said, str) else json.dumps(said, indent=4))

    def assessed(self, gpus=8):
        self.save()
        return super().assessed(gpus)
