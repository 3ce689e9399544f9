"""Signing and checking, also against OpenSSL's keys and another implementation of DSSE."""

import base64
import json
import shutil
from dataclasses import replace

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.certificates import checking
from ansible_collections.readiness.gpu.plugins.module_utils.certificates.coverage import coverage_of
from ansible_collections.readiness.gpu.plugins.module_utils.certificates.envelope import private_key, public_key, seal
from ansible_collections.readiness.gpu.plugins.module_utils.certificates.issuing import issue
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.reports.files import write_reports
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.fleet.nodes import read_node
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat
from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey
from support.builders import CATALOG, category, document
from support.outputs import inspected, keys, machines, whole_run, written

EXPIRY = 1000.0
CHECKS = document(category("inventory"), category())
ECDSA = ("ec", "-pkeyopt", "ec_paramgen_curve:P-256")


class Signed:
    def __init__(self, tmp_path, *algorithm, simulated=False):
        self.key, self.public = (file.read_text() for file in keys(tmp_path, *algorithm))
        self.outcome = whole_run(machines(2, simulated=simulated), {"all": inspected}, definition=CHECKS)
        self.folder = written(self.outcome, tmp_path / "out")
        assert self.issue()
        self.text = (self.folder / "certificate.json").read_text()

    def issue(self):
        covered = coverage_of(self.outcome, self.outcome.plan.nodes, self.folder, EXPIRY)
        return issue(self.outcome, covered, self.folder, private_key(self.key))

    def opened(self, text=None):
        return checking.opened(text or self.text, public_key(self.public))

    def problems(self, now=600, *, allow_simulated=False):
        return " ".join(checking.problems(self.opened(), self.folder, now, allow_simulated=allow_simulated))


@pytest.fixture
def signed(tmp_path):
    return Signed(tmp_path)


@pytest.mark.parametrize("algorithm", [(), ECDSA, ("ec", "-pkeyopt", "ec_paramgen_curve:P-384")])
def test_another_implementation_accepts_the_envelope(tmp_path, algorithm):
    signed = Signed(tmp_path, *algorithm)
    envelope = Envelope.from_dict(json.loads(signed.text))
    (key_id,) = envelope.signatures
    assert envelope.verify([SSlibKey.from_crypto(public_key(signed.public), key_id)], 1)
    said = json.loads(envelope.payload)["predicate"]
    assert said["nodes"][1]["gpus"] == [{"index": 0, "uuid": "GPU-n1", "name": "H100"}]
    assert (said["nodes"][1]["driver"], said["nodes"][1]["identity"]["machineID"]) == ("580", "machine-1")
    assert said["checks"][1]["images"] == ["nvcr.io/nvidia/pytorch:26.01-py3"]
    assert said["checks"][1]["limits"][0]["origin"] == "expected"
    assert (signed.problems(), signed.issue()) == ("", False)


def test_any_changed_byte_of_the_payload_fails(signed):
    envelope = json.loads(signed.text)
    payload = base64.b64decode(envelope["payload"])
    changed = [payload[:at] + bytes([payload[at] ^ 1]) + payload[at + 1 :] for at in range(0, len(payload), 7)]
    spelt = [base64.b64encode(each).decode() for each in changed]
    end = len(envelope["payload"].rstrip("=")) - 1
    spelt += [envelope["payload"][:end] + letter + envelope["payload"][end + 1 :] for letter in "ABCDQRSTghijwxyz0123"]
    for each in set(spelt) - {envelope["payload"]}:
        with pytest.raises(ReadinessError, match=r"signature is wrong|damaged"):
            signed.opened(json.dumps(envelope | {"payload": each}))


def test_any_changed_or_missing_file_fails(signed):
    for file in [file for file in signed.folder.rglob("*") if file.is_file() and file.name != "certificate.json"]:
        data, name = file.read_bytes(), str(file.relative_to(signed.folder))
        file.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
        assert f"changed since it was signed: {name}" in signed.problems()
        file.unlink()
        assert ("missing" in signed.problems()) == name.startswith("evidence/")
        file.write_bytes(data)
    shutil.rmtree(signed.folder / "evidence")
    assert signed.problems() == "", "the bundle holds the logs"
    (signed.folder / "evidence.tar.gz").unlink()
    assert "missing" in signed.problems()


@pytest.mark.parametrize("name", ["extra.log", "gate-id/extra.log", "gate-id/0/extra.log"])
def test_a_file_that_is_put_among_the_evidence_fails(signed, name):
    (signed.folder / "evidence" / name).write_text("All is well.")
    assert f"added since it was signed: evidence/{name}" in signed.problems()


@pytest.mark.parametrize("algorithm", [(), ECDSA])
def test_another_key_fails(signed, tmp_path, algorithm):
    signed.public = keys(tmp_path, *algorithm)[1].read_text()
    with pytest.raises(ReadinessError, match="another key"):
        signed.opened()


def test_expired_and_simulated_ones_are_refused(tmp_path):
    signed = Signed(tmp_path, simulated=True)
    assert ("simulated" in signed.problems(), signed.problems(allow_simulated=True)) == (True, "")
    assert "expired at 1970-01-01T00:16:40Z" in signed.problems(EXPIRY, allow_simulated=True)


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"payload": 1, "signatures": 2}', "[" * 100_000])
def test_what_is_no_envelope(signed, text):
    with pytest.raises(ReadinessError, match="damaged"):
        signed.opened(text or " ")


def test_a_statement_of_another_kind_or_a_later_format(signed):
    payload = base64.b64decode(json.loads(signed.text)["payload"])
    for old, new, words in ((b"urn:", b"urx:", "not a certificate"), (b'Version":1', b'Version":2', "reads format 1")):
        with pytest.raises(ReadinessError, match=words):
            signed.opened(seal(payload.replace(old, new), private_key(signed.key)))


def test_a_log_that_was_edited_is_not_signed_but_an_excerpt_is(signed):
    log = signed.folder / signed.outcome.results[0].evidence.path
    log.write_text("All is well.")
    with pytest.raises(ReadinessError, match="has changed since the run"):
        signed.issue()
    log.unlink()
    write_reports(signed.outcome, signed.folder)
    assert signed.issue()


def test_keys_as_people_give_them(signed):
    key = private_key(signed.key)
    ssh = key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()).decode()
    forms = [
        "\ufeff" + signed.key.replace("\n", "\r\n"),
        signed.key.replace("\n", " "),
        signed.key.replace("\n", "\\n"),
    ]
    assert {private_key(text).private_bytes_raw() for text in (*forms, ssh)} == {key.private_bytes_raw()}
    line = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
    assert public_key(f"{line} a comment\n") == key.public_key()


def test_a_wrong_key_is_named_and_not_quoted(signed, tmp_path):
    body = signed.key.splitlines()[1]
    wrong = {
        "is a public key": signed.public,
        "not a private key": signed.key.replace(body, body[8:]),
        "another kind": keys(tmp_path, "ed448")[0].read_text(),
        "passphrase": signed.key.replace("PRIVATE", "ENCRYPTED PRIVATE"),
    }
    for words, text in wrong.items():
        with pytest.raises(ReadinessError, match=words) as caught:
            private_key(text)
        assert body[8:] not in str(caught.value)


def test_drift_is_named(signed):
    said, objects = signed.opened().predicate, machines(3)
    objects[0]["status"]["nodeInfo"] |= {"kernelVersion": "6.14.0", "bootID": "second"}
    nodes = {raw["metadata"]["name"]: read_node(raw, CATALOG) for raw in (objects[0], objects[2])}
    assert list(checking.node_drift(said, nodes)) == [
        ("n0", "has kernel 6.14.0, and had 6.8.0"),
        ("n1", "is no longer in the cluster"),
        ("n2", "was added"),
    ]
    first, second = signed.outcome.conclusion.nodes
    assert list(checking.gpu_drift(said.nodes[0], nodes["n0"], first)) == []
    assert list(checking.gpu_drift(said.nodes[0], nodes["n0"], second)) == [
        "no longer has GPU 0 (GPU-n0)",
        "has a new GPU 0 (GPU-n1)",
    ]
    busy = replace(first, reason="Busy", signals=replace(first.signals, inventory=None))
    assert "was rebooted" in next(checking.gpu_drift(said.nodes[0], nodes["n0"], busy))
    assert list(checking.gpu_drift(said.nodes[0], read_node(machines(1)[0], CATALOG), busy)) == []
