#!/usr/bin/python3 -IS
"""A stand-in for nvidia-smi, which shows an idle, healthy A100 for each /dev/nvidiaN."""

import argparse
import re
import socket
import sys
import time
import uuid
from pathlib import Path
from typing import NoReturn
from xml.etree import ElementTree

DRIVER = "580.95.05"
BUSES = (0x07, 0x0F, 0x47, 0x4E, 0x87, 0x90, 0xB7, 0xBD)
NVLINKS = 12
REASONS = ("sw_power_cap", "hw_slowdown", "hw_thermal_slowdown", "hw_power_brake_slowdown", "sw_thermal_slowdown")
# Each field's value, and its place in the XML if it has one there.
FIELDS = {
    "name": ("NVIDIA A100-SXM4-40GB", "product_name"),
    "serial": ("{serial}", "serial"),
    "uuid": ("{uuid}", "uuid"),
    "index": ("{index}", "minor_number"),
    "count": ("{count}", ""),
    "timestamp": ("{now}", ""),
    "driver_version": (DRIVER, ""),
    "compute_cap": ("8.0", ""),
    "vbios_version": ("92.00.45.00.03", "vbios_version"),
    "persistence_mode": ("Enabled", "persistence_mode"),
    "compute_mode": ("Default", "compute_mode"),
    "pstate": ("P0", "performance_state"),
    "gpu_recovery_action": ("None", "gpu_recovery_action"),
    "fan.speed": ("[N/A]", "fan_speed"),
    "mig.mode.current": ("Disabled", "mig_mode/current_mig"),
    "mig.mode.pending": ("Disabled", "mig_mode/pending_mig"),
    "pci.bus_id": ("{address}", "pci/pci_bus_id"),
    "pci.device_id": ("0x20B010DE", ""),
    "pcie.link.gen.current": ("4", "pci/pci_gpu_link_info/pcie_gen/current_link_gen"),
    "pcie.link.gen.max": ("4", "pci/pci_gpu_link_info/pcie_gen/max_link_gen"),
    "pcie.link.width.current": ("16", ""),
    "pcie.link.width.max": ("16", ""),
    "memory.total": ("40960 MiB", "fb_memory_usage/total"),
    "memory.reserved": ("518 MiB", "fb_memory_usage/reserved"),
    "memory.used": ("0 MiB", "fb_memory_usage/used"),
    "memory.free": ("40442 MiB", "fb_memory_usage/free"),
    "utilization.gpu": ("0 %", "utilization/gpu_util"),
    "utilization.memory": ("0 %", "utilization/memory_util"),
    "temperature.gpu": ("31", ""),
    "temperature.memory": ("33", ""),
    "power.draw": ("52.31 W", ""),
    "power.limit": ("400.00 W", "gpu_power_readings/requested_power_limit"),
    "enforced.power.limit": ("400.00 W", "gpu_power_readings/current_power_limit"),
    "power.default_limit": ("400.00 W", "gpu_power_readings/default_power_limit"),
    "power.max_limit": ("400.00 W", "gpu_power_readings/max_power_limit"),
    "clocks.current.sm": ("210 MHz", "clocks/sm_clock"),
    "clocks.current.memory": ("1215 MHz", "clocks/mem_clock"),
    "clocks.max.sm": ("1410 MHz", "max_clocks/sm_clock"),
    "clocks.max.memory": ("1215 MHz", "max_clocks/mem_clock"),
    "clocks_event_reasons.active": ("0x0000000000000001", ""),
    **{
        f"clocks_event_reasons.{reason}": (state, f"clocks_event_reasons/clocks_event_reason_{reason}")
        for reason, state in ({"gpu_idle": "Active"} | dict.fromkeys(REASONS, "Not Active")).items()
    },
    "ecc.mode.current": ("Enabled", "ecc_mode/current_ecc"),
    "ecc.mode.pending": ("Enabled", "ecc_mode/pending_ecc"),
    **{
        f"ecc.errors.{kind}.{span}.total": ("0", "")
        for kind in ("corrected", "uncorrected")
        for span in ("volatile", "aggregate")
    },
    "remapped_rows.correctable": ("0", "remapped_rows/remapped_row_corr"),
    "remapped_rows.uncorrectable": ("0", "remapped_rows/remapped_row_unc"),
    "remapped_rows.pending": ("No", "remapped_rows/remapped_row_pending"),
    "remapped_rows.failure": ("No", "remapped_rows/remapped_row_failure"),
    "fabric.state": ("[N/A]", "fabric/state"),
    "fabric.status": ("[N/A]", "fabric/status"),
    "fabric.cliqueId": ("[N/A]", "fabric/cliqueId"),
    "fabric.clusterUuid": ("[N/A]", "fabric/clusterUuid"),
}
XML_ONLY = {
    "pci/pci_gpu_link_info/link_widths/max_link_width": "16x",
    "pci/pci_gpu_link_info/link_widths/current_link_width": "16x",
    "pci/replay_counter": "0",
    "temperature/gpu_temp": "31 C",
    "temperature/memory_temp": "33 C",
    **{
        f"ecc_errors/{span}/{counter}": "0"
        for span in ("volatile", "aggregate")
        for counter in (
            *("sram_correctable", "sram_uncorrectable_parity", "sram_uncorrectable_secded"),
            *("dram_correctable", "dram_uncorrectable"),
        )
    },
}
ALIASES = {
    "gpu_name": "name",
    "gpu_serial": "serial",
    "gpu_uuid": "uuid",
    "gpu_bus_id": "pci.bus_id",
    "clocks.sm": "clocks.current.sm",
    "clocks.mem": "clocks.current.memory",
}
GPU_HEADINGS = {
    name: f"{name} [{unit[1]}]" if (unit := re.fullmatch(r"[\d.]+ (\S+)", value)) else name
    for name, (value, _) in FIELDS.items()
} | {"fan.speed": "fan.speed [%]"}
PROCESS_HEADINGS = {
    **{name: name for name in ("timestamp", "gpu_name", "gpu_bus_id", "gpu_serial", "gpu_uuid", "pid")},
    **dict.fromkeys(("process_name", "name"), "process_name"),
    **dict.fromkeys(("used_gpu_memory", "used_memory"), "used_gpu_memory [MiB]"),
}

Gpu = dict[str, str]


def refuse(message: str, code: int = 2) -> NoReturn:
    print(message)  # The real program also complains on standard output.
    sys.exit(code)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        refuse(f"lab: this use of nvidia-smi is not simulated: {message}")


def find_gpus() -> list[Gpu]:
    minors = sorted(int(path.name.removeprefix("nvidia")) for path in Path("/dev").glob("nvidia[0-9]*"))
    gpus = []
    for index, minor in enumerate(minors):
        identity = uuid.uuid5(uuid.NAMESPACE_DNS, f"{minor}.{socket.gethostname()}")
        own = {
            "index": index,
            "count": len(minors),
            "uuid": f"GPU-{identity}",
            "serial": f"132{identity.int % 10**10:010}",
            "address": f"{minor // len(BUSES):08X}:{BUSES[minor % len(BUSES)]:02X}:00.0",
            "now": time.strftime("%Y/%m/%d %H:%M:%S.000"),
        }
        gpus.append({name: value.format(**own) for name, (value, _) in FIELDS.items()})
    return gpus


def print_csv(fields: list[str], headings: dict[str, str], rows: list[Gpu], format_text: str | None) -> None:
    if unknown := [field for field in fields if field not in headings]:
        refuse(f'Field "{unknown[0]}" is not a valid field to query.\n')
    options = set((format_text or "").split(","))
    if "csv" not in options or options - {"csv", "noheader", "nounits"}:
        refuse("Format modifier is missing or invalid. Please run 'nvidia-smi -h' for help.\n")
    if "noheader" not in options:
        print(", ".join(headings[field] for field in fields))
    for row in rows:
        bare = [field for field in fields if "nounits" in options and headings[field].endswith("]")]
        print(", ".join(row[field].split()[0] if field in bare else row[field] for field in fields))


def print_xml(gpus: list[Gpu]) -> None:
    log = ElementTree.Element("nvidia_smi_log")
    heading = {"timestamp": time.ctime(), "driver_version": DRIVER, "cuda_version": "13.0"}
    for tag, text in (heading | {"attached_gpus": gpus[0]["count"]}).items():
        ElementTree.SubElement(log, tag).text = text
    for gpu in gpus:
        top = ElementTree.SubElement(log, "gpu", id=gpu["pci.bus_id"])
        values = {path: gpu[name].strip("[]") for name, (_, path) in FIELDS.items() if path}
        for path, text in (values | XML_ONLY).items():
            element = top
            for tag in path.split("/"):
                child = element.find(tag)
                element = ElementTree.SubElement(element, tag) if child is None else child
            element.text = text
    ElementTree.indent(log, "\t")
    print('<?xml version="1.0" ?>\n<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">')
    print(ElementTree.tostring(log, encoding="unicode"))


def print_list(gpus: list[Gpu], nvlinks: int) -> None:
    for gpu in gpus:
        print(f"GPU {gpu['index']}: {gpu['name']} (UUID: {gpu['uuid']})")
        for link in range(nvlinks):
            print(f"\t Link {link}: 25 GB/s")


def main() -> None:
    parser = Parser(allow_abbrev=False, add_help=False)
    parser.add_argument("command", nargs="?", choices=["nvlink"])
    for flags in (("-L", "--list-gpus"), ("-q", "--query"), ("-x", "--xml-format"), ("-s", "--status")):
        parser.add_argument(*flags, action="store_true")
    for flags in (("-i", "--id"), ("--query-gpu",), ("--query-compute-apps",), ("--format",)):
        parser.add_argument(*flags)
    args, gpus = parser.parse_args(), find_gpus()
    if args.id is not None:
        gpus = [gpu for gpu in gpus if {gpu["index"], gpu["uuid"], gpu["pci.bus_id"]} & set(args.id.split(","))]
    if not gpus:
        refuse("No devices were found", 6)
    if args.query_gpu:
        print_csv([ALIASES.get(field, field) for field in args.query_gpu.split(",")], GPU_HEADINGS, gpus, args.format)
    elif args.query_compute_apps:
        print_csv(args.query_compute_apps.split(","), PROCESS_HEADINGS, [], args.format)
    elif args.list_gpus:
        print_list(gpus, nvlinks=0)
    elif args.command and args.status:
        print_list(gpus, NVLINKS)
    elif args.query and args.xml_format:
        print_xml(gpus)
    else:
        parser.error("give -L, -q -x, nvlink --status, --query-gpu or --query-compute-apps")


if __name__ == "__main__":
    main()
