"""What every other lab test leans on: the writer can tell, a reset undoes anything, and nothing is left behind."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab import Cluster, Diverged, LabError, Spec, SteadyWriter, cgroups, days_from_now, registry, wait_until
from tests.lab.controller import CHECKOUT

pytestmark = pytest.mark.minutes(1)

SPEC = Spec("debian-env", apiservers=0)
OWNER = f"""
import sys
from tests.lab import Cluster, Spec
print(Cluster.up({SPEC!r}).name, flush=True)
sys.stdin.read()
"""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def alter_database(cluster, host, old, new):
    """bbolt has no checksums, so the member starts and serves the other bytes."""
    path = f"{cluster.paths(host).data_dir}/member/snap/db"
    cluster.stop_etcd(host)
    database = host.read_bytes(path)
    assert old.encode() in database and len(old) == len(new)
    host.write(path, database.replace(old.encode(), new.encode()))
    cluster.start_etcd(host)
    cluster.wait_healthy()


def test_the_writer_tells_when_one_member_differs_or_hangs(lab):
    cluster = lab(SPEC)
    odd = cluster["node3"]
    cluster.etcdctl(odd, "put", "bystander", "as written")
    with SteadyWriter(cluster) as writer:
        writer.wait_for_write()
    assert writer.lost() == []

    alter_database(cluster, odd, "as written", "as altered")
    assert "as altered" in cluster.etcdctl(odd, "get", "bystander").stdout
    with pytest.raises(Diverged, match="hashes at revision"):
        writer.lost()
    assert writer.lost("node1", "node2") == []

    alter_database(cluster, odd, writer.prefix, writer.prefix.upper())
    assert writer.lost() == writer.acknowledged

    odd.run(f"kill -STOP {cluster.etcd_pid(odd)}")
    wait_until(lambda: cluster.etcd_works("node1") and cluster.etcd_works("node2"), "the other two to serve")
    with pytest.raises(LabError, match="etcd on node3 does not answer"):
        writer.lost(timeout=0)

    odd.run("systemctl kill --signal KILL etcd && systemctl stop etcd")
    assert writer.lost() == []


def test_reset_undoes_whatever_a_test_did(lab):
    cluster = lab(SPEC)
    node1, node2, node3 = cluster.hosts
    paths = cluster.paths(node1)
    certificate = node1.read(paths.server_cert)
    with SteadyWriter(cluster) as writer:
        node1.kill()
        writer.wait_for_write()
        writer.wait_for_write()
    assert writer.lost() == []
    cluster.etcdctl(node2, "del", writer.acknowledged[0])
    assert writer.lost() == writer.acknowledged[:1]

    node1.boot()
    cluster.wait_healthy()
    cluster.reissue(node1, paths.server_cert, not_after=days_from_now(-1))
    node1.run(f"mount -t tmpfs tmpfs {paths.data_dir} && rm {paths.config} /usr/bin/etcd && systemctl mask etcd")
    node2.run("nft 'add table inet lab; add chain inet lab in { type filter hook input priority 0; policy drop; }'")
    node3.kill()
    assert not cluster.etcd_works(node1)

    assert lab(SPEC) is cluster
    assert all(cluster.etcd_works(host) for host in cluster.hosts)
    assert node1.read(paths.server_cert) == certificate
    assert node1.run(["mountpoint", paths.data_dir], check=False).returncode != 0
    assert node2.run("nft list ruleset").stdout == ""
    assert writer.lost() == writer.acknowledged


def test_a_killed_owners_lab_is_reaped_and_no_other(lab):
    bystander = lab(SPEC, reset=False)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", OWNER], cwd=CHECKOUT, text=True, **pipes) as owner:
        orphan = Cluster.attach(owner.stdout.readline().strip())
        ssh, control = str(orphan.controller.directory / "ssh"), f"-S{orphan.controller.directory}/master"
        orphan.ctl(ssh, "-M", control, "-oControlPersist=600", orphan["node1"].address, "true")
        masters = orphan.ctl("ip", "netns", "pids", orphan.lab.namespace).stdout.split()
        pids = [pid for pid in masters if is_running(pid)] + [cgroups.init_pid(h.namespace) for h in orphan.hosts]
        assert sum(map(is_running, pids)) == 4
        owner.kill()

    registry.reap()

    wait_until(lambda: not any(map(is_running, pids)), "the orphan's processes to end")
    places = (registry.STATE, Path("/run/netns"), *cgroups.TREES)
    assert [path for place in places for path in place.glob(f"*{orphan.name}*")] == []
    assert orphan.name not in Path("/proc/mounts").read_text()
    assert all(bystander.etcd_works(host) for host in bystander.hosts)
