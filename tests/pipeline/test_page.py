"""report.html in headless Chromium. With READINESS_SCREENSHOTS, pictures of it go into that folder."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.readiness.gpu.plugins.filter.goodput import goodput
from ansible_collections.readiness.gpu.plugins.module_utils.logs.goodput import Goodput
from ansible_collections.readiness.gpu.plugins.module_utils.reports.page.document import render_page
from ansible_collections.readiness.gpu.plugins.module_utils.reports.results_file import build_report
from playwright.sync_api import sync_playwright
from pydantic import TypeAdapter
from support import DATA
from support.outputs import hostile_run, machines, whole_run
from support.probes import probed


def interrupted_training():
    outcome = probed(["preflight/inventory", "compute/matmul", "training/tiny-gpt"], "gpu-0003:slow-gpu")
    logs = [(DATA / f"training/megatron-attempt-{number}.log").read_text() for number in (1, 2)]
    *earlier, last = outcome.results
    judgement = replace(last.judgement, goodput=TypeAdapter(Goodput).validate_python(goodput(logs)))
    return replace(outcome, results=[*earlier, replace(last, judgement=judgement)])


def across_two_switches(_check, nodes):
    return 0.3 if len({int(node[1:]) % 3 == 0 for node in nodes}) > 1 else 1


RUNS = {
    "2": lambda: whole_run(machines(2, simulated=True)),
    "64": lambda: whole_run(machines(64, simulated=True), {"n13": 0.5, "rack-5": 0.6}),
    "4096": lambda: whole_run(machines(4096, 32, simulated=True), {"n13": 0.5, "n3000": 0.4, "rack-70": 0.6}),
    "hidden": lambda: whole_run(machines(16, 16, simulated=True), {"n5": 0.1, "all": across_two_switches}),
    "probes": interrupted_training,
    "hostile": hostile_run,
}


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.mark.parametrize("name", RUNS)
def test_the_page_needs_nothing_and_fits_its_window(browser, tmp_path, name):
    report, file, noticed = build_report(RUNS[name]()), tmp_path / "report.html", []
    file.write_text(render_page(report))
    page = browser.new_page(viewport={"width": 1100, "height": 900}, offline=True)
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: noticed.append(str(what)))
    page.on("request", lambda request: noticed.append(request.url))
    page.goto(file.as_uri())

    assert page.locator("h1 b").inner_text() == report["result"]
    assert page.locator(".map a").count() == len(report["nodes"])
    assert page.locator(".map a.failed").count() == len(report["failedNodes"])
    assert page.locator("script, img").count() == 0
    assert page.locator("svg .limit").count() > 0
    assert page.locator(".timeline i").count() == 5 * (name == "probes")
    assert page.locator(".heat svg").count() == (name in ("64", "4096", "hostile", "hidden"))
    backgrounds = []
    for look, media, scheme in (("light", "screen", "light"), ("dark", "screen", "dark"), ("print", "print", "dark")):
        page.emulate_media(media=media, color_scheme=scheme)
        backgrounds.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        if folder := os.environ.get("READINESS_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{look}.png"), full_page=True)
    assert backgrounds[0] == backgrounds[2] != backgrounds[1]
    assert noticed == [file.as_uri()]
    assert file.stat().st_size < 1 << 20
    page.close()
