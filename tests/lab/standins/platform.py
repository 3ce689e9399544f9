"""vCluster Platform's server: the login, its records of tenants, the proxy before them, and the join script."""

import base64
import contextlib
import hashlib
import http.client
import json
import re
import secrets
import ssl
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from lab.api import Json
from lab.standins.site import Site, find

SCRIPT = Path(__file__).parent / "files/join.sh"
MANAGEMENT = "/kubernetes/management/apis/management.loft.sh/v1"
PROXIED = re.compile(r"/kubernetes/project/([^/]+)/virtualcluster/([^/]+)(/.*)")
INSTANCE = re.compile(rf"{MANAGEMENT}/namespaces/p-([^/]+)/virtualclusterinstances/([^/?]+)")


def instance(project: str, name: str, service_uid: str, cluster: str = "tenant") -> Json:
    """The Platform's record of a tenant that was deployed with Helm. `cluster` is the lab that answers for it."""
    return {
        "metadata": {"name": name, "namespace": f"p-{project}", "annotations": {"lab": cluster}},
        "spec": {"external": True, "template": {}},
        "status": {"serviceUID": service_uid},
    }


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    site: Site

    def setup(self) -> None:
        super().setup()
        self._upstreams: dict[tuple[str, bool], http.client.HTTPSConnection] = {}

    def handle(self) -> None:
        with contextlib.suppress(OSError, http.client.HTTPException):  # either side may hang up on a watch
            super().handle()

    def log_message(self, *_: object) -> None:
        """A request's line may hold a token."""

    def _answer(self, status: int, body: Json | str = "") -> None:
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _serve(self) -> None:
        body, address = self.rfile.read(int(self.headers["Content-Length"] or 0)), urlsplit(self.path)
        state = self.site.read()
        logged_in = self.headers.get("Authorization", "").removeprefix("Bearer ") in state["access_keys"]
        if address.path == "/node/join":
            self._join_script(parse_qs(address.query).get("token", [""])[0])
        elif address.path == "/auth/password/login":
            self._log_in(json.loads(body))
        elif found := PROXIED.fullmatch(self.path):
            self._proxy(state["instances"].get(f"{found[1]}/{found[2]}"), found[3], body, logged_in)
        elif not logged_in:
            self._answer(401, {"message": "Unauthorized"})
        elif (self.command, address.path) == ("GET", f"{MANAGEMENT}/virtualclusterinstances"):
            self._answer(200, {"metadata": {}, "items": list(state["instances"].values())})
        elif self.command == "PATCH" and (found := INSTANCE.match(self.path)):
            with self.site.state() as state:
                record = state["instances"][f"{found[1]}/{found[2]}"]
                record["spec"]["template"] |= json.loads(body)["spec"]["template"]
            self._answer(200, record)
        else:
            self._answer(404)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def _log_in(self, given: Json) -> None:
        found = self.site.api("host").items("/api/v1/secrets", "fieldSelector=metadata.name%3Dloft-user-secret-admin")
        if not found:
            return self._answer(404)
        digest = hashlib.sha256(given["password"].encode()).hexdigest().encode()
        if (given["username"], digest) != ("admin", base64.b64decode(found[0]["data"]["password"])):
            return self._answer(401)
        return self._answer(200, {"accessKey": self.site.new_access_key(secrets.token_hex(32))})

    def _proxy(self, record: Json | None, path: str, body: bytes, logged_in: bool) -> None:
        """It takes the Platform's own keys. A tenant's token gets through only where tokens are forwarded."""
        if not record:
            return self._answer(404, {"message": "virtual cluster not found"})
        if not logged_in and not record["spec"]["template"].get("forwardToken"):
            return self._answer(401, {"message": "Unauthorized"})
        passed = ("Accept", "Content-Type", "User-Agent", *([] if logged_in else ["Authorization"]))
        upstream = self._upstream(record["metadata"]["annotations"]["lab"], logged_in)
        upstream.request(self.command, path, body or None, {k: self.headers[k] for k in passed if k in self.headers})
        reply = upstream.getresponse()
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.getheader("Content-Type", "text/plain"))
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        while chunk := reply.read1():
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        reply.close()
        self.wfile.write(b"0\r\n\r\n")
        return None

    def _upstream(self, cluster: str, as_admin: bool) -> http.client.HTTPSConnection:
        if (cluster, as_admin) not in self._upstreams:
            keys = self.site.cluster(cluster) / "pki"
            tls = ssl.create_default_context(cafile=keys / "ca.crt")
            if as_admin:
                tls.load_cert_chain(keys / "admin.crt", keys / "admin.key")
            server = urlsplit((keys / "server.url").read_text()).netloc
            self._upstreams[cluster, as_admin] = http.client.HTTPSConnection(server, context=tls)
        return self._upstreams[cluster, as_admin]

    def _join_script(self, token: str) -> None:
        identifier, _, secret = token.partition(".")
        found = find(self.site.api("tenant"), f"/api/v1/namespaces/kube-system/secrets/bootstrap-token-{identifier}")
        tenant = self.site.read()["tenant"]
        if not tenant or not found or base64.b64decode(found["data"]["token-secret"]).decode() != secret:
            return self._answer(401)
        endpoint = (self.site.cluster("tenant") / "pki/server.url").read_text().removeprefix("https://")
        configuration = {
            "apiVersion": "kubeadm.k8s.io/v1beta4",
            "kind": "JoinConfiguration",
            "discovery": {
                "bootstrapToken": {"apiServerEndpoint": endpoint, "token": token, "unsafeSkipCAVerification": True}
            },
            "nodeRegistration": {
                "name": "@NAME@",
                "taints": tenant["taints"],
                "kubeletExtraArgs": [{"name": "provider-id", "value": "vcluster://@NAME@"}],
            },
        }
        return self._answer(200, SCRIPT.read_text().replace("@CONFIGURATION@", json.dumps(configuration, indent=1)))


def server(site: Site, address: str, keys: Path) -> ThreadingHTTPServer:
    """`keys` is the folder of its certificate."""
    made = ThreadingHTTPServer((address, 0), type("Handler", (Handler,), {"site": site}))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(keys / "server.crt", keys / "server.key")
    made.socket = tls.wrap_socket(made.socket, server_side=True, do_handshake_on_connect=False)
    return made
