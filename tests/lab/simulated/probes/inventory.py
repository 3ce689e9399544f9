"""What nvidia-smi or amd-smi, sysfs and the kernel log show of a simulated node."""

import json
import time
import zlib
from pathlib import PurePosixPath

from lab.simulated import amd_smi, sysfs
from lab.simulated.dcgmi import serial
from lab.simulated.nodes import DRIVER
from lab.simulated.probes.job import Job
from lab.simulated.probes.one_node import pcie_generation

BUSES = (0x18, 0x2A, 0x3A, 0x5D, 0x9A, 0xAB, 0xBA, 0xDB)
NIC_BUSES = (0x19, 0x29, 0x3B, 0x5C, 0x9B, 0xAA, 0xBB, 0xDA)
NVLINKS = {"ampere": (12, 25), "hopper": (18, 26.562), "blackwell": (18, 53.125)}  # how many, and GB/s of each
XID_TEXTS = {
    13: "pid=4121, name=python, Graphics Exception: ESR 0x504648=0x100000e 0x504650=0x4",
    48: "pid='<unknown>', name=<unknown>, An uncorrectable double bit error (DBE) has been detected on GPU.",
    79: "pid='<unknown>', name=<unknown>, GPU has fallen off the bus.",
}


def _address(gpu: int) -> str:
    return f"{gpu // len(BUSES):04x}:{BUSES[gpu % len(BUSES)]:02x}:00"


def _serial(job: Job, gpu: int) -> str:
    host = job.hosts[0]
    return serial(f"new.{host.node}" if job.strikes("swapped-gpu", host, gpu) else host.node, gpu)


def _guid(job: Job, nic: int) -> str:
    """As sysfs's node_guid gives it. EFA has none."""
    own = f"{zlib.crc32(job.hosts[0].node.encode()) >> 12:05x}{nic:x}"
    return "0000:0000:0000:0000" if job.planted.cluster.network == "efa" else f"a088:c203:00{own[:2]}:{own[2:]}"


def _xml(tree: dict[str, object]) -> str:
    return "".join(f"<{tag}>{_xml(own) if isinstance(own, dict) else own}</{tag}>" for tag, own in tree.items())


def _gpu(job: Job, gpu: int) -> str:
    model, address = job.planted.cluster.model, f"0000{_address(gpu).upper()}.0"
    errors = dict.fromkeys(("sram_correctable", "sram_uncorrectable_parity", "sram_uncorrectable_secded"), 0)
    errors |= {"dram_correctable": 0, "dram_uncorrectable": 0}
    reasons = {"gpu_idle": "Active"} | dict.fromkeys(("sw_power_cap", "hw_slowdown"), "Not Active")
    link = {
        "pcie_gen": {"max_link_gen": pcie_generation(job)},
        "link_widths": {"max_link_width": "16x", "current_link_width": "16x"},
    }
    switched = model.family in ("hopper", "blackwell")
    tree: dict[str, object] = {
        "product_name": model.name,
        "mig_mode": {"current_mig": "Disabled"},
        "serial": _serial(job, gpu),
        "uuid": job.gpu_uuid(job.hosts[0], gpu),
        "vbios_version": "96.00.CF.00.01",
        "gpu_recovery_action": "None",
        "pci": {"pci_bus_id": address, "pci_gpu_link_info": link, "replay_counter": 0},
        "clocks_event_reasons": {f"clocks_event_reason_{name}": state for name, state in reasons.items()},
        "ecc_mode": {"current_ecc": "Enabled"},
        "ecc_errors": {"volatile": errors, "aggregate": errors},
        "remapped_rows": {"remapped_row_corr": 0, "remapped_row_unc": 0}
        | {"remapped_row_pending": "No", "remapped_row_failure": "No"},
        "fabric": {"state": "Completed", "status": "Success"} if switched else {"state": "N/A", "status": "N/A"},
    }
    return f'<gpu id="{address}">{_xml(tree)}</gpu>'


def _nvlink_status(job: Job) -> str:
    host, model = job.hosts[0], job.planted.cluster.model
    count, speed = NVLINKS.get(model.family, (0, 0))
    links = "".join(f"\t Link {link}: {speed} GB/s\n" for link in range(count))
    return "".join(f"GPU {gpu}: {model.name} (UUID: {job.gpu_uuid(host, gpu)})\n{links}" for gpu in range(host.gpus))


def _ports(job: Job) -> None:
    node = job.hosts[0].node
    files, flapping = sysfs.files(job.planted, node), {int(fault.value) for fault in job.planted.on(node, "flap")}
    if not files:
        job.say("unread", what="RDMA ports", why="sysfs shows none")
    for nic, port in enumerate(dict.fromkeys(PurePosixPath(file).parent for file in files)):
        state, gbps = files[f"{port}/state"].split()[1], float(files[f"{port}/rate"].split()[0])
        counters = {"link_downed": 2 + job.loads * (nic in flapping), "link_error_recovery": 0, "symbol_error": 0}
        card = {"model": "MT_0000000838", "firmware": "28.43.1014"}
        card |= {"guid": _guid(job, nic), "device": f"0000:{NIC_BUSES[nic]:02x}:00.0"}
        job.say("port", name=port.parts[-3], state=state, gbps=gbps, **card, counters=counters)


def _xids(job: Job) -> None:
    host = job.hosts[0]
    if not host.reads_kernel_log:
        job.say("unread", what="Xids", why="the kernel log cannot be read (Operation not permitted)")
        return
    job.say("kernel-log", since=0.0, until=86767.0 + job.loads, clock=round(time.time()))
    for fault in job.planted.on(host.node, "xid"):
        where, text = _address(job.planted.cluster.gpus_per_node - 1), XID_TEXTS.get(int(fault.value), "Ch 00000008")
        job.say("xid", line=f"<4>[86013.204817] NVRM: Xid (PCI:{where}): {fault.value}, {text}", age=754)


def _amd_gpus(job: Job) -> None:
    host = job.hosts[0]
    if host.reads_kernel_log:
        job.say("kernel-log", since=0.0, until=86767.0 + job.loads, clock=round(time.time()))
        for line in amd_smi.kernel_lines(job.planted, host.node):
            job.say("xid", line=line, age=round(86767 - float(line[4 : line.index("]")])))
    else:
        job.say("unread", what="kernel log", why="the kernel log cannot be read (Operation not permitted)")
    for command, document in amd_smi.answers(job.planted, host.node, host.gpus).items():
        job.say("amd-smi", command=command, code=0, text=json.dumps(document, separators=(",", ":")))
    job.say("hip", code=0 if host.gpus else 100, message="hipSuccess" if host.gpus else "hipErrorNoDevice")
    job.say("bus", addresses=[amd_smi.address(gpu) for gpu in range(job.planted.cluster.gpus_per_node)])


def _nvidia_gpus(job: Job) -> None:
    host, cluster = job.hosts[0], job.planted.cluster
    driver = next((fault.value for fault in job.planted.on(host.node, "driver")), DRIVER)
    _xids(job)
    for gpu in range(host.gpus):
        job.say("gpu", gpu=gpu, driver=driver, xml=_gpu(job, gpu))
    if host.gpus:
        job.say("remarks", text='<?xml version="1.0" ?>\n<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">')
        job.say("nvlinks", text=_nvlink_status(job))
        job.say("cuda", code=0, message="CUDA_SUCCESS")
    else:
        job.say("unread", what="GPUs", why="there is no nvidia-smi")
        job.say("cuda", code=None, message="OSError: libcuda.so.1: cannot open shared object file")
    job.say("bus", addresses=[f"{_address(gpu)}.0" for gpu in range(cluster.gpus_per_node)])


def run(job: Job) -> None:
    host, cluster = job.hosts[0], job.planted.cluster
    job.start()
    if job.told_amd:
        _amd_gpus(job)
    else:
        _nvidia_gpus(job)
    _ports(job)
    if cluster.ethernet_gbps and host.on_host_network:
        job.say("ethernet", name="eno1", gbps=cluster.ethernet_gbps)
    job.end()
