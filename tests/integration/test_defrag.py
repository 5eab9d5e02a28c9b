"""defrag, and the repair of NOSPACE, on real clusters."""

import re
import time
from contextlib import contextmanager

import pytest
import yaml

from tests.lab import Spec, SteadyWriter, wait_until
from tests.scenarios.defragmenting import MIB, compact, leader, see_small_databases, sizes, status, write_and_delete
from tests.scenarios.observing import assert_clean, losing_no_write, pids, succeed

pytestmark = [pytest.mark.long, pytest.mark.minutes(6)]
# etcd's defragmentation waits for every open read of its database, and serves nothing meanwhile.
SLOW_READER = """
import socket, ssl, sys, time
context = ssl.create_default_context(cafile=sys.argv[1])
context.load_cert_chain(sys.argv[2], sys.argv[3])
plain = socket.socket()
plain.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
plain.connect(("127.0.0.1", 2379))
stream = context.wrap_socket(plain, server_hostname="127.0.0.1")
stream.sendall(b"POST /v3/maintenance/snapshot HTTP/1.1\\r\\nHost: 127.0.0.1\\r\\nContent-Length: 2\\r\\n\\r\\n{}")
assert b" 200 " in stream.recv(100)
open("/run/slow-reader", "w").close()
time.sleep(600)
"""


@contextmanager
def slowing_defragmentation(cluster, host):
    paths = cluster.paths(host)
    host.write("/root/slow.py", SLOW_READER)
    reader = ["python3", "/root/slow.py", paths.ca, paths.client_cert, paths.client_key]
    host.run(["rm", "-f", "/run/slow-reader"])
    host.run(["systemd-run", "--collect", "--unit=slow-reader", *reader])
    wait_until(lambda: host.exists("/run/slow-reader"), "the slow reader")
    try:
        yield
    finally:
        host.run("systemctl stop slow-reader", check=False)


def defragmentations(cluster, host):
    return len(re.findall(r'"starting defragment"|starting to defragment', cluster.etcd_log(host)))


def counts(cluster):
    return [defragmentations(cluster, host) for host in cluster.members]


def order_in(run):
    return re.findall(r"(?m)^\[\d+/\d+\] (\S+)  .*defragment the database", run.output)


def test_members_shrink_under_writes_with_the_leader_last_and_a_second_run_changes_nothing(lab):
    cluster = lab(Spec("kubespray"))
    write_and_delete(cluster)
    processes, led = pids(cluster), leader(cluster)
    assert min(sizes(cluster)) > 50 * MIB

    assert "nothing was changed" in succeed(cluster, "defrag").output
    assert "compact the history" in succeed(cluster, "defrag", "--check", defrag_compact=True).output
    assert counts(cluster) == [0, 0, 0]
    # This fails once the history is compacted.
    cluster.etcdctl("node2", "get", "--rev=2", "filler/0")

    with losing_no_write(cluster):
        run = succeed(cluster, "defrag", defrag_compact=True)
        again = succeed(cluster, "defrag")
    assert_clean(run)
    see_small_databases(cluster)
    assert (len(order_in(run)), order_in(run)[-1]) == (3, led.name)
    assert leader(cluster) is not led
    assert len(re.findall(r"(?m)^  node\d  etcd\d  [5-9]\d\.\d MiB before, 1\d\.\d MiB after", run.output)) == 3
    assert "nothing was changed" in again.output
    assert not re.search("changed=[1-9]", again.output)
    assert (counts(cluster), pids(cluster)) == ([1, 1, 1], processes)


def test_no_second_member_is_touched_while_one_is_at_work_or_lags(lab):
    cluster = lab(Spec("kubespray", apiservers=0))
    write_and_delete(cluster)
    compact(cluster)
    first, second = (host for host in cluster.members if host is not leader(cluster))
    quick = {"raftmend_timeout": 2, "raftmend_snapshot": False}

    def fails(**variables):
        run = cluster.playbook("defrag", vars=quick | variables)
        assert run.rc != 0, run.output
        return run.output

    with SteadyWriter(cluster, rate=10) as writer:
        with slowing_defragmentation(cluster, first):
            assert "has not finished within 3 s" in fails(raftmend_defrag_timeout=3)
            assert not cluster.etcd_works(first)
            assert "answers no read" in fails()
            assert sum(counts(cluster)) == 1
        wait_until(lambda: status(cluster, first)["dbSize"] < 20 * MIB, "the first member to finish")

        # It runs and answers, and the leader's entries no longer reach it.
        second.run("nft add table inet lag; nft 'add chain inet lag in { type filter hook input priority 0; }'")
        second.run("nft add rule inet lag in meta length gt 1000 tcp sport 2380 drop")
        second.run("nft add rule inet lag in meta length gt 1000 tcp dport 2380 drop")
        cluster.etcdctl(first, "put", "large", "x" * 50_000)
        assert status(cluster, second)["header"]["revision"] < status(cluster, first)["header"]["revision"]
        assert "answers no read" in fails()
        assert sum(counts(cluster)) == 1
        second.run("nft delete table inet lag")
        cluster.wait_healthy()

        with slowing_defragmentation(cluster, second):
            playbook = cluster.start_playbook("defrag", vars=quick)
            wait_until(lambda: defragmentations(cluster, second), "the second defragmentation")
            playbook.kill()
        assert_clean(succeed(cluster, "defrag"))
        writer.wait_for_write()
    assert writer.lost() == []
    assert counts(cluster) == [1, 1, 1]
    see_small_databases(cluster)


def is_suspended(host):
    return host.run("grep -c '^State:.T' /proc/$(pidof kubelet)/status", check=False).returncode == 0


def test_a_liveness_probe_kills_a_member_that_etcdctl_defragments_and_not_one_that_we_do(lab):
    cluster = lab(Spec("kubeadm", members=1))
    host, manifest = cluster["node1"], cluster.paths("node1").config
    pod, old = yaml.safe_load(host.read(manifest)), cluster.etcd_pid(host)
    pod["spec"]["terminationGracePeriodSeconds"] = 1
    container = pod["spec"]["containers"][0]
    container["livenessProbe"] |= {"periodSeconds": 2, "timeoutSeconds": 2, "failureThreshold": 3}
    for probe in ("livenessProbe", "startupProbe"):
        container[probe] |= {"initialDelaySeconds": 0, "periodSeconds": 2}
    host.write(manifest, yaml.safe_dump(pod))
    wait_until(lambda: cluster.etcd_pid(host) not in (old, None), "the new pod")
    cluster.wait_healthy()
    write_and_delete(cluster)

    with slowing_defragmentation(cluster, host):
        old, began = cluster.etcd_pid(host), time.monotonic()
        cluster.etcdctl(host, "--command-timeout=1s", "defrag", check=False)
        wait_until(lambda: cluster.etcd_pid(host) != old, "kubelet to kill etcd")
        killed_after = time.monotonic() - began
    cluster.wait_healthy()
    assert min(sizes(cluster)) > 50 * MIB

    processes = pids(cluster)
    with losing_no_write(cluster):
        compact(cluster)
        wait_until(lambda: status(cluster, host)["dbSizeInUse"] < 20 * MIB, "the pages to be free")
        with slowing_defragmentation(cluster, host):
            playbook = cluster.start_playbook("defrag", vars={"raftmend_allow_downtime": True})
            wait_until(lambda: is_suspended(host) or playbook.poll() is not None, "kubelet to be suspended")
            time.sleep(2 * killed_after)
        run = playbook.finish()
    assert run.rc == 0, run.output
    assert "kubelet was suspended" in run.output
    assert not is_suspended(host)
    assert_clean(run)
    assert (pids(cluster), max(sizes(cluster)) < 20 * MIB) == (processes, True)

    write_and_delete(cluster)
    with slowing_defragmentation(cluster, host):
        impatient = {"allow_downtime": True, "defrag_percent": 0, "defrag_min_mb": 0, "defrag_timeout": 1}
        run = cluster.playbook("defrag", vars={f"raftmend_{name}": value for name, value in impatient.items()})
        assert run.rc != 0 and "kubelet stays suspended" in run.output, run.output
        said = cluster.playbook("diagnose").output
        assert "suspended while etcd defragments" in " ".join(said.split()) and "kill -CONT" not in said, said
        time.sleep(2 * killed_after)
    wait_until(lambda: not is_suspended(host), "kubelet to go on")
    cluster.wait_healthy()
    assert pids(cluster) == processes


@pytest.mark.parametrize(("release", "playbook"), [("3.5", "repair"), ("3.4", "defrag"), ("3.3", "repair")])
def test_the_alarm_is_lifted(lab, release, playbook):
    cluster = lab(Spec("kubespray", etcd=release, apiservers=0))
    for host in cluster.members:
        host.replace("/etc/etcd.env", "QUOTA_BACKEND_BYTES=2147483648", f"QUOTA_BACKEND_BYTES={8 * MIB}")
        cluster.restart_etcd(host)
        cluster.wait_healthy()
    put = cluster.layout.etcdctl_command(cluster["node1"], "put", "large")
    for _ in range(40):
        cluster["node1"].run(put, stdin="x" * 400_000, check=False)
    assert "space exceeded" in cluster.etcdctl("node2", "put", "small", "x", check=False).stderr

    variables = {"allow": "storage.nospace"} if playbook == "repair" else {"defrag_compact": True}
    run = succeed(cluster, playbook, **variables)
    assert_clean(run)
    assert "leadership moved" in run.output
    assert max(sizes(cluster)) < 2 * MIB
    cluster.etcdctl("node2", "put", "small", "x")
    assert len(cluster.etcdctl("node3", "get", "large").stdout) > 400_000


def test_an_idle_cluster_shrinks_too_although_only_a_write_updates_its_sizes(lab):
    cluster = lab(Spec("debian-yaml", etcd="3.4", apiservers=0))
    put = cluster.layout.etcdctl_command(cluster["node1"], "put", "large")
    for _ in range(30):
        cluster["node1"].run(put, stdin="x" * 1_000_000)
    revision = status(cluster, "node1")["header"]["revision"]
    succeed(cluster, "defrag", defrag_compact=True)
    assert max(sizes(cluster)) < 2 * MIB
    assert status(cluster, "node1")["header"]["revision"] == revision
    assert "nothing was changed" in succeed(cluster, "defrag", defrag_compact=True).output


def test_static_pods_shrink_under_writes_and_kubelet_is_left_alone(lab):
    cluster = lab(Spec("kubeadm", apiservers=1))
    write_and_delete(cluster)
    processes = pids(cluster)
    with losing_no_write(cluster):
        run = succeed(cluster, "defrag", defrag_compact=True)
    assert_clean(run)
    assert "longer than 55 s" in run.output
    assert "kubelet was suspended" not in run.output
    assert pids(cluster) == processes
    see_small_databases(cluster)
