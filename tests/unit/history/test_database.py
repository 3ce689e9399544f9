"""Writers that meet or die, imports, and files that are not what they should be."""

import json
import multiprocessing
import os
import signal
import sqlite3

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.ansible_glue import answer
from ansible_collections.readiness.gpu.plugins.module_utils.history import adding
from ansible_collections.readiness.gpu.plugins.module_utils.history.database import Database
from ansible_collections.readiness.gpu.plugins.module_utils.history.overview import build_overview
from support.aging import AgingFleet
from support.outputs import HOSTILE
from support.released import RELEASED

FORK = multiprocessing.get_context("fork")


@pytest.fixture(scope="module")
def aged(tmp_path_factory):
    """A fleet, and the reports of its runs. A GPU fails in the last."""
    fleet = AgingFleet(tmp_path_factory.mktemp("aged"), 4)
    reports = [fleet.run() for _ in range(7)]
    fleet.health["S00012"] = 0.8
    return fleet, [*reports, fleet.run()]


def add(folder, *reports):
    for report in reports:
        adding.add_run(Database(folder, False), report)


def rows(folder, query):
    with Database(folder, False).reading() as db:
        return db.execute(query).fetchall()


def history(folder, *reports, check_mode=False, **params):
    """Each report is a path, or what to put in a file."""
    paths = []
    for number, report in enumerate(reports):
        paths.append(report if isinstance(report, os.PathLike) else folder / f"{number}.json")
        if paths[-1] is not report:
            paths[-1].write_bytes(report if isinstance(report, bytes) else json.dumps(report).encode())
    given = {"history_dir": str(folder / "db"), "output_dir": str(folder / "out"), "reports": list(map(str, paths))}
    return answer("history", given | params, catalog_data={}, show=print, check_mode=check_mode)


def test_writers_that_start_at_once_lose_nothing(aged, tmp_path):
    reports, barrier = aged[1], FORK.Barrier(4)

    def write(own):
        barrier.wait()
        add(tmp_path, *own)

    writers = [FORK.Process(target=write, args=(reports[start % 3 :: 3],)) for start in range(4)]  # two are alike
    for step in ("start", "join"):
        for writer in writers:
            getattr(writer, step)()
    assert [writer.exitcode for writer in writers] == [0] * 4
    for query in (
        "SELECT run_id FROM runs ORDER BY 1",
        "SELECT run_id, node, gpu, value FROM readings ORDER BY 1, 2, 3, 4",
    ):
        assert rows(tmp_path, query) == rows(aged[0].database.folder, query)


@pytest.mark.parametrize("statements", [3, 60, 150, 200])
def test_a_kill_during_a_write_loses_nothing(aged, tmp_path, statements):
    add(tmp_path, *aged[1][:2])
    with Database(tmp_path, False).reading() as db:
        before = list(db.iterdump())

    def die():
        insert, left = adding._insert, iter(range(statements, -1, -1))

        def doomed(db, report):
            db.execute("PRAGMA cache_size = 1")  # so that half-written pages reach the file
            db.set_trace_callback(lambda _: next(left) or os.kill(os.getpid(), signal.SIGKILL))
            return insert(db, report)

        adding._insert = doomed
        add(tmp_path, aged[1][2])

    (writer := FORK.Process(target=die)).start()
    writer.join()
    with Database(tmp_path, False).reading() as db:
        assert (writer.exitcode, list(db.iterdump())) == (-signal.SIGKILL, before)
    add(tmp_path, *aged[1][2:])
    assert build_overview(Database(tmp_path, False)) == build_overview(aged[0].database)


def test_an_import_in_any_order_gives_the_history_that_the_runs_wrote(aged, tmp_path):
    fleet, reports = aged
    assert history(tmp_path, *reports, check_mode=True)["imported"] == 8
    assert not (tmp_path / "db").exists()
    assert history(tmp_path, *reports[:3:-1])["imported"] == 4
    assert history(tmp_path, *reports, reports[0] | {"runId": "", "result": "INCOMPLETE"})["imported"] == 4
    assert json.loads((tmp_path / "out/history.json").read_text()) == build_overview(fleet.database)
    query = "SELECT name, samples, recent FROM baselines JOIN parts ON id = part ORDER BY 1"
    assert rows(tmp_path / "db", query) == rows(fleet.database.folder, query)
    again = history(tmp_path, json.dumps(reports[0]).encode("utf-16"))
    assert (again["changed"], again["at_risk"][0]["part"]) == (False, "GPU S00012")


def test_the_first_release_s_reports_are_imported(tmp_path):
    reports = [json.loads(file.read_text()) for file in RELEASED.rglob("report.json")]
    finished = {report["runId"] for report in reports if report["result"] != "RUNNING" and report["runId"]}
    assert history(tmp_path, RELEASED)["imported"] == len(finished) > 0


def test_a_figure_that_is_no_number_does_not_keep_its_run_out(aged, tmp_path):
    report = json.loads(json.dumps(aged[1][0]))
    report["categories"][1]["measurements"][0]["value"] = float("nan")
    add(tmp_path, report)
    assert rows(tmp_path, "SELECT count(*) FROM readings") == [
        (sum(len(c["measurements"]) for c in report["categories"]) - 1,)
    ]


def test_simulated_runs_never_mix_with_real_ones(aged, tmp_path):
    assert history(tmp_path, aged[1][0] | {"simulated": True})["simulated"] is True
    assert "SIMULATED" in (tmp_path / "out/history.html").read_text().upper()
    real = history(tmp_path, *aged[1][1:3])
    assert (real["simulated"], real["runs"], history(tmp_path, simulated=True)["runs"]) == (False, 2, 1)


def test_users_text_stays_text_on_the_page(aged, tmp_path):
    history(tmp_path, json.loads(json.dumps(aged[1][-1]).replace("n1", json.dumps(HOSTILE)[1:-1])))
    page = (tmp_path / "out/history.html").read_text()
    assert ("&lt;script&gt;" in page, "<script" in page, "<img" in page, "\x1b" in page) == (True, False, False, False)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda _: b"{", "is not JSON"),
        (lambda _: [], "is not a report.json"),
        (lambda report: report | {"formatVersion": 9}, "formatVersion"),
        (lambda report: report | {"endedAt": "soon"}, "endedAt"),
        (lambda report: report | {"nodes": report["nodes"] * 2}, "listed twice"),
    ],
)
def test_one_bad_report_is_named_and_nothing_is_imported(aged, tmp_path, damage, words):
    reply = history(tmp_path, aged[1][0], damage(aged[1][1]))
    assert (words in reply["msg"], "1.json" in reply["msg"], (tmp_path / "db").exists()) == (True, True, False)


def test_a_file_that_is_not_this_release_s_history_is_refused(aged, tmp_path):
    assert "There is no run in" in history(tmp_path)["msg"]
    add(tmp_path / "db", aged[1][0])
    file = tmp_path / "db/history.sqlite"
    for pragma, words in (("user_version = 2", "has schema 2"), ("application_id = 1", "another program's")):
        sqlite3.connect(file).execute(f"PRAGMA {pragma}").connection.close()
        assert words in history(tmp_path)["msg"]
    file.write_text("Some notes. " * 100)
    assert "file is not a database" in history(tmp_path)["msg"]
