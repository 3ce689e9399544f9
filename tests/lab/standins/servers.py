"""Serves a chart repository, and vCluster Platform."""

import base64
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from lab.standins import platform
from lab.standins.site import Site


class Repository(BaseHTTPRequestHandler):
    site: Site

    def log_message(self, *_: object) -> None:
        """Nobody reads a log of downloads."""

    def _answer(self, status: int, body: bytes = b"") -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        login = base64.b64encode(f"$oauthtoken:{self.site.settings['ngc_key']}".encode()).decode()
        if address.path.startswith("/ngc/") and self.headers["Authorization"] != f"Basic {login}":
            return self._answer(401)
        file = self.site.directory / "repository" / Path(address.path).name
        return self._answer(200, file.read_bytes()) if file.is_file() else self._answer(404)


def main() -> None:
    site = Repository.site = Site()
    address = site.settings["address"]
    repository = ThreadingHTTPServer((address, 0), Repository)
    loft = platform.server(site, address, site.cluster("tenant") / "pki")
    with site.state() as state:
        state["repository"] = f"http://{address}:{repository.server_port}"
        state["platform"] = f"{address}:{loft.server_port}"
    threading.Thread(target=repository.serve_forever).start()
    loft.serve_forever()


if __name__ == "__main__":
    main()
