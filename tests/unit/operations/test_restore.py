"""restore, recover and their rollback, through the real engine and the hosts' real steps."""

import hashlib
import json
import shutil

import pytest

from plugins.module_utils._host.apply import etcd_programs, scratch_etcd
from plugins.module_utils._host.apply.restore import examining
from plugins.plugin_utils._core.common.errors import RaftmendError
from tests.unit.host.data_directory import WalWriter
from tests.unit.host.database import REVISION, SNAPSHOT, overwritten
from tests.unit.scene import ENV, Scene
from tests.unit.scene_answers import CLUSTER_ID
from tests.unit.simulation.restoring import give_history

LOSS = {"allow_data_loss": True}
CONSENT = {**LOSS, "allow_downtime": True, "snapshot": False}
FILE = "/var/saved.db"
RESTORE = {"restore_from": f"node2:{FILE}", "restore_foreign": True, **CONSENT}
RECOVER = {"lost": ("node3", "node4", "node5"), **CONSENT}


@pytest.fixture
def make(simulate):
    def made(members=3, apiservers=0, **last_indexes):
        cluster = simulate(Scene(members=members, apiservers=apiservers))
        cluster.scene.revision = REVISION + 9
        give_history(cluster, **last_indexes)
        (cluster.hosts.disks["node2"].root / FILE[1:]).write_bytes(SNAPSHOT)
        return cluster

    return made


def lose(cluster, *hosts):
    for host in hosts:
        cluster.scene[host].crash()
        cluster.scene.cut("*", cluster.scene[host].address)
    cluster.unreachable |= set(hosts)


def without_quorum(make, **last_indexes):
    cluster = make(members=5, **last_indexes)
    lose(cluster, *RECOVER["lost"])
    return cluster


def data(cluster, directory="etcd"):
    disks = (disk for name, disk in cluster.hosts.disks.items() if name not in cluster.unreachable)
    paths = (sorted(disk.root.glob(f"var/lib/{directory}/member/*/*")) for disk in disks)
    return [[hashlib.sha256(path.read_bytes()).hexdigest() for path in each] for each in paths]


def running_ids(cluster):
    nodes = (node for node in cluster.scene.members if node.name not in cluster.unreachable)
    return [node.cluster_id if "etcd" in node.processes else None for node in nodes]


def refusals(cluster, command, **options):
    before, run = data(cluster), cluster.run(command, **options)
    assert not run.changes and data(cluster) == before
    return " ".join(refusal.why for plan in run.plans for refusal in plan.refusals)


def alarms(cluster):
    return [finding.id for finding in cluster.scene.findings(cluster.evidence())]


def moments_of(cluster, command, **options):
    moments = []
    run = cluster.succeed(command, after_each_step=lambda: moments.append(cluster.moment()), **options)
    return run, moments


def leftovers(cluster):
    patterns = ("var/tmp/*", "var/lib/etcd/.raft*", "etc/systemd/system/*/raftmend-stopped.conf")
    return [path for disk in cluster.hosts.disks.values() for pattern in patterns for path in disk.root.glob(pattern)]


@pytest.mark.parametrize("part", range(2))
@pytest.mark.parametrize("ending", ["finish", "roll back"])
@pytest.mark.parametrize("command", ["restore", "recover"])
def test_a_kill_after_any_step_is_finished_or_rolled_back(make, command, ending, part):
    cluster, options = (make(), RESTORE) if command == "restore" else (without_quorum(make), RECOVER)
    before, settings = data(cluster), cluster.scene["node1"].read(ENV)
    run, moments = moments_of(cluster, command, **options)
    assert len(moments) > 12
    for moment in moments[part::2]:
        cluster.go_back(moment)
        if ending == "finish":
            cluster.succeed(command, **options)
            (new_id,) = set(running_ids(cluster))
            assert new_id not in (CLUSTER_ID, None) and data(cluster, "etcd.aside-*") == before
            assert set(alarms(cluster)) <= {"member.even_size", "member.no_spare"}
        else:
            cluster.succeed("rollback", run=run, **CONSENT)
            assert set(running_ids(cluster)) == {CLUSTER_ID} and data(cluster) == before
            assert cluster.scene["node1"].read(ENV) == settings
        assert leftovers(cluster) == []


def test_a_rollback_that_is_killed_after_any_step_is_finished(make):
    cluster = make(apiservers=1)
    before = data(cluster)
    cluster.succeed("restore", **RESTORE)
    for moment in moments_of(cluster, "rollback", **CONSENT)[1]:
        cluster.go_back(moment)
        cluster.succeed("rollback", **CONSENT)
        assert set(running_ids(cluster)) == {CLUSTER_ID} and data(cluster) == before and alarms(cluster) == []
    assert not cluster.run("rollback").changes


def test_no_member_starts_before_all_have_the_restored_data_and_none_stops_before_all_is_staged(make):
    cluster = make()
    cluster.succeed("restore", **RESTORE)
    kinds = [type(instruction).__name__ for step in cluster.steps for instruction in step.instructions]
    last = {kind: index for index, kind in enumerate(kinds)}
    assert last["StageRestore"] < kinds.index("StopService") and last["SwapData"] < kinds.index("StartService")


def test_a_run_that_was_cut_short_is_one_finding_and_keeps_other_runs_out(make):
    cluster = make()
    _run, moments = moments_of(cluster, "restore", **RESTORE)
    first_swap = next(index for index, step in enumerate(cluster.steps) if "move its data aside" in step.title)
    for moment in moments[first_swap - 2 : first_swap + 4]:
        cluster.go_back(moment)
        assert alarms(cluster) == ["member.restore_unfinished"]
    cluster.go_back(moments[first_swap])
    with pytest.raises(RaftmendError, match=r"was cut short while it moved the data(?s:.*)restore_from=node2:/var"):
        cluster.run("restore", **{**RESTORE, "restore_from": "latest"})
    assert not cluster.run("repair", allow=("member.stopped",)).changes
    cluster.succeed("restore", **RESTORE)
    assert alarms(cluster) == []


def test_each_restore_has_a_new_id_and_they_are_rolled_back_the_newest_first(make):
    cluster = make()
    ids, runs = [CLUSTER_ID], []
    for _ in range(2):
        runs.append(cluster.succeed("restore", **RESTORE))
        ids.append(running_ids(cluster)[0])
    assert len(set(ids)) == 3
    assert f"raftmend_run={runs[1]}" in refusals(cluster, "rollback", run=runs[0], **CONSENT)
    for run, old_id in zip(runs[::-1], ids[1::-1], strict=True):
        undoing = cluster.succeed("rollback", run=run, **CONSENT)
        assert set(running_ids(cluster)) == {old_id} and alarms(cluster) == []
    assert "took a restore back" in refusals(cluster, "rollback", run=undoing, **CONSENT)


def test_the_members_stage_side_by_side_and_each_only_once(make):
    cluster, send, staged = make(), None, []

    def noting(host, request, seconds):
        staged.extend(host for each in request["instructions"] if each["@type"] == "StageRestore")
        return send(host, request, seconds)

    send, cluster._send = cluster._send, noting
    cluster.succeed("restore", until="stage", **RESTORE)
    assert staged == ["node3", "node2", "node1"]


def test_a_pause_after_the_staging_leaves_the_cluster_serving_and_is_not_staged_again(make):
    cluster = make()
    cluster.succeed("restore", until="stage", **RESTORE)
    assert set(running_ids(cluster)) == {CLUSTER_ID} and alarms(cluster) == []
    cluster.steps.clear()
    cluster.succeed("restore", **RESTORE)
    assert CLUSTER_ID not in running_ids(cluster) and not any(step.relay for step in cluster.steps)


def test_without_a_bump_kube_apiserver_restarts(make):
    cluster = make(apiservers=2)
    cluster.succeed("restore", **RESTORE)
    assert cluster.hosts.restarts[3:] == ["kube-apiserver node1", "kube-apiserver node2"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"allow_data_loss": False}, "would be replaced by those of node2:/var/saved.db. The cluster serves now"),
        ({"allow_data_loss": False}, "add -e raftmend_allow_data_loss=true"),
        ({"allow_downtime": False}, "add -e raftmend_allow_downtime=true"),
        ({"restore_foreign": False}, "is of another cluster: its members are m0"),
        ({"restore_from": "node1:/var/none.db"}, "/var/none.db does not exist"),
    ],
)
def test_a_restore_is_refused(make, changes, words):
    assert words in refusals(make(), "restore", **{**RESTORE, **changes})


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"restore_from": None}, "Name the snapshot"),
        ({"restore_from": "latest"}, "No host that was read has a backup"),
        ({"restore_from": "nod2:/x"}, "Did you mean node2"),
        ({"restore_from": "node2:x.db"}, "needs an absolute path"),
        ({"lost": ("node3",)}, "that host can be reached"),
        ({"lost": ("node33",)}, "no host and no member"),
        ({"member": "etcd9"}, "no member and no host of one"),
    ],
)
def test_variables_that_make_no_sense(make, changes, words):
    with pytest.raises(RaftmendError, match=words):
        make().run("restore", **{**RESTORE, **changes})


def test_a_damaged_snapshot_is_refused_by_name(make):
    cluster = make()
    (cluster.hosts.disks["node2"].root / FILE[1:]).write_bytes(overwritten(9000, b"rot", SNAPSHOT))
    assert f"{FILE} does not match its hash" in refusals(cluster, "restore", **RESTORE)


def test_a_snapshot_that_is_replaced_after_its_verification_stops_nothing(make):
    cluster = make()

    def replace():
        (cluster.hosts.disks["node2"].root / FILE[1:]).write_bytes(SNAPSHOT[:-1] + b"x")

    assert "has changed since it was verified" in cluster.run("restore", after_each_step=replace, **RESTORE).stopped
    assert set(running_ids(cluster)) == {CLUSTER_ID} and leftovers(cluster) == []


def test_what_would_keep_the_restored_cluster_down_is_refused(make, monkeypatch):
    cluster = make()
    cluster.outside_limit = {"node3"}
    assert "Every member must take part" in refusals(cluster, "restore", **RESTORE)
    cluster.outside_limit = set()
    with monkeypatch.context() as patch:
        patch.setattr(examining, "_disk", lambda path: {"path": path, "device": 1, "free": 1 << 20})
        assert "Make room first" in refusals(cluster, "restore", **RESTORE)
    with monkeypatch.context() as patch:
        patch.setattr(etcd_programs, "Found", lambda *_, found=etcd_programs.Found: found("etcd", (3, 6), None))
        assert "needs the etcdutl of etcd 3.6" in refusals(cluster, "restore", **RESTORE)
    with monkeypatch.context() as patch:
        patch.setattr(etcd_programs, "Found", lambda *_, found=etcd_programs.Found: found("etcd", (3, 4), "etcdctl"))
        assert "comes from etcd 3.5, and a member here has 3.4" in refusals(cluster, "restore", **RESTORE)
    cluster.scene["node2"].remove(cluster.scene["node2"].paths.peer_key)
    assert "would not serve afterwards. Mend cert." in refusals(cluster, "restore", **RESTORE)


def test_a_host_that_is_not_read_must_be_named_and_must_not_answer(make):
    cluster = make()
    cluster.unreachable = {"node3"}
    assert "its etcd answers at https://203.0.113.13:2380" in refusals(cluster, "restore", lost=("node3",), **RESTORE)
    lose(cluster, "node3")
    assert "add -e raftmend_lost=node3" in refusals(cluster, "restore", **RESTORE)


def test_latest_does_not_take_the_backup_of_a_cluster_that_had_lost_its_data(make):
    cluster = make()
    cluster.succeed("backup")
    (path,) = cluster.hosts.disks["node1"].root.glob("var/lib/raftmend/backups/*.json")
    manifest = json.loads(path.read_text())
    path.write_text(json.dumps({**manifest, "time": "2020-01-01T00:00:00Z", "revision": 9000}))
    with pytest.raises(RaftmendError, match="may have lost its data between the two"):
        cluster.run("restore", restore_from="latest", **CONSENT)
    path.write_text(json.dumps(manifest))
    assert "so 9 revisions would be lost" in refusals(cluster, "restore", restore_from="latest")
    cluster.succeed("restore", restore_from="latest", **CONSENT)
    assert CLUSTER_ID not in running_ids(cluster)


def test_a_rollback_needs_consent_and_the_old_data(make):
    cluster = make()
    cluster.succeed("restore", **RESTORE)
    assert "-e raftmend_allow_data_loss=true -e raftmend_allow_downtime=true" in refusals(cluster, "rollback")
    shutil.rmtree(next(cluster.hosts.disks["node3"].root.glob("var/lib/etcd.aside-*")))
    assert "The old data is gone from /var/lib/etcd.aside-" in refusals(cluster, "rollback", **CONSENT)


def test_recover_is_refused_where_the_quorum_is_not_lost_for_good(make):
    cluster = make()
    assert "has a quorum, so there is nothing to recover" in refusals(cluster, "recover", **CONSENT)
    lose(cluster, "node3")
    cluster.scene["node2"].stop()
    why = refusals(cluster, "recover", lost=("node3",), **CONSENT)
    assert "raftmend.etcd.repair -e raftmend_allow=member.stopped" in why


def test_a_member_that_has_started_again_without_its_data_makes_no_quorum(make):
    cluster = make()
    lose(cluster, "node3")
    cluster.scene.cut("*", ":2380")

    def emptied(evidence):
        seen = evidence["hosts"]["node2"]["inspected"]
        seen["members"]["etcd.service"]["state"]["status"]["header"]["revision"] = "1"
        seen["data"] = {"etcd.service": {"began": "empty"}}

    assert "can form one" in refusals(cluster, "recover", lost=("node3",))
    cluster.bend = emptied
    assert "can form one" not in refusals(cluster, "recover", lost=("node3",))


def test_the_survivor_has_the_highest_term_and_then_the_highest_index(make):
    cluster = without_quorum(make, node1=150, node2=154)
    assert "node2 is the survivor, since no WAL that was read is newer" in refusals(
        cluster, "recover", lost=RECOVER["lost"]
    )
    wal = WalWriter(0xA1).entries(140).entries(141, term=3)
    (cluster.hosts.disks["node1"].root / "var/lib/etcd/member/wal" / wal.name).write_bytes(wal.segments[wal.name])
    why = refusals(cluster, "recover", lost=RECOVER["lost"])
    assert "node1 is the survivor" in why and "term 3, index 141" in why and "may have been behind" in why
    assert "node2 is the survivor, since raftmend_member" in refusals(
        cluster, "recover", lost=RECOVER["lost"], member="node2"
    )


def test_where_no_scratch_etcd_runs_the_survivors_database_is_kept_as_a_snapshot(make, monkeypatch):
    def refuse(*_):
        raise scratch_etcd.NotServing("panic: removed all voters")

    cluster = without_quorum(make, node1=160)
    monkeypatch.setattr(scratch_etcd, "ask", refuse)
    cluster.scene["node1"].stop()
    before, stopped = data(cluster), cluster.run("recover", **RECOVER).stopped
    (kept,) = cluster.hosts.disks["node1"].root.glob("var/lib/raftmend/backups/*.db")
    assert "removed all voters" in stopped and kept.name in stopped
    assert kept.read_bytes() == SNAPSHOT and data(cluster) == before


def test_one_of_two_members_has_every_acknowledged_write(make):
    cluster = make(members=2)
    lose(cluster, "node2")
    assert "It has every write that the cluster has acknowledged" in refusals(cluster, "recover", lost=("node2",))


def test_writes_that_reach_the_survivor_after_its_rescue_are_not_lost(make):
    cluster = without_quorum(make, node1=150)
    before, wal = data(cluster), WalWriter(0xA2).entries(160)

    def write():
        if "stop" in cluster.steps[-1].title:
            path = cluster.hosts.disks["node2"].root / "var/lib/etcd/member/wal" / wal.name
            path.write_bytes(wal.segments[wal.name])

    assert "Its WAL has grown" in cluster.run("recover", after_each_step=write, **RECOVER).stopped
    assert data(cluster)[0] == before[0] and data(cluster, "etcd.aside-*") == [[], []]


def test_lost_hosts_leave_the_endpoints_and_are_superseded_when_they_return(make):
    cluster = make(apiservers=2)
    lose(cluster, "node2", "node3")
    cluster.succeed("recover", lost=("node2", "node3"), **CONSENT)
    assert "203.0.113.12" not in cluster.scene["node1"].read(cluster.scene["node1"].paths.apiserver_config)
    cluster.unreachable, cluster.scene.cuts = set(), []
    for host in ("node2", "node3"):
        cluster.scene[host].start()
    finding = cluster.scene.finding(cluster.evidence())
    assert (finding.id, finding.hosts) == ("member.superseded", ("node2", "node3"))
    assert ("clients", "kube-apiserver on node2 still dials it") in finding.evidence

    # The new cluster's only member may start beside the old cluster, and no member of that may start.
    for host in ("node1", "node3"):
        cluster.scene[host].crash()
    cluster.run("repair")
    assert ["etcd" in cluster.scene[host].processes for host in ("node1", "node3")] == [True, False]


def come_back(cluster, *hosts):
    cluster.unreachable, cluster.scene.cuts = set(), []
    for host in hosts:
        cluster.scene[host].start()


def after(cluster, words, command, **options):
    """Leaves the cluster as a kill after the first step with these words does."""
    cluster.steps.clear()
    moments = moments_of(cluster, command, **options)[1]
    cluster.go_back(next(moment for moment, step in zip(moments, cluster.steps, strict=True) if words in step.title))


def test_the_old_cluster_is_superseded_though_no_disk_that_was_read_knew_its_id(make):
    cluster = make()
    lose(cluster, "node2", "node3")
    cluster.scene["node1"].crash()
    cluster.scene["node1"].storage.update(has_wal=False, db_bytes=None, member_id=None, cluster_id=None)
    shutil.rmtree(cluster.hosts.disks["node1"].root / "var/lib/etcd/member")
    (cluster.hosts.disks["node1"].root / FILE[1:]).write_bytes(SNAPSHOT)
    cluster.succeed("restore", lost=("node2", "node3"), **{**RESTORE, "restore_from": f"node1:{FILE}"})
    come_back(cluster, "node2", "node3")
    finding = cluster.scene.finding(cluster.evidence())
    assert (finding.id, finding.hosts) == ("member.superseded", ("node2", "node3"))


def test_a_host_that_died_in_the_switch_spoils_no_later_restore(make):
    cluster = make()
    after(cluster, "move its data aside", "restore", **RESTORE)
    lose(cluster, "node3")
    assert "-e raftmend_lost=node3" in refusals(cluster, "restore", **RESTORE)
    cluster.succeed("restore", lost=("node3",), **RESTORE)
    first = running_ids(cluster)[0]
    come_back(cluster)
    cluster.scene["node3"].stop()
    assert alarms(cluster) == ["member.superseded"]
    cluster.succeed("restore", **RESTORE)
    (second,) = set(running_ids(cluster))
    assert second not in (first, CLUSTER_ID, None)


def test_the_staged_data_is_used_when_the_host_of_the_snapshot_has_died(make):
    cluster = make()
    cluster.succeed("restore", until="stage", **RESTORE)
    lose(cluster, "node2")
    cluster.succeed("restore", lost=("node2",), **RESTORE)
    assert not {CLUSTER_ID, None} & set(running_ids(cluster))


def test_latest_stays_the_backup_that_was_staged_while_that_data_is_there(make):
    cluster, latest = make(), {"restore_from": "latest", **CONSENT}
    cluster.succeed("backup")
    cluster.succeed("restore", until="stage", **latest)
    staged = cluster.moment()
    for disk in cluster.hosts.disks.values():
        shutil.rmtree(disk.root / "var/lib/raftmend/backups", ignore_errors=True)
    cluster.succeed("restore", **latest)
    assert CLUSTER_ID not in running_ids(cluster)
    cluster.go_back(staged)
    shutil.rmtree(cluster.hosts.disks["node3"].root / "var/lib/etcd/.raftmend-restore")
    assert "The staged data is gone from node3" in refusals(cluster, "restore", **latest)


def test_a_rollback_releases_a_member_that_was_told_to_stop_and_still_runs(make):
    cluster = make()
    after(cluster, "keep it stopped", "restore", **RESTORE)
    cluster.scene["node1"].start()
    cluster.succeed("rollback")
    assert leftovers(cluster) == [] and set(running_ids(cluster)) == {CLUSTER_ID}
