"""The client and the watch, against a scripted server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.client import Client
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.connection import connect
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.refusals import (
    ApiError,
    UnreachableError,
)
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.transport import (
    FIRST_CONTACT,
    MID_RUN,
    Stream,
    Transport,
)
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.watch import Watch
from support.labs import eventually


@pytest.fixture
def server():
    replies, requests = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            requests.append((self.path, self.headers.get("Authorization")))
            status, *objects = replies.pop(0) if replies else (403, {"message": "the script is over"})
            if not status:  # it hangs up
                return
            self.send_response(status)
            self.end_headers()
            self.wfile.write("\n".join(map(json.dumps, objects)).encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield Client(connect({"host": f"http://127.0.0.1:{http.server_port}", "api_key": "token"})), replies, requests
        http.shutdown()


def page(version, *names, more=None):
    return {"metadata": {"resourceVersion": version, "continue": more}, "items": [item(name) for name in names]}


def item(name, version="0"):
    return {"metadata": {"name": name, "uid": name, "resourceVersion": version}}


def test_overload_is_retried_and_a_refusal_is_not(server):
    client, replies, requests = server
    replies += [
        (429, {}),
        (503, {}),
        (200, {"ok": True}),
        (401, {"message": "Unauthorized"}),
        (500, {"message": "etcd"}),
    ]
    assert client.get("/a") == {"ok": True}
    with pytest.raises(ApiError, match="renew the kubeconfig or the token"):
        client.get("/b")
    client.patience = 0
    with pytest.raises(UnreachableError, match="cannot serve the request: etcd"):
        client.get("/c")
    assert requests == [(f"/{name}?", "Bearer token") for name in "aaabc"]


def test_a_run_outlasts_a_minute_s_outage(server, monkeypatch):
    (client, replies, _), slept = server, []
    clock = SimpleNamespace(monotonic=lambda: 1 + sum(slept), sleep=slept.append)
    monkeypatch.setattr(f"{Transport.__module__}.time", clock)
    client.patience = MID_RUN
    replies += [*[(None,)] * 16, (200, {"ok": True})]
    assert (client.get("/a"), sum(slept) > 60, client.recovering) == ({"ok": True}, True, True)


def test_a_create_whose_answer_was_lost_finds_its_object(server):
    client, replies, _ = server
    replies += [(504, {}), (409, {"message": "exists"}), (200, item("made"))]
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "made", "namespace": "ns"}}
    assert client.ensure(job) == item("made")


def test_a_watch_resumes_relists_when_expired_and_dies_loudly(server):
    client, replies, requests = server
    replies += [
        (200, page("1", "a", more="next")),
        (200, page("1", "b")),
        (200, {"type": "DELETED", "object": item("a", "2")}),
        (200, {"type": "ERROR", "object": {"code": 410}}),
        (200, page("9", "b", "c")),
    ]
    watch = Watch(client, "/pods", {}, lambda raw: raw["metadata"]["name"], threading.Event())
    eventually(lambda: watch.items() == ["b", "c"])
    with pytest.raises(ApiError, match="the script is over"):
        eventually(lambda: not watch.items())
    assert [path.rpartition("resourceVersion=")[2] for path, _ in requests if "watch=1" in path] == ["1", "2", "9"]


def kubeconfig(server):
    return {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "k", "user": "u"}}],
        "clusters": [{"name": "k", "cluster": {"server": server}}],
        "users": [{"name": "u", "user": {"token": "from-file"}}],
    }


def test_where_the_cluster_comes_from(tmp_path, monkeypatch):
    file = tmp_path / "config"
    file.write_text(json.dumps(kubeconfig("https://env.invalid")))
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path / 'absent'}:{file}")
    assert connect({}).target.startswith("https://env.invalid (kubeconfig ")
    assert connect({"kubeconfig": kubeconfig("https://inline.invalid")}).configuration.host == "https://inline.invalid"
    direct = connect({"host": "direct.invalid", "api_key": "own"}).configuration
    assert (direct.host, direct.auth_settings()["BearerToken"]["value"]) == ("https://direct.invalid", "Bearer own")
    with pytest.raises(ReadinessError, match="Check the file and the context"):
        connect({"context": "other"})
    with pytest.raises(ReadinessError, match="absent does not exist"):
        connect({"kubeconfig": str(tmp_path / "absent")})
    file.write_text("token: [s3cret")
    with pytest.raises(ReadinessError, match="not a valid kubeconfig") as error:
        connect({})
    assert "s3cret" not in str(error.value)


def test_a_list_goes_on_when_its_token_expires(server):
    client, replies, requests = server
    replies += [(200, page("1", "a", more="old")), (410, {"message": "expired", "metadata": {"continue": "new"}})]
    replies.append((200, page("7", "b")))
    assert [each["metadata"]["name"] for each in client.items("/pods")] == ["a", "b"]
    assert requests[-1][0].endswith("continue=new")


FORBIDDEN = (403, {"message": 'User "u" cannot watch resource "pods"'})
UNKNOWN, UNREADY, OK = (401, {"message": "Unauthorized"}), (500, {}), (200, {"ok": True})


@pytest.mark.parametrize(
    "start",
    [
        [FORBIDDEN, OK],
        [FORBIDDEN, UNREADY],
        [FORBIDDEN, FORBIDDEN, FORBIDDEN, OK],
        [UNKNOWN, UNKNOWN],
        [(None,), FORBIDDEN, (None,)],
    ],
)
def test_a_server_that_has_just_started_may_not_know_our_role_yet(server, start):
    client, replies, requests = server
    client.patience = MID_RUN
    replies += [*start, OK]
    assert (client.get("/a"), replies, requests[-1][0]) == ({"ok": True}, [], "/a?")


@pytest.mark.parametrize(
    ("patience", "script", "asked"),
    [
        (FIRST_CONTACT, [FORBIDDEN], ["/a?"]),
        (MID_RUN, [FORBIDDEN, OK, FORBIDDEN], ["/a?", "/readyz", "/a?"]),
        (MID_RUN, [FORBIDDEN, (404, {}), FORBIDDEN], ["/a?", "/readyz", "/a?"]),
        (MID_RUN, [FORBIDDEN, UNREADY, FORBIDDEN], ["/a?", "/readyz", "/a?"]),
    ],
)
def test_a_missing_permission_is_still_named(server, monkeypatch, patience, script, asked):
    monkeypatch.setattr(f"{Transport.__module__}._STARTING", 0)
    client, replies, requests = server
    client.patience = patience
    replies += script
    with pytest.raises(ApiError, match="Grant that permission"):
        client.get("/a")
    assert [path for path, _ in requests] == asked


def test_what_is_read_after_an_interrupt_is_not_taken_for_lines():
    class Response:
        def stream(self, _size):
            yield b"whole\nha"
            yield b"\x17\x03\x03\x87\n"  # a TLS socket that was shut down hands over its records undecrypted

        def close(self):
            pass

        shutdown = close

    stream = Stream(Response())
    lines = stream.lines()
    assert next(lines) == b"whole"
    stream.interrupt()
    with pytest.raises(UnreachableError, match="interrupted"):
        next(lines)
