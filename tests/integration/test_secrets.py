"""Secrets of each length, given in each way, reach the pods and nothing else."""

import base64
import itertools
import json

import pytest
from support.builders import workload_run
from support.labs import eventually
from support.playbooks import command, environment, started
from support.scanning import LENGTHS, in_config_maps, in_folder, leaks, secret

WAYS = ("variable", "password in a URL", "user in a URL", "argument", "cluster")
SECRETS = {(way, length): secret(length, WAYS.index(way)) for way, length in itertools.product(WAYS, LENGTHS)}


def with_secrets(program):
    env, arguments = [], []
    for length in LENGTHS:
        env += [
            {"name": f"HF_{length}_TOKEN", "value": SECRETS["variable", length]},
            {"name": f"INDEX_{length}", "value": f"https://me:{SECRETS['password in a URL', length]}@index.invalid/a"},
            {"name": f"REPO_{length}", "value": f"https://{SECRETS['user in a URL', length]}@git.invalid/a"},
            {"name": f"THEIRS_{length}", "valueFrom": {"secretKeyRef": {"name": "theirs", "key": str(length)}}},
        ]
        arguments += ["--password", SECRETS["argument", length]]
    return workload_run(env=env, framework={"exec": {"command": program, "args": arguments}})


@pytest.mark.parametrize("program", [["sh", "train.sh"], ["train"]], ids=["with a shell", "without"])
def test_no_output_of_a_run_holds_one(pair, tmp_path, program):
    pair.kubectl("create", "namespace", pair.namespace)
    pair.kubectl(
        "create", "secret", "generic", "theirs", *(f"--from-literal={n}={SECRETS['cluster', n]}" for n in LENGTHS)
    )
    (printed := tmp_path / "printed.log").write_text("".join(f"using {each} now\n" for each in SECRETS.values()))
    pair.fault(f"all:replay={printed}", job_seconds=3)
    definition = with_secrets(program)
    planned = pair.call(definition, state="planned")

    (variables := tmp_path / "variables.json").write_text(json.dumps({"certify_definition": definition}))
    argv = command("certify", pair.output, "-vvvv", f"-e@{variables}", namespace=pair.namespace)
    with started(argv, environment(KUBECONFIG=pair.kubeconfig)) as process:
        told = "".join(itertools.takewhile(lambda line: "Started run" not in line, process.stdout))
        eventually(lambda: pair.list("pods", "labelSelector=readiness.gpu/job&fieldSelector=status.phase%3DRunning"))
        specs, held = pair.kubectl("get", "jobs,pods,events", "--output=json"), pair.list("secrets")
        logs = eventually(lambda: pair.kubectl("logs", "--selector=readiness.gpu/job", "--tail=-1", "--follow"))
        told += process.stdout.read()

    assert (process.returncode, pair.report["result"]) == (0, "PASSED"), told
    given = {base64.b64decode(value).decode() for each in held for value in each["data"].values()}
    assert given >= set(SECRETS.values()), "the pods get them all"
    files, journal = in_folder(pair.output), in_config_maps(pair.list("configmaps"))
    assert ("using ******** now" in files, "HF_4_TOKEN" in journal, "HF_4_TOKEN" in specs) == (True, True, True)
    assert leaks(SECRETS.values(), plan=str(planned), console=told, specs=specs, files=files, journal=journal) == []
    if program[0] == "sh":
        assert ("using" in logs, leaks([SECRETS["cluster", n] for n in LENGTHS], kubelet=logs)) == (True, [])
