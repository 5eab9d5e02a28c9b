"""The real listener, on loopback."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from plugins.module_utils._host.collect.preflight import listener
from plugins.module_utils._host.collect.preflight.dialling import dial
from plugins.module_utils._host.collect.preflight.disk import describe_disk
from tests.lab.shell import wait_until

LISTEN = f"import json; from {listener.__name__} import listen; print(json.dumps(listen('127.0.0.1', [%d], %d)))"


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as trial:
        number = trial.getsockname()[1]
    yield number
    listener.end([number])


def listen(port, seconds=60):
    """From a process that ends at once, as a module does."""
    return json.loads(
        subprocess.check_output([sys.executable, "-c", LISTEN % (port, seconds)], cwd=Path(__file__).parents[3])
    )


def seen(port):
    return dial({"timeout": 10, "paths": [{"url": f"http://127.0.0.1:{port}"}]})["paths"][0]


def test_it_answers_until_its_own_run_ends_it(port):
    earlier, later = listen(port), listen(port)
    assert not listener.end([port], earlier["pid"])
    assert seen(port)["token"] == later["ports"][0]["token"] != earlier["ports"][0]["token"]
    with socket.create_connection(("127.0.0.1", port)) as peer:
        peer.sendall(b"GET /version HTTP/1.1\r\nHost: etcd\r\n\r\n")
        assert peer.recv(1) == b""
    assert listener.end([port], later["pid"])
    assert seen(port)["reason"] == "refused"


def test_it_ends_by_itself(port):
    assert listen(port, seconds=1)["pid"]
    wait_until(lambda: seen(port).get("reason") == "refused", "the listener to end")


def test_another_program_is_named_and_never_ended(port):
    with socket.create_server(("127.0.0.1", port)):
        answer = listen(port)
        assert not listener.end([port])
    assert answer["pid"] is None
    assert [(each["is_taken"], len(each["holders"])) for each in answer["ports"]] == [(True, 1)]


def test_the_disk_is_tried_without_a_trace(tmp_path):
    assert describe_disk(str(tmp_path / "etcd"), 60)["fsyncs"]["count"] >= 3
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "file").touch()
    assert describe_disk(str(tmp_path / "file/etcd"), 60)["fsyncs"]["error"] == "Not a directory"
