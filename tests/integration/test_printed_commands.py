"""A shell runs the commands that a run prints, word for word."""

import re
import subprocess

import pytest

from tests.integration.catalogue.printed import follow
from tests.lab import Spec, network, wait_until

pytestmark = pytest.mark.long
# With no group of the usual name, a command that drops this one finds no cluster.
GROUP = "mine"


def in_a_shell(cluster, directory, command):
    controller, words = cluster.controller, [*network.enter(cluster.lab.namespace), "sh", "-c", command]
    done = subprocess.run(
        words, cwd=directory, env=controller.environment(), stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    return done.returncode, done.stdout + done.stderr


def line_with(playbook, output):
    return re.search(rf"(?m)^ +(ansible-playbook .* raftmend\.etcd\.{playbook}.*)$", output)[1]


def test_a_printed_playbook_command_reaches_the_same_cluster_in_the_same_way(lab, tmp_path):
    cluster = lab(Spec("kubespray", apiservers=0))
    (tmp_path / "my hosts.ini").write_text(cluster.inventory.read_text().replace("[etcd]", f"[{GROUP}]"))
    (tmp_path / "site.yml").write_text("raftmend_timeout: 9\nraftmend_only: cert.expired\nraftmend_snapshot: false\n")
    cluster["node2"].run("systemctl stop etcd")

    options = f"-u deploy -b -e raftmend_etcd_group={GROUP} -e @site.yml -e my_token=hunter2 --check"
    status, found = in_a_shell(
        cluster, tmp_path, f"ansible-playbook -i 'my hosts.ini' raftmend.etcd.diagnose {options}"
    )
    assert status == 2 and "Add yours again: -e my_token." in found, found
    assert not [path for path in (tmp_path / "raftmend-report").iterdir() if "hunter2" in path.read_text()]

    repair = line_with("repair", found)
    assert "--user=deploy" in repair and "hunter2" not in found
    status, repaired = in_a_shell(cluster, tmp_path, repair)
    assert status == 0 and "fixed    node2  member.stopped" in repaired, repaired
    assert cluster.etcd_works("node2")

    status, undone = in_a_shell(cluster, tmp_path, line_with("rollback", repaired))
    assert status == 0, undone


def test_a_printed_etcdctl_command_has_what_it_needs(lab):
    cluster = lab(Spec("kubespray", apiservers=0))
    cluster.etcdctl("node1", "put", "old", "x" * 1000)
    cluster["node3"].run("systemctl stop etcd")
    wait_until(lambda: cluster.etcd_works("node1"), "a leader")
    cluster["node1"].run("echo ETCD_QUOTA_BACKEND_BYTES=2000000 >>/etc/etcd.env; systemctl restart etcd")
    wait_until(lambda: cluster.etcd_works("node1"), "a leader")
    put = cluster.layout.etcdctl_command(cluster["node1"], "put", "large")
    while cluster["node1"].run(put, stdin="x" * 100_000, check=False).returncode == 0:
        pass
    assert "NOSPACE" in cluster.etcdctl("node1", "alarm", "list").stdout

    findings = cluster.playbook("diagnose").report["findings"]
    follow(cluster, next(each for each in findings if each["id"] == "storage.nospace"))
    cluster.etcdctl("node1", "put", "new", "value")
