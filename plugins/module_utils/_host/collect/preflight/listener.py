"""A short-lived process that holds etcd's ports, so that other hosts can try them. It has no file."""

import contextlib
import errno
import json
import os
import signal
import socket
import socketserver
import threading
import time
from typing import Iterable, List, Optional, Sequence

from ...json_type import Json
from ...system import network

# As `ss -p` and `ps` show it.
PROGRAM = "raftmend-listen"
PATH = "/raftmend-preflight"
# More than a packet holds, so that a path which loses large ones fails here too.
PADDING = 4000
ANY = ("0.0.0.0", "::")
_REQUEST = "GET {} ".format(PATH).encode()
_SECONDS_TO_END = 5


class _Answer(socketserver.StreamRequestHandler):
    """It answers nothing else, so that no member of a running cluster takes it for etcd."""

    server: "_Server"
    timeout = 10

    def handle(self) -> None:
        with contextlib.suppress(OSError):
            if self.rfile.read(len(_REQUEST)) != _REQUEST:
                return
            while self.rfile.readline(2 * PADDING).strip():
                continue
            body = json.dumps({"token": self.server.token, "time": time.time()}).ljust(PADDING)
            self.wfile.write("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{}".format(len(body), body).encode())
            # Whoever closes first keeps the port in TIME_WAIT, and that must not be etcd's port.
            self.rfile.read(1)


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, address: str, port: int) -> None:
        self.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        # It tells this port of this host from whatever else may answer.
        self.token = os.urandom(8).hex()
        super().__init__((address, port), _Answer)


def listen(address: str, ports: Sequence[int], seconds: int) -> Json:
    """Gives the `pid`, and for each of the `ports` its `token`, or the `error` that kept it from listening."""
    # One that a killed run has left may still be there.
    end(ports)
    servers, described = [], []
    for port in ports:
        try:
            servers.append(_Server(address, port))
            described.append({"port": port, "token": servers[-1].token})
        except OSError as error:
            described.append(_refusal(address, port, error))
    pid = _serve_apart(servers, seconds) if servers else None
    for server in servers:
        server.server_close()
    return {"pid": pid, "ports": described}


def why_not_free(address: str, port: int) -> Optional[Json]:
    try:
        _Server(address, port).server_close()
    except OSError as error:
        return _refusal(address, port, error)
    return None


def _refusal(address: str, port: int, error: OSError) -> Json:
    users = [*network.listening([port], []), *network.borrowed([port])]
    return {
        "port": port,
        "address": address,
        "error": error.strerror or str(error),
        "is_taken": error.errno == errno.EADDRINUSE,
        "holders": [each for each in users if address in ANY or each["address"] in (address, *ANY)],
    }


def _serve_apart(servers: Iterable[_Server], seconds: int) -> int:
    is_ready, will_be_ready = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            _serve(servers, seconds, will_be_ready)
        finally:
            os._exit(0)
    os.close(will_be_ready)
    # Until it has a session of its own, the end of ours would end it too.
    os.read(is_ready, 1)
    os.close(is_ready)
    return pid


def _serve(servers: Iterable[_Server], seconds: int, ready: int) -> None:
    # The kernel ends it, whatever becomes of the controller or of its own threads.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    signal.alarm(seconds)
    os.setsid()
    os.chdir("/")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(nowhere, standard)
    with open("/proc/self/comm", "w", encoding="ascii") as name:
        name.write(PROGRAM)
    for server in servers:
        threading.Thread(target=server.serve_forever, daemon=True).start()
    os.close(ready)
    time.sleep(seconds)


def end(ports: Sequence[int], pid: Optional[int] = None) -> bool:
    """End the listener with this pid, or any. Returns, once its ports are free, whether there was one."""
    own = [each for each in network.listening(ports, []) if each["program"] == PROGRAM and pid in (None, each["pid"])]
    for holder in {each["pid"] for each in own}:
        with contextlib.suppress(ProcessLookupError):
            os.kill(holder, signal.SIGKILL)
    deadline = time.monotonic() + _SECONDS_TO_END
    while own and _still_held(own) and time.monotonic() < deadline:
        time.sleep(0.02)
    return bool(own)


def _still_held(sockets: List[Json]) -> bool:
    places = {(each["address"], each["port"]) for each in sockets}
    now = network.listening([port for _address, port in places], [])
    return any((each["address"], each["port"]) in places for each in now)
