"""Who is connected to a process, on real loopback sockets."""

import os
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest

from plugins.module_utils._host.apply.callers import list_callers
from plugins.module_utils._host.errors import StepFailed
from plugins.module_utils._host.protocol import ListCallers

# It also dials itself, as etcd's gateway does.
SERVER = """
import socket, sys
listener = socket.create_server(("127.0.0.1", 0))
kept = [socket.create_connection(listener.getsockname()), listener.accept()]
print(listener.getsockname()[1], flush=True)
kept.append(listener.accept())
print("accepted", flush=True)
sys.stdin.read()
"""


def test_other_processes_are_listed_and_an_ended_server_is_no_empty_list():
    context = SimpleNamespace(outputs={})
    with subprocess.Popen([sys.executable, "-c", SERVER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        port = int(server.stdout.readline())
        with socket.create_connection(("127.0.0.1", port)):
            server.stdout.readline()
            list_callers(context, ListCallers("callers", server.pid, 0))
    found = [(each["port"], each["address"], each["pid"]) for each in context.outputs["callers"]]
    assert found == [(port, "127.0.0.1", os.getpid())]
    with pytest.raises(StepFailed, match="cannot be listed"):
        list_callers(context, ListCallers("callers", server.pid, 0))
