"""Runs the provisioning roles as a user would, always with -vvv, and searches all that they leave for secrets."""

import base64
import contextlib
import http.client
import itertools
import json
import os
import re
import subprocess
import threading
from dataclasses import dataclass

import pytest
from lab import control_plane, processes
from lab.api import Api
from lab.standins import setup

from . import ROOT, SHARED
from .arguments import ArgumentSampler
from .playbooks import BIN, environment

TAINT = "readiness.gpu/uncertified"


def need_shared_charts():
    if not (SHARED / "chart-values").is_dir() or not (SHARED / "crds").is_dir():
        pytest.skip("needs ../shared/chart-values and ../shared/crds")


@dataclass
class Ran:
    code: int
    output: str

    @property
    def changes(self):
        """Of each playbook that ran, the tasks that changed something."""
        recaps = self.output.split("PLAY RECAP")[1:]
        return [sum(map(int, re.findall(r"ok=\d+ +changed=(\d+)", recap))) for recap in recaps]

    @property
    def errors(self):
        return [text[:2000] for text in re.findall(r"(?ms)^(?:fatal:|\[ERROR\]).*?(?=^$)", self.output)]

    def says(self, text):
        """However Ansible has wrapped or indented it."""
        return " ".join(text.split()) in " ".join(self.output.split())

    def assert_refused(self, *texts):
        assert self.code != 0
        assert [text for text in texts if not self.says(text)] == []


def forms(secret):
    return {secret, base64.b64encode(secret.encode()).decode()}


class Workplace:
    """A controller with a home and a temporary folder of its own, beside the stand-ins."""

    def __init__(self, site, folder):
        self.site, self.folder, self.netns = site, folder, site.settings["netns"]
        self.home, self.temporary = folder / "home", folder / "tmp"
        self.inventory = folder / "inventory.json"
        for each in (self.home, self.temporary):
            each.mkdir()
        self.inventory.write_text(json.dumps({"all": {"vars": setup.variables(site)}}))
        self.tokens, self._runs = set(), itertools.count()

    def add_hosts(self, names, **variables):
        inventory = json.loads(self.inventory.read_text())
        inventory["gpu_nodes"] = {"hosts": dict.fromkeys(names), "vars": variables}
        self.inventory.write_text(json.dumps(inventory))

    def environment(self, **more):
        own = {
            "HOME": self.home,
            "TMPDIR": self.temporary,
            "PATH": os.pathsep.join(map(str, [self.site.directory / "bin", BIN, os.environ["PATH"]])),
            "KUBECONFIG": self.site.cluster("gpu") / "kubeconfig",
            "SSL_CERT_FILE": self.site.cluster("tenant") / "pki/ca.crt",
            "NGC_KEY": self.site.settings["ngc_key"],
            "VCLUSTER_PLATFORM_PASSWORD": self.site.settings["password"],
            "GCP_PROJECT_ID": "lab-project",
            "LAB_STANDINS": self.site.directory,
            "LAB_INVENTORY": self.inventory,
            "ANSIBLE_CONFIG": ROOT / "ansible.cfg",
            "ANSIBLE_VERBOSITY": 3,
            # A socket's path is short. Shared connections must not outlive a test that cuts a link.
            "ANSIBLE_SSH_CONTROL_PATH_DIR": self.site.directory,
            "ANSIBLE_SSH_ARGS": "-o ControlMaster=auto -o ControlPersist=10s",
            "NO_COLOR": 1,
        }
        return {key: value for key, value in environment(**own | more).items() if not key.lower().endswith("_proxy")}

    def _inside(self, argv):
        return [*(["ip", "netns", "exec", self.netns] if self.netns else []), *map(str, argv)]

    def tool(self, *argv, which="gpu", stdin=""):
        env = self.environment(KUBECONFIG=self.site.cluster(which) / "kubeconfig")
        return subprocess.run(
            self._inside(argv), env=env, input=stdin, text=True, check=True, stdout=subprocess.PIPE
        ).stdout

    def items(self, kind, *flags, which="gpu"):
        return json.loads(self.tool("kubectl", "get", kind, "--output=json", *flags, which=which))["items"]

    def releases(self, which="gpu"):
        listed = json.loads(self.tool("helm", "list", "--all-namespaces", "--output=json", which=which))
        return {release["name"]: release["status"] for release in listed}

    def watch_tokens(self):
        """From now until the lab goes, notes the secret half of every bootstrap token."""

        def watch():
            with control_plane.inside(self.netns), contextlib.suppress(OSError, http.client.HTTPException):
                path = "/api/v1/secrets?watch=true&resourceVersion=0&labelSelector=vcluster.loft.sh/token"
                while True:
                    with contextlib.suppress(TimeoutError):
                        for line in Api(self.site.cluster("tenant")).stream(path):
                            self.tokens.add(
                                base64.b64decode(json.loads(line)["object"]["data"]["token-secret"]).decode()
                            )

        threading.Thread(target=watch, daemon=True).start()

    def secrets(self):
        keys = [(self.site.cluster(which) / "pki/admin.key").read_text() for which in ("gpu", "host", "tenant")]
        given = [self.site.settings["ngc_key"], self.site.settings["password"].split()[0], *self.site.read()["issued"]]
        return {form for secret in [*given, *keys, *self.tokens] for form in forms(secret)} | {
            key.splitlines()[1] for key in keys
        }

    def run(self, *argv, **more):
        log = self.folder / f"output-{next(self._runs)}"
        hosts = [pid for name, pid in processes.running(self.site.cluster("tenant")).items() if name.startswith("gpu-")]
        with log.open("w") as file:
            streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
            process = subprocess.Popen(self._inside(argv), env=self.environment(**more), cwd=ROOT, **streams)
        arguments = ArgumentSampler([process.pid, *hosts])
        while process.poll() is None:
            arguments.sample()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.25)
        ran = Ran(process.returncode, log.read_text())
        print(f"{argv[1]} exited with {ran.code}; its output is in {log}", *ran.errors, sep="\n")
        assert "Traceback" not in ran.output, ran.output[ran.output.find("Traceback") :][:3000]
        self._search({"the output": ran.output, "a process's arguments": "\n".join(arguments.seen)})
        return ran

    def _search(self, places):
        places["a tool's arguments"] = (self.site.directory / "arguments").read_text()
        tenants = self.home / ".kube/gpu-readiness.yaml"  # the one file that is asked for
        for file in (file for folder in (self.home, self.temporary) for file in folder.rglob("*") if file.is_file()):
            if file == tenants:
                assert file.stat().st_mode & 0o777 == 0o600
            else:
                places[str(file)] = file.read_bytes().decode(errors="replace")
        secrets = self.secrets()
        leaks = [place for place, text in places.items() if any(secret in text for secret in secrets)]
        assert not leaks, f"a secret leaked into {leaks}"

    def play(self, playbook, *flags, environ=None, **variables):
        given = self.folder / "variables.json"
        given.write_text(json.dumps(variables, default=str))
        argv = [BIN / "ansible-playbook", f"readiness.gpu.{playbook}", f"--inventory={self.inventory}", f"-e@{given}"]
        return self.run(*argv, *flags, **environ or {})

    def role(self, name, /, *flags, environ=None, **variables):
        """One role, through the playbook, with variables named without their prefix."""
        named = {f"{name}_{key}": value for key, value in variables.items()}
        playbook = "teardown" if variables.get("state") == "absent" else "provision"
        return self.play(playbook, *flags, environ=environ, provision_components=name, **named)

    def molecule(self, scenario, **more):
        ran = self.run(BIN / "molecule", "test", f"--scenario-name={scenario}", **more)
        assert ran.code == 0
        check, _, converge, again, *_, removal, removal_again, _ = ran.changes
        assert min(check, converge, removal) > 0
        assert again == removal_again == 0
        return ran
