"""Collects what a node says of its GPUs and its NICs, and the GPU drivers' kernel messages. Needs no PyTorch."""

from __future__ import annotations

import contextlib
import ctypes
import io
import os
import re
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import amd
import machine
from machine import read
from records import ON_AMD, ON_CPU, Output

OUT = Output("inventory")
# The lists of clocks are nine tenths of nvidia-smi's XML, and the processes may be other people's.
_LEFT_OUT = ("supported_clocks", "processes", "accounted_processes")
# Lines are chosen by their sender alone. The rest of the host's log is not for a tenant to read.
_OF_THE_DRIVERS = re.compile("amdgpu|kfd" if ON_AMD else "(?i)nvrm|nvidia|nvswitch|nvlink|xid")
_STAMP = re.compile(r"\[\s*(\d+\.\d+)\]")
_READ_ALL, _BUFFER_SIZE = 3, 10  # of syslog(2); neither consumes the log
_START_CUDA = """
import ctypes
driver, name = ctypes.CDLL("libcuda.so.1"), ctypes.c_char_p()
code = driver.cuInit(0)
driver.cuGetErrorName(code, ctypes.byref(name))
print(code, (name.value or b"unknown").decode())
"""
_START_HIP = """
import ctypes, os
usual = "/opt/rocm/lib/libamdhip64.so"
runtime = ctypes.CDLL(usual if os.path.exists(usual) else "libamdhip64.so")
runtime.hipGetErrorName.restype = ctypes.c_char_p
code = runtime.hipInit(0)
print(code, runtime.hipGetErrorName(code).decode())
"""
_AMD_SMI = {
    "static": ("static", "--gpu", "all"),
    "partition": ("static", "--gpu", "all", "--partition"),  # apart, since some platforms refuse the flag
    "metric": ("metric", "--gpu", "all"),
    "bad-pages": ("bad-pages",),
    "xgmi": ("xgmi", "--link-status"),
}


def gpus() -> None:
    answer = machine.nvidia_smi("-q", "-x")
    if answer is None:
        OUT.say("unread", what="GPUs", why="there is no nvidia-smi")
        return
    document = re.search(r"<nvidia_smi_log>.*</nvidia_smi_log>", answer.text, re.DOTALL)
    try:
        log = ElementTree.fromstring(document[0] if document else "")
    except ElementTree.ParseError:
        OUT.say("driver-error", code=answer.code, message=" ".join(answer.text.split())[:300])
        return
    for index, gpu in enumerate(log.findall("gpu")):
        gpu[:] = [element for element in gpu if element.tag not in _LEFT_OUT]
        xml = re.sub(r">\s+", ">", ElementTree.tostring(gpu, encoding="unicode"))
        OUT.say("gpu", gpu=index, driver=log.findtext("driver_version"), xml=xml)
    OUT.say("remarks", text=answer.text.replace(document[0] if document else "", "").strip())
    if links := machine.nvidia_smi("nvlink", "--status"):
        OUT.say("nvlinks", text=links.text)


def amd_gpus() -> None:
    for command, arguments in _AMD_SMI.items():
        if not (answer := amd.amd_smi(*arguments)):
            OUT.say("unread", what="GPUs", why="there is no amd-smi")
            return
        OUT.say("amd-smi", command=command, code=answer.code, text=answer.text)
        if answer.code is None:  # the others would hang too
            return


def cuda() -> None:
    """nvidia-smi lists GPUs that CUDA cannot use, as when the fabric manager is down. A hang must not take us along."""
    start_runtime("cuda", _START_CUDA)


def start_runtime(kind: str, program: str) -> None:
    answer = machine.run(sys.executable, "-c", program)
    code, _, name = answer.text.strip().rpartition("\n")[2].partition(" ")
    started = answer.code == 0 and code.isdecimal()
    OUT.say(kind, code=int(code) if started else None, message=(name if started else f"{code} {name}")[:300])


def bus() -> None:
    """The GPUs that the kernel knows, whether or not the driver does."""
    found = [
        device.name
        for device in sorted(machine.SYS.glob("bus/pci/devices/*"))
        if read(device / "vendor") == "0x10de" and read(device / "class").startswith("0x03")
    ]
    OUT.say("bus", addresses=[device.name for device in amd.on_the_bus()] if ON_AMD else found)


def ports() -> None:
    found = machine.ports()
    # Virtual functions come and go with pods, so they count only where nothing else is to be seen.
    for port in [port for port in found if not (port.adapter / "device/physfn").exists()] or found:
        OUT.say(
            "port",
            name=port.name,
            state=port.state,
            gbps=port.gbps,
            model=read(port.adapter / "board_id"),
            firmware=read(port.adapter / "fw_ver"),
            guid=read(port.adapter / "node_guid"),
            device=(port.adapter / "device").resolve().name,
            counters=port.counters,
        )
    if not found:
        OUT.say("unread", what="RDMA ports", why="sysfs shows none")


def ethernet() -> None:
    """The pod shares the host's network, since sysfs would otherwise show only its own virtual device."""
    for folder in sorted(machine.SYS.glob("class/net/*")):
        megabits = read(folder / "speed")  # a virtual machine's NIC often gives none, or -1
        if (folder / "device").exists() and read(folder / "operstate") == "up" and megabits.isdecimal():
            OUT.say("ethernet", name=folder.name, gbps=int(megabits) / 1000)


def kernel_log() -> str:
    copy = Path(os.environ.get("READINESS_KERNEL_LOG") or "")  # which root has made for a job without root
    if copy.is_file():
        return copy.read_text(errors="replace")
    libc = ctypes.CDLL(None, use_errno=True)
    size = libc.klogctl(_BUFFER_SIZE, None, 0)
    buffer = ctypes.create_string_buffer(2 * max(size, 1))  # printing adds a prefix to each line
    length = libc.klogctl(_READ_ALL, buffer, len(buffer)) if size > 0 else -1
    if length < 0:
        raise OSError(os.strerror(ctypes.get_errno()))
    return buffer.raw[:length].decode(errors="replace")


def kernel_lines() -> None:
    try:
        lines = kernel_log().splitlines()
    except OSError as error:
        OUT.say("unread", what="kernel log" if ON_AMD else "Xids", why=f"the kernel log cannot be read ({error})")
        return
    now, times = time.monotonic(), [float(stamp[1]) if (stamp := _STAMP.search(line)) else None for line in lines]
    since = next((each for each in times if each is not None), None)
    OUT.say("kernel-log", since=since, until=round(now, 3), clock=round(time.time()))
    for line, logged in zip(lines, times):
        if _OF_THE_DRIVERS.search(line):
            OUT.say("xid", line=line, age=None if logged is None else round(now - logged))


def main() -> None:
    OUT.start()
    # The kernel log is read after these, which may provoke an Xid. It is printed before them, for people to find.
    with contextlib.redirect_stdout(io.StringIO()) as of_gpus:
        if ON_AMD:
            amd_gpus()
            start_runtime("hip", _START_HIP)
        else:
            gpus()
            if not ON_CPU:
                cuda()
    kernel_lines()
    print(of_gpus.getvalue(), end="", flush=True)
    bus()
    ports()
    ethernet()
    OUT.say("end")


if __name__ == "__main__":
    main()
