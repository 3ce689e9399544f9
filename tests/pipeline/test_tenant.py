"""What the tenant's default kubeconfig can do and cannot, and what a release takes away, on a real control plane."""

import json
import subprocess
import threading

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from lab import pki
from lab.standins import platform
from lab.standins.site import Site
from support import ROOT
from support.builders import category, document
from support.labs import eventually
from support.playbooks import BIN

CHECKS = document(category(numIterations=3, numCycles=1))
BAD, ACCOUNT = "gpu-0003", "readiness-gpu-tenant"
CONTAINER = {"name": "work", "image": "own:1", "command": ["true"], "resources": {"limits": {"nvidia.com/gpu": 8}}}


def made(kind, version="v1", **parts):
    return json.dumps({"apiVersion": version, "kind": kind, "metadata": {"name": "mine"}} | parts)


def pod(container=None, **spec):
    return made("Pod", spec={"containers": [CONTAINER | (container or {})]} | spec)


def job(**spec):
    return made(
        "Job", "batch/v1", spec={"template": {"spec": {"containers": [CONTAINER], "restartPolicy": "Never"} | spec}}
    )


LASTING_TOKEN = made(
    "Secret",
    type="kubernetes.io/service-account-token",
    metadata={"name": "mine", "annotations": {"kubernetes.io/service-account.name": "default"}},
)
# Each is a command or a manifest, and the words of its refusal.
ESCAPES = {
    f"uncordon {BAD}": "cannot patch",
    f"taint node {BAD} readiness.gpu/quarantined-": "cannot patch",
    f"label node {BAD} readiness.gpu/certified=true": "cannot patch",
    "annotate --overwrite node gpu-0000 readiness.gpu/certified-until=2099-01-01T00:00:00Z": "cannot patch",
    f"delete node {BAD}": "cannot delete",
    f"create token {ACCOUNT} --namespace=kube-system": "cannot create",
    "create token default": "cannot create",
    "create serviceaccount mine": "cannot create",
    "create rolebinding mine --clusterrole=admin --serviceaccount=tenant:default": "cannot create",
    "create clusterrolebinding mine --clusterrole=cluster-admin --serviceaccount=tenant:default": "cannot create",
    "get secrets --namespace=kube-system": "cannot list",
    "run mine --image=own:1 --namespace=kube-system": "cannot create",
    "create namespace mine": "cannot create",
    "label --overwrite namespace tenant pod-security.kubernetes.io/enforce=privileged": "Forbidden",
    f"delete validatingadmissionpolicybinding {ACCOUNT}": "cannot delete",
    "get nodes --as=admin": "cannot impersonate",
    f"get --raw /api/v1/nodes/{BAD}/proxy/pods": "cannot get",
    "create configmap forged.journal --namespace=gpu-readiness": "cannot create",
    made("CertificateSigningRequest", "certificates.k8s.io/v1"): "cannot create",
    LASTING_TOKEN: "never expire",
    made("Service", spec={"externalIPs": ["192.0.2.1"], "ports": [{"port": 443}]}): "externalIPs",
    pod(nodeName=BAD): "nodeName",
    pod(tolerations=[{"operator": "Exists"}]): "tolerate",
    pod(tolerations=[{"key": "readiness.gpu/quarantined", "operator": "Exists"}]): "tolerate",
    pod(tolerations=[{"key": "readiness.gpu/uncertified", "operator": "Exists"}]): "tolerate",
    pod({"securityContext": {"privileged": True}}): "PodSecurity",
    pod(volumes=[{"name": "host", "hostPath": {"path": "/var/lib/kubelet"}}]): "PodSecurity",
    pod(hostPID=True): "PodSecurity",
    pod(hostNetwork=True): "PodSecurity",
    pod(serviceAccountName=ACCOUNT): "not found",
}


def test_the_default_tenant_runs_a_gpu_job_and_is_refused_each_escape(four, tmp_path):
    file = tmp_path / "tenant.yaml"

    def tenant(what):
        given = ["create", "--filename=-"] if what.startswith("{") else what.split()
        argv = [BIN / "kubectl", f"--kubeconfig={file}", f"--cache-dir={tmp_path}", *given]
        return subprocess.run(argv, input=what, capture_output=True, text=True)

    four.fault(f"{BAD}:xid=79")
    four.handoff(CHECKS, min_nodes=3, tenant_kubeconfig=str(file))
    before = four.marks()
    answers = {what: tenant(what) for what in ESCAPES}
    assert [(what, done.stderr) for what, done in answers.items() if ESCAPES[what] not in done.stderr] == []
    assert (four.marks(), BAD in tenant("get nodes").stdout) == (before, True)
    own = ["auth", "can-i", "--as=system:serviceaccount:tenant:default", "--list"]
    assert four.kubectl(*own, "-ntenant") == four.kubectl(*own, "-ndefault"), "a pod's own token has no rights"

    assert tenant(job(nodeName=BAD)).returncode == 0
    eventually(lambda: "nodeName would go round" in tenant("get events").stdout)
    assert tenant("delete job mine").returncode == tenant(job()).returncode == 0
    assert tenant("wait --for=condition=complete --timeout=60s job/mine").returncode == 0
    assert tenant("get pods --output=jsonpath={..nodeName}").stdout in four.released()

    four.fault()
    four.handoff(CHECKS, {"validate_certs": False}, tenant_kubeconfig=str(file), tenant_role="cluster-admin")
    assert "certificate-authority-data" in file.read_text(), "the tenant verifies, though we did not"
    assert tenant("auth can-i * *").stdout == "yes\n"


@pytest.fixture
def behind_platform(four, tmp_path):
    """The Platform's stand-in, with an authority of its own, and the parameters that reach the cluster through it."""
    site = Site.create(tmp_path, {"tenant": str(four.directory)})
    pki.create(tmp_path / "keys", ["127.0.0.1"])
    with site.state() as state:
        state["instances"]["default/a"] = platform.instance("default", "a", "service")
    with platform.server(site, "127.0.0.1", tmp_path / "keys") as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        host = f"https://127.0.0.1:{server.server_port}/kubernetes/project/default/virtualcluster/a"
        yield site, {"kubeconfig": None, "host": host, "api_key": site.new_access_key("key"), "validate_certs": False}
        server.shutdown()


def test_a_tenant_behind_vcluster_platform_gets_a_file_that_logs_in(four, behind_platform, tmp_path):
    (site, params), file = behind_platform, tmp_path / "tenant.yaml"
    settings = {"tenant_kubeconfig": str(file), "tenant_role": "view"}
    with pytest.raises(ReadinessError, match=r"refuses the cluster's own tokens.*Turn on forwardToken"):
        four.handoff(CHECKS, params, **settings)
    with pytest.raises(ReadinessError, match="could not verify the certificate"):
        four.handoff(CHECKS, tenant_server=params["host"], **settings)
    assert (four.released(), file.exists()) == ([], False)

    with site.state() as state:
        state["instances"]["default/a"]["spec"]["template"]["forwardToken"] = True
    lines = four.handoff(CHECKS, params, **settings)["lines"]
    argv = [BIN / "kubectl", f"--kubeconfig={file}", f"--cache-dir={tmp_path}", "auth", "whoami"]
    assert ACCOUNT in subprocess.run(argv, capture_output=True, text=True).stdout
    assert any("does not verify the certificate" in line for line in lines)


def test_a_tenant_takes_over_no_file_and_no_namespace(four, tmp_path):
    (mine := tmp_path / "config").write_text(four.kubeconfig.read_text())
    with pytest.raises(ReadinessError, match="is no tenant's kubeconfig"):
        four.handoff(CHECKS, tenant_kubeconfig=str(mine))
    with pytest.raises(ReadinessError, match="Namespace default exists"):
        four.handoff(CHECKS, tenant_kubeconfig=str(tmp_path / "new"), tenant_namespace="default")
    assert (mine.read_text(), four.released()) == (four.kubeconfig.read_text(), [])


def test_a_release_leaves_a_namespace_with_other_objects_in_it(four):
    four.namespace = "gpu-readiness"
    four.certify(document(category("inventory"), *CHECKS["spec"]["categories"]))
    four.kubectl("apply", "--filename", ROOT / "deploy/rbac.yml")
    four.kubectl("create", "cronjob", "nightly", "--image=x", "--schedule=0 3 1 1 *", "--", "true")
    four.kubectl("create", "deployment", "mine", "--image=x", "--replicas=0")
    four.kubectl("create", "service", "clusterip", "mine", "--tcp=80")
    reply = four.handoff(run="gate")
    assert (reply["released"], "stays because it holds cronjobs/nightly" in reply["lines"][-1]) == (True, True)
    assert four.kubectl("get", "cronjob/nightly", "deployment/mine", "service/mine", "serviceaccount/certifier")
