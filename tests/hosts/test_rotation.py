"""A real kubelet rotates a log at 10 MiB, and then serves only its newest part."""

from lab import hosts
from support.builders import kind, workload_run

ROWS = 25
# A row each second, under 1.5 MiB of other output.
SCRIPT = f"""for second in $(seq {ROWS}); do
echo 'moved 1048576 at 4.0 8.0'
yes "$(printf %1500s x)" | head -n 1000; sleep 1; done"""
ROW = {"regex": r"moved (?P<size>\d+) at (?P<algBW>\S+) (?P<busBW>\S+)"}
PROFILE = kind("LogProfile", {"timestamp": {"layout": "2006-01-02"}, "patterns": {"bandwidthResult": ROW}}, "rows")
RUN = workload_run(
    image=hosts.SSHD_IMAGE,
    numNodes=1,
    framework={"exec": {"command": ["sh", "-c", SCRIPT]}},
    bandwidthMeasurement={"logProfileRef": "rows"},
    thresholds={"busBandwidthGBps": "value >= 1"},
    target={"nodeNames": ["gpu-0000"]},
)
NOISY = [PROFILE, RUN]


def test_a_followed_log_is_whole(certify):
    played = certify(NOISY)
    log = played.folder / played.report["nodes"][0]["evidence"][0]
    assert (played.report["categories"][0]["bandwidth"][0]["samples"], log.stat().st_size > 30 << 20) == (ROWS, True)
    # The kubelet may end the stream as it rotates. Nothing then shows that the new file joins the old one.
    assert (played.report["result"], played.report["nodes"][0]["reason"]) in (
        ("PASSED", "Passed"),
        ("INCOMPLETE", "LogIncomplete"),
    )


def test_what_was_rotated_away_while_nobody_watched_is_named(certify, killed_once):
    killed_once(NOISY, "waiting for the test", away=22)
    report = certify(NOISY).report
    # A rotation just after the last line leaves no row at all.
    assert sum(each["samples"] for each in report["categories"][0].get("bandwidth", [])) < ROWS
    assert (report["result"], report["nodes"][0]["reason"]) == ("INCOMPLETE", "LogIncomplete")
    assert "Its log may lack lines from" in report["failureReason"]
