"""The manual's commands are all run somewhere, its links lead somewhere, and its generated pages are current."""

import re

import pytest
from support import ROOT
from support.manual import PAGES, commands_of, missing_from, tour
from support.manual_reference import generated_pages
from support.rendering import assert_is_kept

# Commands that need more than the practice cluster: how each begins, the file that runs it, and a sign that it does.
RUN_ELSEWHERE = {
    "make test": (".ci/run", "make test"),
    "make demo": ("tests/pipeline/test_manual.py", "make demo"),
    "pip install -r requirements.txt": ("tests/pipeline/test_manual.py", "pip install"),
    "make dist": ("tests/integration/test_playbooks.py", '"make", "dist"'),
    "ansible-galaxy collection install": ("tests/integration/test_playbooks.py", "ansible-galaxy"),
    "ansible-playbook -i inventory.yml": ("tests/hosts/test_manual.py", "schedulers.md"),
    "ansible-playbook -i examples/walkthrough/": ("tests/provisioning/test_hosts.py", "examples/walkthrough"),
    "ansible-playbook readiness.gpu.analyze": ("tests/pipeline/test_fabrics.py", "-eanalyze_logs="),
    "ansible-playbook readiness.gpu.awx": ("tests/pipeline/test_awx.py", "readiness.gpu.awx"),
    # Only its first half, `create`, is run. The second needs a registry.
    "ansible-builder build": ("tests/pipeline/test_awx.py", '"ansible-builder", "create"'),
}


def test_every_command_is_run_by_a_test():
    others = {command.text for page in PAGES for command in commands_of(page)} - {each.text for each in tour()}
    assert [text for text in others if not text.startswith(tuple(RUN_ELSEWHERE))] == []
    for start, (file, sign) in RUN_ELSEWHERE.items():
        assert any(text.startswith(start) for text in others), f"The manual no longer has `{start}`."
        assert sign in (ROOT / file).read_text()


def test_no_command_hides_in_a_block_of_another_kind():
    opening = [line for page in PAGES for line in re.findall(r"^ *```(.*)$", page.read_text(), re.MULTILINE)[::2]]
    assert set(opening) <= {"sh", "console", "yaml", "text", "sql"}


def test_shown_output_must_be_there_in_order_though_its_speeds_may_differ():
    output = "│ Result: PASSED │\n│ 360.1 GB/s on\n│ gpu-0001 │"
    assert missing_from(output, "...\nResult: PASSED\n...\n358 GB/s on gpu-0001\n") == ""
    assert missing_from(output, "358 GB/s on gpu-0002") == "_ GB/s on gpu-0002"
    assert missing_from(output, "gpu-0001\n...\nResult") == "Result"


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    broken, linked = [], set()
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = (page.parent / file).resolve() if file else page
            linked |= {target} - {page}
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert (broken, set(PAGES[1:]) - linked) == ([], set())


@pytest.mark.parametrize("name", ["variables.md", "provisioning-variables.md", "checks.md"])
def test_a_generated_page_is_current(name):
    assert_is_kept(ROOT / "docs" / name, generated_pages()[name])
