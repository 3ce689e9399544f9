"""Whatever way a log arrives, and wherever it is cut."""

import itertools
import json
import re

import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.readiness.gpu.plugins.filter.parse_dcgm import parse_dcgm
from ansible_collections.readiness.gpu.plugins.filter.parse_nccl import parse_nccl
from ansible_collections.readiness.gpu.plugins.filter.parse_nvidia_smi import parse_nvidia_smi
from ansible_collections.readiness.gpu.plugins.filter.parse_training import parse_training
from ansible_collections.readiness.gpu.plugins.module_utils.checks.kinds import all_kinds
from ansible_collections.readiness.gpu.plugins.module_utils.checks.shared.symptoms import Probed
from ansible_collections.readiness.gpu.plugins.module_utils.logs.scans import Profiles, Scans
from ansible_collections.readiness.gpu.plugins.module_utils.logs.skimming import Skimmer
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Ending
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DATA, SHARED
from support.builders import category, document, nodes, plan
from support.probes import STANDARDS, assess
from support.results import judge

NCCL = sorted([*DATA.glob("nccl/*.log"), *SHARED.glob("corpus/nccl/*.log")])
PARSERS = {
    "nccl/h200-catalog-all-reduce.log": parse_nccl,
    "dcgm/v4-two-faults.txt": parse_dcgm,
    "training/megatron-attempt-1.log": parse_training,
    "nvidia-smi/h200.xml": parse_nvidia_smi,
}


def in_blocks(data, output, cuts=()):
    scans, skimmer, lines = all_kinds()[output].new_scans(None), Skimmer(), data.split(b"\n")
    edges = sorted({0, *(cut % len(lines) for cut in cuts), len(lines)})
    for start, end in itertools.pairwise(edges):
        block = b"".join(line + b"\n" for line in lines[start:end])
        scans.feed_block(block, block, Profiles(), skimmer)
    return scans


@pytest.mark.parametrize("file", NCCL, ids=lambda file: file.name)
@settings(max_examples=3)
@given(cuts=st.lists(st.integers(0, 9999), max_size=20))
def test_skimming_in_any_blocks_sees_all_that_every_line_shows(file, cuts):
    plain = Scans()
    for line in file.read_bytes().split(b"\n"):
        plain.feed("", line.decode(errors="replace").rstrip("\r"), Profiles())
    assert in_blocks(file.read_bytes(), "nccl-tests", cuts) == plain


def test_lines_of_one_shape_may_still_name_other_peers():
    lines = (f"a:1:2 [0] NCCL INFO NET/IB : Got completion from peer 10.0.0.{n}<5> with status=5\n" for n in (1, 2))
    assert in_blocks("".join(lines).encode(), "nccl-tests").nccl.peers == ["10.0.0.1", "10.0.0.2"]


@pytest.mark.parametrize("name", PARSERS)
@settings(max_examples=25)
@given(data=st.data())
def test_a_cut_gives_plain_data_or_a_clear_error(name, data):
    text = (DATA / name).read_text()
    start, end = sorted(data.draw(st.integers(0, len(text))) for _ in range(2))
    for piece in (text[:end], text[start:end], text[:start] + text[end:]):
        try:
            found = PARSERS[name](piece)
        except AnsibleFilterError:
            continue
        assert json.dumps(found, allow_nan=False)


@given(data=st.data())
def test_no_stretch_of_a_diagnostic_s_output_hides_its_failure(data):
    lines = (DATA / "dcgm/v4-two-faults.txt").read_text().replace("Skip", "Pass").splitlines(keepends=True)
    start, end = sorted(data.draw(st.integers(0, len(lines))) for _ in range(2))
    made = plan(document(category("dcgm-level2")), nodes(1, 2))
    sound = [line.replace("Fail", "Pass") for line in lines if not re.search("Warning|disabled|second", line)]
    assert judge(made, Ending("exited", exit_code=0), "".join(sound)).status == "passed"
    for piece in (lines[:end], lines[start:end], lines[:start] + lines[end:]):
        assert judge(made, Ending("exited", exit_code=0), "".join(piece)).status != "passed"


@given(data=st.data())
def test_no_stretch_of_a_probe_s_log_hides_its_failure(data):
    log = (DATA / "probes/h200-matmul-flipped.log").read_bytes()
    start, end = sorted(data.draw(st.integers(0, len(log))) for _ in range(2))
    for piece in (log[:end], log[start:], log[:start] + log[end:]):
        scan = in_blocks(piece, "matmul").own
        found = assess("matmul", Probed(scan, [re.search(rb'"node":"(\w+)', log)[1].decode()], 1, STANDARDS), None)
        assert found.faults or found.gap


@pytest.mark.parametrize("name", list(PARSERS)[:2])
@pytest.mark.parametrize(
    "disturbed",
    [
        lambda line: line + b"\r",
        lambda line: b"\x1b[1;32m" + line + b"\x1b[0m",
        lambda line: b"2026-01-02T03:04:05.123456789Z " + line,
        lambda line: line or b"\xff\xfe\xe2",
    ],
    ids=["CRLF", "colour", "times", "invalid UTF-8"],
)
def test_a_log_as_it_is_really_saved(name, disturbed):
    clean = (DATA / name).read_bytes()
    saved = b"\n".join(map(disturbed, [*clean.split(b"\n")]))
    assert PARSERS[name](saved.decode(errors="surrogateescape")) == PARSERS[name](clean.decode())
