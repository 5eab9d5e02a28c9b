"""Runs that are killed, cut off, starved of disk, or started twice."""

import re

from tests.integration.extending import collection_with
from tests.integration.repairing import (
    ENV,
    ROLL,
    changed,
    fails,
    files,
    no_write_lost,
    pids,
    planned_hosts,
    running_with,
    succeeds,
    wait_for_output,
)
from tests.lab import Spec, wait_until

THREE = Spec("kubespray", apiservers=0)
OURS = (ENV, "/etc/ssl/etcd", "/etc/systemd/system")
NEW = "ETCD_SNAPSHOT_COUNT=4321"
# One more operation, with remedies of its own.
MOVE_PEER_PORT = """
from ..diagnosis import remedies
from ..plan import planner, types
from ..plan.requests.repair import setting_requests
from .engine.types import Operation, Phase


def _move(situation):
    model = situation.diagnosis.model
    member, url = model.members[1], "https://203.0.113.12:2390"
    requests = [
        *setting_requests([member], {"listen-peer-urls": url, "initial-advertise-peer-urls": url}),
        types.Request("move", "The port moves.", (remedies.SetPeerUrls(member, (url,)),)),
    ]
    return planner.make_plan(model, requests, situation.options)


OPERATIONS["move"] = Operation("move", [Phase("move", "", _move, once_a_run=True)])
"""
MOVE_PLAYBOOK = """
- hosts: etcd
  gather_facts: false
  tasks:
    - import_role: {name: raftmend.etcd.apply, rolespec_validate: false}
      vars: {apply_operation: move}
"""


def wait_for_step(playbook, title):
    """Returns the host of the first step with this title, as that step begins."""
    pattern = re.compile(rf"^\[\d+/\d+\] (\S+)  .*{title}", re.MULTILINE)
    wait_until(lambda: pattern.search(playbook.output) or playbook.poll() is not None, title, interval=0.02)
    assert pattern.search(playbook.output), playbook.output
    return pattern.search(playbook.output)[1]


def wait_for_restart(cluster, playbook):
    """Returns its host once a restart step has written its file, and so is in the middle of its work."""
    host = wait_for_step(playbook, "restart etcd")
    wait_until(lambda: NEW in cluster[host].read(ENV), "the step to write", interval=0.02)
    return host


def wait_until_idle(cluster):
    for host in cluster.members:
        host.run("test ! -e /run/raftmend/busy || flock /run/raftmend/busy true")


def test_a_run_cut_off_at_each_step_is_finished_by_the_next_and_rolls_back_whole(lab):
    cluster = lab(THREE)
    certificate = cluster.paths("node2").server_cert
    cluster.reissue("node2", certificate, sans=["localhost", "node2", "127.0.0.1"])
    original = files(cluster, *OURS)

    def still_whole():
        wait_until_idle(cluster)
        for host in cluster.members:
            assert host.read(ENV).count("\n") >= original_lines
            assert cluster.certificate(host, certificate)
            assert cluster.etcd_pid(host)

    original_lines = cluster["node1"].read(ENV).count("\n")
    with no_write_lost(cluster):
        # Each run also has to take over the locks of the one before.
        for title in ("sign with", "take a snapshot", "master copy", r"member-node2.pem;"):
            playbook = cluster.start_playbook("repair", vars=ROLL)
            wait_for_step(playbook, title)
            playbook.kill()
            still_whole()

        playbook = cluster.start_playbook("repair", vars=ROLL)
        host = wait_for_restart(cluster, playbook)
        playbook.kill()
        still_whole()
        assert running_with(cluster, host, NEW)

        playbook = cluster.start_playbook("repair", vars=ROLL)
        host = wait_for_restart(cluster, playbook)
        control = cluster.controller.directory
        cluster.ctl(
            "ssh", "-F", "none", "-S", f"{control}/root@{cluster[host].address}", "-O", "exit", cluster[host].address
        )
        run = playbook.finish()
        assert run.rc == 2 and f"STOPPED  {host}: " in run.output and "Run again to finish" in run.output
        still_whole()
        assert running_with(cluster, host, NEW)

        # On the last host the step itself dies, after its write and before its restart.
        (last,) = (host for host in cluster.members if NEW not in host.read(ENV))
        shim = '#!/bin/sh\n[ "$1" != reset-failed ] || kill -KILL $PPID\nexec /usr/bin/systemctl "$@"\n'
        last.write("/usr/local/sbin/systemctl", shim, mode=0o755)
        fails(cluster, "repair", **ROLL)
        last.run("rm /usr/local/sbin/systemctl")
        assert NEW in last.read(ENV) and not running_with(cluster, last, NEW)

        assert planned_hosts(succeeds(cluster, "repair").output, "restart etcd") == [last.name]
        assert all(running_with(cluster, host, NEW) and cluster.etcd_works(host) for host in cluster.members)
        assert cluster["node1"].read(certificate) == cluster["node2"].read(certificate)

        assert "would bring back the critical cert.san_missing" in fails(cluster, "rollback").output
        succeeds(cluster, "rollback", raftmend_allow=["cert.san_missing"])
    assert files(cluster, *OURS) == original
    assert not any(running_with(cluster, host, NEW) for host in cluster.members)


def test_rollback_restores_a_peer_url_and_spares_a_later_edit(lab, tmp_path):
    cluster = lab(THREE)
    extended = collection_with(tmp_path, "plugin_utils/_core/operations/known.py", MOVE_PEER_PORT)
    (tmp_path / "move.yml").write_text(MOVE_PLAYBOOK)
    original = files(cluster, *OURS), cluster.etcdctl("node1", "member", "list").stdout
    with no_write_lost(cluster):
        run = cluster.playbook(tmp_path / "move.yml", collections=extended)
        assert run.rc == 0, run.output
        assert "203.0.113.12:2390" in cluster.etcdctl("node2", "member", "list").stdout

        moved = cluster["node2"].read(ENV)
        cluster["node2"].write(ENV, moved + "# mine\n")
        assert "/etc/etcd.env on node2 has been changed since" in fails(cluster, "rollback").output
        cluster["node2"].write(ENV, moved)

        succeeds(cluster, "rollback")
        assert (files(cluster, *OURS), cluster.etcdctl("node2", "member", "list").stdout) == original
        again = succeeds(cluster, "rollback")
    assert "is undone already" in again.output and not changed(again)


def test_a_full_disk_changes_nothing_and_a_second_run_is_refused(lab):
    cluster = lab(THREE)
    node, only = cluster["node2"], ("--limit", "node2")
    before = files(cluster, *OURS), pids(cluster)
    with no_write_lost(cluster):
        node.run("mkdir /var/lib/raftmend && mount -t tmpfs -o size=4k full /var/lib/raftmend")
        node.run("head -c 4096 /dev/zero >/var/lib/raftmend/filler")
        assert "a snapshot needs" in fails(cluster, "repair", *only, **ROLL).output
        assert "No space left on device" in fails(cluster, "repair", *only, **ROLL, raftmend_snapshot=False).output
        assert (files(cluster, *OURS), pids(cluster)) == before
        node.run("umount /var/lib/raftmend")

        # The first run is kept waiting in its last lock, so that it is still alive when the second comes.
        cluster["node3"].run("systemd-run --unit hold flock /run/raftmend/busy sleep infinity")
        first = cluster.start_playbook("repair", *only, vars=ROLL)
        wait_for_output(first, "TASK [raftmend.etcd.apply : Plan the next round]")
        second = fails(cluster, "repair", "--limit", "node3", **ROLL)
        assert "Another run holds the lock on node1: repair by root" in second.output and not changed(second)
        cluster["node3"].run("systemctl stop hold")
        assert first.finish().rc == 0
    assert [running_with(cluster, host, NEW) for host in cluster.members] == [False, True, False]
