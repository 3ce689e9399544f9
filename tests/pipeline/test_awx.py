"""What AWX is given, and its workflow run as AWX runs jobs: by ansible-runner, with a credential's variables."""

import json
import os
import shutil
import time

import ansible_runner
import pytest
import yaml
from lab.standins import awx
from support import ROOT
from support.playbooks import BIN, environment, execute


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    """By the role's own example."""
    specs = yaml.safe_load((ROOT / "roles/awx/meta/argument_specs.yml").read_text())
    (play,) = yaml.safe_load(specs["argument_specs"]["main"]["examples"])
    variables = {name: value for name, value in play["roles"][0].items() if name != "role"}
    with awx.serving(ROOT) as server:
        for kind, name in (
            ("organizations", "Default"),
            ("inventories", "GPU cluster"),
            ("credentials", "GPU cluster API"),
        ):
            server.add(kind, {"name": name})
        env = environment(CONTROLLER_HOST=server.url, CONTROLLER_OAUTH_TOKEN="token", no_proxy="127.0.0.1")
        env["HOME"] = str(tmp_path_factory.mktemp("home"))
        done = execute([BIN / "ansible-playbook", "readiness.gpu.awx", "-e", json.dumps(variables)], env)
    assert done.returncode == 0, done.stdout
    return server


def test_the_workflow_asks_before_any_release(loaded):
    steps = {step["id"]: step for step in loaded.of("workflow_job_template_nodes")}
    edges = {
        (step["identifier"], kind, steps[target]["identifier"])
        for step in steps.values()
        for kind, targets in step["links"].items()
        for target in targets
    }
    assert {edge for edge in edges if edge[0] == "certify"} == {
        ("certify", "success_nodes", "approve-pass"),
        ("certify", "failure_nodes", "quarantine"),
    }
    approvals = {(step["identifier"], "success_nodes", "release") for step in steps.values() if "approval" in step}
    assert {edge for edge in edges if edge[2] == "release"} == approvals != set()


def test_the_schedule_runs_rechecks_once_it_is_switched_on(loaded):
    (schedule,) = loaded.of("schedules")
    (template,) = [each for each in loaded.of("job_templates") if each["id"] == schedule["unified_job_template"]]
    assert (template["playbook"], schedule["enabled"]) == ("playbooks/recheck.yml", False)
    assert schedule["rrule"].endswith("FREQ=HOURLY;INTERVAL=6")


@pytest.fixture
def launch(loaded, four, tmp_path, monkeypatch):
    four.kubectl("create", "serviceaccount", "awx", "--namespace=default")
    four.kubectl("create", "clusterrolebinding", "awx", "--clusterrole=cluster-admin", "--serviceaccount=default:awx")
    credential = {
        "K8S_AUTH_HOST": yaml.safe_load(four.kubeconfig.read_text())["clusters"][0]["cluster"]["server"],
        "K8S_AUTH_API_KEY": four.kubectl("create", "token", "awx", "--namespace=default").strip(),
        "K8S_AUTH_VERIFY_SSL": "True",
        "K8S_AUTH_SSL_CA_CERT": str(four.directory / "pki/ca.crt"),
    }
    monkeypatch.setattr(os, "environ", environment(PATH=f"{BIN}:{os.environ['PATH']}", HOME=tmp_path))

    def run(name, variables):
        """Each job has a copy of the project, which is gone afterwards."""
        (template,) = [each for each in loaded.of("job_templates") if each["name"] == f"readiness.gpu {name}"]
        folder, arrivals = tmp_path / name, []
        ignored = shutil.ignore_patterns(".*", "tests", "dist", "readiness-report")
        shutil.copytree(ROOT, folder / "project", symlinks=True, ignore=ignored)
        answers = {each["variable"]: each.get("default", "") for each in template.get("survey", {}).get("spec", [])}
        job = ansible_runner.run(
            private_data_dir=str(folder),
            playbook=template["playbook"],
            envvars=credential,
            extravars=answers | json.loads(template.get("extra_vars") or "{}") | variables,
            event_handler=lambda event: arrivals.append((time.monotonic(), event)) or False,
            quiet=True,
        )
        told = "\n".join(event.get("stdout", "") for _, event in arrivals)
        print(told)
        assert credential["K8S_AUTH_API_KEY"] not in json.dumps(arrivals)
        job.arrivals, job.artifacts = arrivals, arrivals[-1][1]["event_data"]["artifact_data"]
        job.report = json.loads((folder / "project/readiness-report/report.json").read_text())
        shutil.rmtree(folder)
        return job

    return run


def test_the_workflow_s_jobs_under_ansible_runner(launch, four):
    survey = {"certify_suite": "smoke", "certify_time_budget": "", "handoff_min_nodes": "3", "handoff_drain": "false"}
    survey["handoff_allow_simulated"] = "true"
    four.fault("gpu-0002:xid=79", job_seconds=2)

    certified = launch("certify", survey)
    summary = certified.artifacts["readiness_gpu"]
    assert (certified.status, summary["result"], summary["failed_nodes"]) == ("failed", "FAILED", ["gpu-0002"])
    assert len(json.dumps(certified.artifacts)) < 4000
    progress = [when for when, event in certified.arrivals if "jobs done" in event.get("stdout", "")]
    ended = next(when for when, event in certified.arrivals if "Certification Report" in event.get("stdout", ""))
    assert progress[0] < ended - 2, "a job of two seconds was still to come"

    assert launch("report", {}).report == certified.report
    quarantined = launch("quarantine", survey | certified.artifacts)
    assert (quarantined.status, four.released(), four.marks()["gpu-0002"]["cordoned"]) == ("successful", [], True)
    released = launch("release", survey | quarantined.artifacts).artifacts["readiness_gpu_handoff"]
    assert released["released_nodes"] == four.released() == ["gpu-0000", "gpu-0001", "gpu-0003"]


def test_ansible_builder_accepts_the_execution_environment(tmp_path):
    done = execute([BIN / "ansible-builder", "create", "--context", tmp_path], environment())
    assert done.returncode == 0, done.stdout
    assert (tmp_path / "_build/requirements.txt").read_text() == (ROOT / "requirements.txt").read_text()
