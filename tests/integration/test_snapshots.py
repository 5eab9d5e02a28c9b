"""The host's snapshot instruction against real etcd on loopback. etcd's own tools judge what it saves."""

import json
import random
import socket
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from plugins.module_utils._host.apply import journal, snapshot
from plugins.module_utils._host.errors import StepFailed
from plugins.module_utils._host.etcd import bolt
from plugins.module_utils._host.etcd.maintenance import Maintenance
from plugins.module_utils._host.etcd.rpc import Caller
from plugins.module_utils._host.protocol import TakeSnapshot
from tests.lab import machine, new_ca, wait_until
from tests.lab.loopback import LoopbackCluster

pytestmark = [
    pytest.mark.minutes(0.5),
    pytest.mark.skipif(bool(machine.why_unusable()), reason="etcd's binaries come from the lab"),
]
GOOD, BAD = "the-value-that-was-written", "THE-VALUE-THAT-HAS-ROTTED!"
LOGIN = {"user": "root", "password": "two words"}


class Etcd(LoopbackCluster):
    def instruction(self, on=0, **changes):
        listed = json.loads(self.ctl("member", "list", "--write-out=json", on=on))
        members = sorted(listed["members"], key=lambda each: each["name"])
        voters = [{"id": f"{each['ID']:x}", "name": each["name"], "client_urls": []} for each in members]
        for voter, each in zip(voters, members, strict=True):
            # Written plainly, a loopback address is taken for that of the asking host.
            voter["client_urls"] = [each["clientURLs"][0].replace(self.address, f"[::ffff:{self.address}]")]
        return {
            "name": "ab",
            "access": {**self.access, "client_urls": [self.urls[on]]},
            "database": str(self.database(on)),
            "cluster_id": f"{listed['header']['cluster_id']:x}",
            "member_id": voters.pop(on)["id"],
            "voters": voters,
            "required": True,
            "may_copy": False,
            **changes,
        }

    def restores(self, path, *flags):
        """The restored database. etcd checks the hash, unless a flag says otherwise."""
        target = Path(path).with_suffix(".restored")
        self.ctl("snapshot", "restore", path, f"--data-dir={target}", *flags)
        return (target / "member/snap/db").read_bytes()


@pytest.fixture
def etcd(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "HOME", str(tmp_path / "state"))
    with ExitStack() as stack:

        def start(*flags, version="3.5", size=1, tls=False):
            cluster = Etcd(tmp_path, version, size, flags, tls)
            stack.callback(cluster.close)
            cluster.start(*range(size))
            wait_until(lambda: cluster.ctl("put", "key", GOOD), "a write")
            return cluster

        yield start


def take(instruction, login=None):
    context = SimpleNamespace(
        run="run", login=login, timeout=20, restart_timeout=0, keep_snapshots=3, notes=[], outputs={}
    )
    snapshot.take(context, TakeSnapshot(**instruction))
    return context.outputs.get("snapshot ab"), context.notes[0]


@pytest.mark.parametrize("version", ["3.3", "3.4", "3.5"])
def test_a_snapshot_needs_no_gateway_no_etcdctl_and_no_place_on_the_whitelist(etcd, version):
    cluster = etcd(
        *(["--enable-grpc-gateway=false", "--host-whitelist=a.example"] * (version != "3.3")), version=version
    )
    if version != "3.3":
        with socket.create_connection((cluster.address, 12000)) as plain:
            plain.sendall(f"GET /version HTTP/1.1\r\nHost: {cluster.address}\r\n\r\n".encode())
            assert b" 421 " in plain.recv(100)
    # More than HTTP/2 lets through before the receiver asks for more.
    for number in range(12):
        cluster.ctl("put", f"large{number}", stdin="x" * 1_000_000)
    path, _note = take(cluster.instruction())
    assert GOOD.encode() in cluster.restores(path)
    assert bolt.progress_of(path).revision == json.loads(cluster.ctl("snapshot", "status", path, "-wjson"))["revision"]


def test_a_snapshot_takes_the_login_that_etcd_asks_for(etcd):
    cluster = etcd("--client-cert-auth", tls=True)
    instruction = cluster.instruction()
    assert take(instruction, LOGIN)[0], "a login that etcd does not ask for does no harm"
    cluster.ctl("user", "add", "root:two words")
    cluster.ctl("user", "grant-role", "root", "root")
    cluster.ctl("auth", "enable")
    with pytest.raises(StepFailed, match=r"user not found.*set raftmend_etcd_user"):
        take(instruction)
    with pytest.raises(
        StepFailed, match="login failed: etcdserver: authentication failed, invalid user ID or password"
    ):
        take(instruction, {**LOGIN, "password": "wrong"})
    (cluster.directory / "other.pem").write_text(new_ca().cert_pem)
    with pytest.raises(StepFailed, match=r"login failed.*CERTIFICATE_VERIFY_FAILED"):
        take({**instruction, "access": {**instruction["access"], "ca": str(cluster.directory / "other.pem")}}, LOGIN)
    assert GOOD.encode() in cluster.restores(take(instruction, LOGIN)[0])


def test_only_a_sound_voter_gives_the_snapshot(etcd):
    cluster = etcd(size=3)
    instruction = cluster.instruction()
    with pytest.raises(StepFailed, match="belongs to another cluster"):
        take({**instruction, "cluster_id": "1"})

    assert GOOD in cluster.ctl("get", "key")
    cluster.stop(0)
    cluster.database(0).write_bytes(cluster.database(0).read_bytes().replace(GOOD.encode(), BAD.encode()))
    cluster.start(0)
    assert BAD in cluster.ctl("get", "key")
    wait_until(lambda: cluster.ctl("put", "later", "on"), "a write")
    path, note = take(instruction)
    assert "from member m1" in note and BAD.encode() not in cluster.restores(path)

    def raise_alarm(voter):
        # ACTIVATE, the member, CORRUPT
        Caller({"client_urls": cluster.urls}, None, 20).call("Maintenance/Alarm", {1: 1, 2: int(voter["id"], 16), 3: 2})

    # A member that is blamed gives no snapshot, and its hash still makes the majority.
    raise_alarm(instruction["voters"][0])
    assert "CORRUPT" in cluster.ctl("alarm", "list")
    path, note = take(instruction)
    assert "from member m2" in note and BAD.encode() not in cluster.restores(path)
    raise_alarm(instruction["voters"][1])
    with pytest.raises(StepFailed, match=r"here holds other data.*m1 carries the CORRUPT alarm"):
        take(instruction)

    cluster.stop(0, 1)
    survivor = {**instruction, "access": {"client_urls": cluster.urls[2:]}, "member_id": None, "voters": []}
    wait_until(lambda: not Maintenance(survivor["access"], None, 20).status().has_leader, "the loss of the quorum")
    with pytest.raises(StepFailed, match="has no leader"):
        take(survivor)
    assert "its hash and its pages" in take({**survivor, "required": False, "may_copy": True})[1]


def test_the_file_of_a_member_that_is_down_is_copied_unless_it_is_damaged(etcd):
    cluster = etcd()
    instruction = cluster.instruction(required=False, may_copy=True)
    cluster.stop(0)
    path, note = take(instruction)
    assert "etcdutl snapshot restore" in note and GOOD.encode() in cluster.restores(path, "--skip-hash-check")
    with cluster.database(0).open("r+b") as database:
        database.seek(8192)
        database.write(random.Random(1).randbytes(cluster.database(0).stat().st_size - 8192))
    path, note = take(instruction)
    assert path is None and "is damaged: page" in note
