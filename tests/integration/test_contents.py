"""Real etcd on loopback answers the host's code, and the checks judge those answers in a scene's evidence."""

import json
import socket
import threading
import time
from contextlib import contextmanager

import pytest

from plugins.module_utils._host.collect.contents import describe_contents
from plugins.module_utils._host.etcd.client import EtcdClient
from plugins.module_utils._host.etcd.connection import Connection
from plugins.module_utils._host.etcd.rpc import Caller
from plugins.module_utils._host.etcd.status import MemberStatus
from tests.integration.test_snapshots import BAD, GOOD, etcd  # noqa: F401
from tests.lab import binaries, machine, wait_until
from tests.lab.shell import run
from tests.unit.contents import tell
from tests.unit.scene import Scene

pytestmark = [
    pytest.mark.long,
    pytest.mark.minutes(2),
    pytest.mark.skipif(bool(machine.why_unusable()), reason="etcd's binaries come from the lab"),
]
VERSIONS = ["3.3", "3.4", "3.5"]


def visit(cluster, index, **wanted):
    access = {**cluster.access, "client_urls": [cluster.urls[index]], "peer_urls": [cluster.peers[index]]}
    client = EtcdClient(access, None, 20)
    state = client.state(quietly=True)
    hashes = {"most_bytes": 1 << 30, "visited": cluster.peers, "stands_in": index == 0}
    wanted = wanted or {"progress": True, "hashes": hashes}
    return MemberStatus(state).member_id, describe_contents(wanted, client, state, time.monotonic() + 60)


def judged(cluster):
    """The hosts that are named, and those that went unchecked. Member 0 is node1."""
    visits = [visit(cluster, index) for index in range(cluster.size)]
    text = json.dumps([contents for _, contents in visits])
    for number, (member_id, _) in enumerate(visits, 1):
        text = text.replace(f'"{member_id}"', f'"a{number}"')
    scene = Scene(members=cluster.size)
    evidence = scene.evidence()
    for node, contents in zip(scene.members, json.loads(text), strict=True):
        tell(evidence, node.name, **contents)
    diagnosis = scene.diagnose(evidence)
    named = [host for each in diagnosis.findings if each.id == "storage.corrupt" for host in each.hosts]
    return named, [host for gap in diagnosis.gaps for host in gap.hosts]


def status(cluster, index=0):
    return json.loads(cluster.ctl("endpoint", "status", "--write-out=json", on=index))[0]["Status"]


def compact(cluster):
    cluster.ctl("compaction", "--physical", str(status(cluster)["header"]["revision"]))


def rot(cluster, index):
    wait_until(lambda: GOOD in cluster.ctl("get", "key", on=index), "the write")
    cluster.stop(index)
    cluster.database(index).write_bytes(cluster.database(index).read_bytes().replace(GOOD.encode(), BAD.encode()))
    cluster.start(index)
    assert BAD in cluster.ctl("get", "key", on=index)


@contextmanager
def busy(cluster):
    """Writes and deletes without a pause, and compacts up to the present after every hundred."""
    caller, done = Caller({"client_urls": cluster.urls[:1]}, None, 20), threading.Event()

    def work():
        while not done.is_set():
            for number in range(100):
                caller.call("KV/Put" if number % 3 else "KV/DeleteRange", {1: b"busy%d" % (number % 7)})
            compact(cluster)

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield
        assert thread.is_alive()
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize("version", VERSIONS)
def test_a_rotten_value_is_found_under_writes_and_compaction_and_nothing_else_is(etcd, version):  # noqa: F811
    cluster = etcd(version=version, size=3)
    assert judged(cluster) == ([], [])
    with busy(cluster):
        assert [judged(cluster)[0] for _ in range(15)] == [[]] * 15
    rot(cluster, 1)
    with busy(cluster):
        wait_until(lambda: judged(cluster) == (["node2"], []), "the finding")
    cluster.ctl("put", "last", "value")
    compact(cluster)
    wait_until(lambda: judged(cluster) == (["node2"], []), "the finding at the revision of a compaction")
    leader = next(each for each in range(3) if (said := status(cluster, each))["leader"] == said["header"]["member_id"])
    cluster.ctl("move-leader", f"{status(cluster, 1)['header']['member_id']:x}", on=leader)
    assert judged(cluster) == (["node2"], [])


@pytest.mark.parametrize(("old", "new"), [("3.3", "3.4"), ("3.4", "3.5"), ("3.5", "sid")])
def test_mixed_releases_agree(etcd, old, new):  # noqa: F811
    cluster = etcd(version=old, size=3)
    cluster.stop(2)
    cluster.programs = binaries.etcd(new)
    cluster.start(2)
    with busy(cluster):
        assert [judged(cluster)[0] for _ in range(5)] == [[]] * 5
    # Releases differ in whether a compaction keeps the deletion at its own revision.
    for key in ("gone", ""):
        cluster.ctl("put", "gone", "soon")
        cluster.ctl("del", "--prefix", key)
        compact(cluster)
        for _ in range(2):
            assert judged(cluster)[0] == []
            wait_until(lambda: judged(cluster) == ([], []), "a comparison of all")
            cluster.ctl("put", "later", "value")


def test_no_login_and_no_gateway_are_needed(etcd):  # noqa: F811
    cluster = etcd("--enable-grpc-gateway=false", size=3)
    rot(cluster, 2)
    for words in (("user", "add", "root:secret"), ("user", "grant-role", "root", "root"), ("auth", "enable")):
        cluster.ctl(*words)
    assert judged(cluster) == (["node3"], [])


def test_a_member_that_skipped_a_write_is_found_by_its_revision(etcd):  # noqa: F811
    """As in 3.5.0 to 3.5.2: its database says that an entry was applied, and lacks it."""
    cluster = etcd(size=3)
    wait_until(lambda: GOOD in cluster.ctl("get", "key", on=2), "the write")
    cluster.stop(2)
    stale = cluster.database(2).read_bytes()
    cluster.start(2)
    cluster.ctl("put", "skipped", "value", on=2)
    index = status(cluster, 2)["raftAppliedIndex"].to_bytes(8, "big")
    cluster.stop(2)
    first, *rest = stale.split(b"consistent_index")
    cluster.database(2).write_bytes(b"consistent_index".join([first, *(index + part[8:] for part in rest)]))
    cluster.start(2)
    assert cluster.ctl("get", "skipped", on=2).strip() == ""
    assert judged(cluster)[0] == ["node3"]


@pytest.mark.parametrize("version", VERSIONS)
def test_v2_keys_are_counted_with_the_api_on_and_off(etcd, version):  # noqa: F811
    cluster = etcd("--enable-v2=true", "--snapshot-count=1", version=version)
    wanted = {"is_served": True, "data_dir": str(cluster.directory / "m0")}
    assert visit(cluster, 0, v2=wanted)[1]["v2"] == {"served": 0, "saved": 0}
    for key in ("/a/b", "/c", "/_hidden", "/c"):
        run("env", "ETCDCTL_API=2", cluster.programs / "etcdctl", "--endpoints", cluster.urls[0], "set", key, "v")
    wait_until(lambda: visit(cluster, 0, v2=wanted)[1]["v2"] == {"served": 2, "saved": 3}, "a raft snapshot")
    cluster.stop(0)
    cluster.flags = ("--enable-v2=false",)
    cluster.start(0)
    assert visit(cluster, 0, v2=wanted)[1]["v2"] == {"served": None, "saved": 3}


def test_a_connection_leaves_from_the_address_that_its_credentials_name():
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        with Connection(url, {"source": "127.0.0.7"}, 20) as connection:
            accepted, (caller, _) = server.accept()
            accepted.close()
    assert caller == connection.facts["source"] == "127.0.0.7"
