"""JSON over mutual TLS, from inside one of the lab's network namespaces."""

import http.client
import json
import socket
import ssl
import tempfile
from typing import Any

from . import network
from .shell import LabError


def tls_context(ca: str, cert_and_key: str) -> ssl.SSLContext:
    try:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        # As for Go, a CA file may hold an intermediate without its root.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.load_verify_locations(cadata=ca)
        with tempfile.NamedTemporaryFile("w") as file:
            file.write(cert_and_key)
            file.flush()
            context.load_cert_chain(file.name)
    except (OSError, ValueError) as error:
        raise LabError(f"unusable client credentials: {error}") from error
    return context


class Connection(http.client.HTTPConnection):
    def __init__(self, namespace: str, address: str, port: int, context: ssl.SSLContext | None, timeout: float) -> None:
        super().__init__(address, port, timeout)
        self._namespace = namespace
        self._context = context

    def connect(self) -> None:
        self.sock = network.open_socket(self._namespace)
        self.sock.settimeout(self.timeout)
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.sock.connect((self.host, self.port))
        if self._context:
            self.sock = self._context.wrap_socket(self.sock, server_hostname=self.host)

    def ask(self, path: str, body: object = None, method: str | None = None) -> Any:
        """GET, or POST if there is a body. Returns JSON parsed and anything else as text; raises unless 2xx."""
        method = method or ("GET" if body is None else "POST")
        what = f"{method} https://{self.host}:{self.port}{path}"
        try:
            payload = None if body is None else json.dumps(body).encode()
            self.request(method, path, payload, {"Content-Type": "application/json"})
            response = self.getresponse()
            text = response.read().decode(errors="replace")
        except (OSError, http.client.HTTPException) as error:
            self.close()
            raise LabError(f"{what}: {error!r}") from error
        if response.status // 100 != 2:
            raise LabError(f"{what}: {response.status} {text[:1000]}")
        return json.loads(text) if "json" in response.getheader("Content-Type", "") else text
