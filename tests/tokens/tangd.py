# SPDX-License-Identifier: GPL-2.0-or-later
"""The real Tang server on a loopback port of its own, started for each connection as by inetd."""

import json
import socket
import socketserver
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from guests import shell

TANGD = "/usr/libexec/tangd"
# For `env`: libcurl would send a request for loopback to this machine's proxy too.
NO_PROXY = {"no_proxy": "*"}


def jose(*args, stdin=""):
    return shell.run("jose", *args, stdin=stdin.encode()).out.strip()


class Listener:
    """Calls `serve(connection)` in a thread for each connection, and counts them in `requests`."""

    def __init__(self, serve):
        self.serve = serve
        self.requests = 0
        self.server = None
        self.connections = set()
        # Bound but not listening: connections are refused while it is stopped, and nobody else is
        # given the port.
        self.reservation = socket.socket()
        self.reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.reservation.bind(("127.0.0.1", 0))
        self.port = self.reservation.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.start()

    def start(self):
        if self.server:
            return
        address = ("127.0.0.1", self.port)
        self.server = socketserver.ThreadingTCPServer(address, self.handle, bind_and_activate=False)
        self.server.allow_reuse_address = True
        self.server.server_bind()
        self.server.server_activate()
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def handle(self, connection, *_):
        self.requests += 1
        self.connections.add(connection)
        with suppress(OSError):  # the client may hang up at any time
            self.serve(connection)
        self.connections.discard(connection)

    def stop(self):
        if not self.server:
            return
        self.server.shutdown()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.server.server_close()
        self.server = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self.reservation.close()


class Tangd(Listener):
    """It serves at once, with new keys in `folder`. The client makes a connection per request."""

    def __init__(self, folder, curve="P-521"):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.thumbprint = self.add_key(alg="ES512")
        self.exchange_thumbprint = self.add_key(alg="ECMR", crv=curve)
        super().__init__(self.run_tangd)

    def add_key(self, **template):
        """Gives its thumbprint. tangd-keygen would give the file away to the user _tang."""
        key = jose("jwk", "gen", "-i", json.dumps(template))
        thumbprint = jose("jwk", "thp", "-i-", "-a", "S256", stdin=key)
        (self.folder / f"{thumbprint}.jwk").write_text(key)
        return thumbprint

    def run_tangd(self, connection):
        subprocess.run(
            [TANGD, self.folder],
            stdin=connection,
            stdout=connection,
            stderr=subprocess.DEVNULL,
            check=False,
        )
