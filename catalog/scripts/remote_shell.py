"""Starts mpirun's daemons on the other pods of a job, for images that have no sshd.

`serve` runs in every pod. `ssh` takes the place of that program, as far as launchers use it: no input, no terminal.
A request is signed with the run's key over a challenge, so nothing else that reaches the port can run a command.
"""

from __future__ import annotations

import getopt
import hmac
import os
import selectors
import shutil
import socket
import socketserver
import struct
import subprocess
import sys
from pathlib import Path
from typing import Any

HEADER = struct.Struct("!BI")  # what follows, and its length
REQUEST, OUTPUT, ERRORS, EXIT = range(4)
CHALLENGE_BYTES = SIGNATURE_BYTES = 32
LONGEST = 1 << 20
PATIENCE = 10  # seconds, until the command has started
SSH_OPTIONS = "46AaCfGgKkMNnqsTtVvXxYyB:b:c:D:E:e:F:I:i:J:L:l:m:O:o:p:Q:R:S:W:w:"
NO_LOGIN = 255


def sign(key: bytes, challenge: bytes, command: bytes) -> bytes:
    return hmac.digest(key, challenge + command, "sha256")


def send(connection: socket.socket, kind: int, data: bytes) -> None:
    connection.sendall(HEADER.pack(kind, len(data)) + data)


def read(stream: Any, length: int) -> bytes:
    data: bytes = stream.read(length) if length <= LONGEST else b""
    if len(data) < length:
        raise ConnectionError("the connection was closed")
    return data


def receive(stream: Any) -> tuple[int, bytes]:
    kind, length = HEADER.unpack(read(stream, HEADER.size))
    return kind, read(stream, length)


def run(command: bytes, connection: socket.socket) -> None:
    # Like sshd it takes bash, which also runs the start-up hook that NVIDIA's images name in BASH_ENV.
    argv = [shutil.which("bash") or "/bin/sh", "-c", os.fsdecode(command)]
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, start_new_session=True) as child:
        with selectors.DefaultSelector() as pipes:
            for stream, kind in ((child.stdout, OUTPUT), (child.stderr, ERRORS)):
                pipes.register(stream or 0, selectors.EVENT_READ, kind)
            while pipes.get_map():
                for ready, _ in pipes.select():
                    if data := os.read(ready.fd, 1 << 16):
                        send(connection, ready.data, data)
                    else:
                        pipes.unregister(ready.fileobj)
        code = child.wait()
    send(connection, EXIT, bytes([code if code >= 0 else NO_LOGIN]))


def serve(key: bytes, port: int) -> None:
    class Handler(socketserver.StreamRequestHandler):
        timeout = PATIENCE

        def handle(self) -> None:
            challenge = os.urandom(CHALLENGE_BYTES)
            self.request.sendall(challenge)
            _, request = receive(self.rfile)
            signature, command = request[:SIGNATURE_BYTES], request[SIGNATURE_BYTES:]
            if hmac.compare_digest(signature, sign(key, challenge, command)):
                self.request.settimeout(None)
                run(command, self.request)

    both = socket.has_dualstack_ipv6()
    server = socketserver.ThreadingTCPServer(("", port), Handler, bind_and_activate=False)
    server.socket.close()
    server.socket = socket.create_server(
        ("", port), family=socket.AF_INET6 if both else socket.AF_INET, dualstack_ipv6=both
    )
    # The start script goes on once the port is open.
    if not os.fork():
        server.serve_forever()


def ssh(key: bytes, port: int, arguments: list[str]) -> int:
    _, (login, *rest) = getopt.getopt(arguments, SSH_OPTIONS)
    host, command = login.rpartition("@")[2], os.fsencode(" ".join(getopt.getopt(rest, SSH_OPTIONS)[1]))
    try:
        with socket.create_connection((host, port), PATIENCE) as connection, connection.makefile("rb") as stream:
            send(connection, REQUEST, sign(key, read(stream, CHALLENGE_BYTES), command) + command)
            connection.settimeout(None)
            while (message := receive(stream))[0] != EXIT:
                output = sys.stdout if message[0] == OUTPUT else sys.stderr
                output.buffer.write(message[1])
                output.buffer.flush()
    except OSError as error:
        print(f"{host} port {port}: {error}", file=sys.stderr)
        return NO_LOGIN
    return message[1][0]


if __name__ == "__main__":
    mode, key_file, number, *words = sys.argv[1:]
    if mode == "serve":
        serve(Path(key_file).read_bytes(), int(number))
    else:
        sys.exit(ssh(Path(key_file).read_bytes(), int(number), words))
