"""What every entry's pods may do, and where users' text ends up in them."""

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.model.job import JobKey
from support.builders import FOR_ANY_GPU, RDMA, category, document, manifests, nodes

TEXT = "a b; `id` 'c' \"d\" | e"


@pytest.mark.parametrize("entry", FOR_ANY_GPU)
def test_no_token_no_privilege_and_no_text_in_a_command(entry):
    labels = {"topology.kubernetes.io/rack": TEXT, "node.kubernetes.io/instance-type": TEXT}
    definition = document(category(entry.partition("/")[2], env=[{"name": "NOTE", "value": TEXT}]))
    made = manifests(definition, nodes(4, labels=labels, devices={RDMA: "63"}))
    job = made.bare_pod(JobKey(0, 0, 0))["spec"]
    assert {"name": "NOTE", "value": TEXT} in job["containers"][0]["env"]
    for pod in (job, made.pull_pod(made.pulls()[0])["spec"]):
        assert pod["automountServiceAccountToken"] is False
        assert not any("hostPath" in volume for volume in pod.get("volumes", []))
        for container in pod["containers"] + pod.get("initContainers", []):
            security = container.get("securityContext", {})
            assert "privileged" not in security
            assert set(security.get("capabilities", {}).get("add", [])) <= {"IPC_LOCK", "SYS_CHROOT", "SYSLOG"}
            assert "`id`" not in str([container.get(field) for field in ("command", "args", "startupProbe")])
