"""Copies from each GPU of a node to each other one. What is slow or garbled is traced to a GPU or to one link."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import NonNegativeFloat, NonNegativeInt

from ...documents.model import Model
from ...documents.standards import Card
from ...errors import counted, some
from ...limits.peers import floor_among
from ...logs.probes import OfGpu, Record
from ...model.assessment import Assessment, Details, Symptom
from ...model.measurement import Comparison, Measurement
from ..base import Draft
from ..shared.probe_kind import ProbeKind
from ..shared.symptoms import DEVIATIONS, Probed, of_gpu

_FEWEST_PEERS = 4
_ADVICE = "Check `nvidia-smi nvlink -e` and `nvidia-smi topo -p2p r` first, and on PCIe whether ACS is on."
_AMD_ADVICE = "Check `amd-smi xgmi` and `amd-smi topology` first."


class CopySettings(Model):
    bandwidth: NonNegativeFloat  # GB/s of the slowest healthy pair; 0 for the catalog's figure


class Copy(Record):
    kind = "copy"
    source: int
    target: int
    link: str  # as `nvidia-smi topo -m` names it, if it does
    speed: NonNegativeFloat
    wrong: NonNegativeInt

    def __str__(self) -> str:
        return f"GPU {self.source} to GPU {self.target}" + (f" over {self.link}" if self.link else "")


class Copied(OfGpu):
    kind = "copied"


class Copies(ProbeKind):
    name = "copies"
    settings_model = CopySettings
    owed = Copied
    searched = True
    limit_advice = "its settings.bandwidth to what the slowest healthy pair of GPUs copies, in GB/s"

    def fit(self, draft: Draft, nodes: int) -> int:
        return nodes if draft.gpus > 1 else 0

    def explain_misfit(self, draft: Draft, nodes: str) -> str:
        return f"a copy needs two GPUs or more, and a job on {nodes} would have one"

    def assess(self, job: Probed) -> Assessment:
        copies, gpus = job.scan.all(Copy), {each.gpu: each for each in job.scan.all(Copied)}
        if not gpus:
            return Assessment(gap="Its log lacks some of the copies.")
        card = job.standards.cards.of(gpus[min(gpus)].name)
        held = [(copy, _measure(job, card, copy, copies)) for copy in copies]
        faulty = [(copy, speed) for copy, speed in held if copy.wrong or _missed(speed)]
        lacking = set(itertools.permutations(range(job.gpus), 2)) - {(each.source, each.target) for each in copies}
        slowest = {speed.gpu: speed for _, speed in sorted(held, key=lambda pair: (_missed(pair[1]), -pair[1].value))}
        return Assessment(
            list(_symptoms(job, gpus, faulty)),
            gap=f"Its log lacks {counted(len(lacking), 'pair')} of GPUs." if lacking else None,
            measurements=[slowest[gpu] for gpu in sorted(gpus) if gpu in slowest],
        )


def _measure(job: Probed, card: Card, copy: Copy, copies: Sequence[Copy]) -> Measurement:
    speed = Measurement("peerCopyGBps", copy.speed, "GB/s", None, None, gpu=copy.source, basis=str(copy))
    if job.on_cpu:
        return speed
    bonded = re.fullmatch(r"NV(\d+)", copy.link)
    links = int(bonded[1]) if bonded else _count_due_links(card, job.gpus)
    figure, share, source = links * card.nvlink_speed, job.limits.copy_share, counted(links, "NVLink")
    if card.xgmi_speed:  # each two GPUs of the board have one link
        figure, share, source = card.xgmi_speed, job.limits.xgmi_share, "an XGMI link"
    if stated := CopySettings.model_validate(job.settings).bandwidth:
        figure, share, source = stated, job.standards.stated.share, "settings.bandwidth"
    if floor := float(f"{figure * share:.4g}"):
        basis = f"{copy}, against {share:.0%} of the {figure:g} of {source}"
        speed = replace(speed, limit=f"value >= {floor:g}", passed=copy.speed >= floor, origin="expected", basis=basis)
    alike = [each.speed for each in copies if each.link == copy.link]
    direct = bool(bonded or card.xgmi_speed)
    if (copy.link or direct) and len(alike) >= _FEWEST_PEERS:
        gap = max(job.limits.peer_gap, 0 if direct else job.limits.host_gap)
        floor = float(f"{floor_among(alike, gap, DEVIATIONS):.4g}")
        speed = replace(speed, comparisons=[Comparison("peers", floor, copy.speed >= floor)])
    return replace(speed, better="higher" if direct else None)


def _count_due_links(card: Card, gpus: int) -> int:
    """The GPUs of a board owe each other NVLinks, whatever the driver says. A board of four may have no switch."""
    links = 0 if card.bridged else card.nvlinks or 0
    return links if gpus > 4 else links // 3


def _missed(speed: Measurement) -> bool:
    return speed.passed is False or not all(each.passed for each in speed.comparisons)


def _symptoms(job: Probed, gpus: dict[int, Copied], faulty: list[tuple[Copy, Measurement]]) -> Iterator[Symptom]:
    """A GPU is named if all its copies in one direction are faulty, unless that holds for every GPU."""
    sent, received = Counter(copy.source for copy, _ in faulty), Counter(copy.target for copy, _ in faulty)
    named = [gpu for gpu in gpus if job.gpus - 1 in (sent[gpu], received[gpu])] if job.gpus > 2 else []
    named, advice = named if len(named) < job.gpus else [], _AMD_ADVICE if job.on_amd else _ADVICE
    for gpu in named:
        copy, speed = next(each for each in faulty if gpu in (each[0].source, each[0].target))
        says = f"has a faulty link to every other GPU. {_complaint(copy, speed)}"
        yield of_gpu(gpus[gpu], says, "reset", advice, speed if _missed(speed) else None)
    if rest := [each for each in faulty if not {each[0].source, each[0].target}.intersection(named)]:
        (copy, speed), others = rest[0], [str(copy) for copy, _ in rest[1:]]
        also = f" Also faulty: {some(others)}." if others else ""
        details = Details(advice=advice, measurement=speed if _missed(speed) else None)
        yield Symptom(job.nodes[0], f"{_complaint(copy, speed)}{also} {advice}", "reboot", details=details)


def _complaint(copy: Copy, speed: Measurement) -> str:
    if copy.wrong:
        return f"The copy from {copy} garbled {counted(copy.wrong, 'word')}."
    if speed.passed is False:
        return f"The copy from {copy} ran at {copy.speed:g} GB/s, which fails '{speed.limit}'."
    return f"The copy from {copy} ran at {copy.speed:g} GB/s, where like pairs reach {speed.comparisons[0].floor:g}."


KIND = Copies()
