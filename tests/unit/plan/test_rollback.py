import pytest

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.diagnosis.diagnose import diagnose
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.operations.rollback.planning import run_to_undo
from plugins.plugin_utils._core.operations.rollback.rounds import plan_round
from plugins.plugin_utils._core.plan.history import run_id
from tests.unit import pki
from tests.unit.plan.world import CA, ENV, MANIFEST, SSL, World, outline
from tests.unit.scene import Scene

RUN = "20260101-000000-0000"


def state(file):
    return {"sha256": file["sha256"], "access": {"uid": 0, "gid": 0, "mode": 0o600}}


def undo(world, path, old_text, *, critical=(), unread=(), edited=False, **options):
    """Plans the undoing of a run that changed one file on node2 from `old_text` to what the world has."""
    now = dict(world.files("node2")[path])
    world.write("node2", "old", old_text)
    old = world.files("node2").pop("old")
    entry = {
        "kind": "file",
        "number": 0,
        "path": path,
        "critical": critical,
        "file": now,
        "old_file": old,
        "before": state(old),
        "now": state(now),
        "after": state({"sha256": "other"} if edited else now),
        "readers": {world.key: [1, 1]} if path == ENV else {},
        "unread": unread,
    }
    world.hosts["node2"]["found"]["journal"] = {RUN: {"command": "repair", "changes": 1}}
    evidence = world.evidence()
    diagnosis = diagnose(evidence, Options())
    return plan_round(evidence, diagnosis, {"node2": [entry]}, Options(**options), True)


def env_with(world, line):
    return world.files("node2")[ENV]["text"] + line + "\n"


def test_a_restored_setting_restarts_the_member():
    world = World()
    assert outline(undo(world, ENV, env_with(world, "ETCD_SNAPSHOT_COUNT=5"))) == [
        "TakeSnapshot node2",
        "RestartService node2",
    ]


def test_a_process_that_never_saw_the_change_is_not_restarted():
    world = World()
    old = world.files("node2")[ENV]["text"]
    world.append("node2", "ETCD_SNAPSHOT_COUNT=5")
    assert outline(undo(world, ENV, old, unread=[world.key])) == ["WriteFiles node2"]


def undo_stop_of_pod(has_wal, is_found=True, is_deleted=False):
    """The run has changed node2's manifest, and then moved it out of kubelet's directory."""
    world, parked = World(pods=True), f"/etc/kubernetes/etcd.yaml.stopped-{RUN}"
    old = world.files("node2").pop(MANIFEST)
    world.write("node2", parked, old["text"].replace("    - etcd\n", "    - etcd\n    - --snapshot-count=5\n"))
    now = world.files("node2")[parked]
    world.end("node2", has_wal=has_wal)
    found = world.hosts["node2"]["found"]
    found |= {"manifests": [], "parked_manifests": [parked] * is_found}
    found["journal"] = {RUN: {"command": "repair", "changes": 3}}
    world.hosts["node2"]["inspected"]["storage"][parked] = {"has_wal": has_wal}
    common = {"kind": "file", "critical": (), "readers": {}, "unread": ()}
    gone = {**common, "path": MANIFEST, "now": None, "file": {"missing": True}}
    journal = [
        {**gone, "number": 0, "before": state(old), "after": state(now), "old_file": old},
        {**common, "number": 1, "path": parked, "before": None, "after": state(now), "now": state(now), "file": now},
        {**gone, "number": 2, "before": state(now), "after": None, "old_file": now},
    ]
    journal[1] |= {"now": None} if is_deleted else {}
    evidence = world.evidence()
    return plan_round(evidence, diagnose(evidence, Options()), {"node2": journal}, Options(), True), old["text"], parked


def test_a_stopped_pod_is_started_on_its_first_manifest():
    plan, first_text, parked = undo_stop_of_pod(has_wal=True)
    (restart,) = plan.restarts
    assert {change.path: change.text for change in plan.file_changes} == {MANIFEST: first_text, parked: None}
    assert list(restart.changes) == plan.file_changes


def test_a_stopped_pod_that_must_not_start_or_cannot_be_judged_stays_stopped():
    plan, *_ = undo_stop_of_pod(has_wal=False)
    assert plan.steps == () and "holds no WAL" in plan.refusals[0].why
    for is_deleted in (False, True):
        with pytest.raises(RaftmendError, match="whether that may start again cannot be checked"):
            undo_stop_of_pod(has_wal=True, is_found=False, is_deleted=is_deleted)


@pytest.mark.parametrize(("process", "steps"), [([1, 1], ["TakeSnapshot node3", "RestartService node2"]), (None, [])])
def test_only_a_start_takes_away_what_keeps_a_unit_stopped(process, steps):
    world, path = World(), "/etc/systemd/system/etcd.service.d/raftmend-stopped.conf"
    world.write("node2", path, f"[Unit]\nConditionPathExists=!{path}\n")
    world.end("node2")
    found, now = world.hosts["node2"]["found"], world.files("node2")[path]
    found["units"][0]["files"].append(path)
    found["journal"] = {RUN: {"command": "repair", "changes": 1}}
    entry = {"kind": "file", "number": 0, "path": path, "critical": (), "readers": {world.key: process}, "unread": ()}
    entry |= {"before": None, "after": state(now), "now": state(now), "file": now}
    evidence = world.evidence()
    diagnosis = diagnose(evidence, Options())
    plan = plan_round(evidence, diagnosis, {"node2": [entry]}, Options(), True)
    assert (outline(plan), plan.file_changes) == (steps, [])
    assert "member.stopped" in [finding.id for finding in diagnosis.findings]


def test_a_later_edit_is_never_overwritten():
    with pytest.raises(RaftmendError, match="on node2 has been changed since"):
        undo(World(), ENV, "old", edited=True)


def test_a_certificate_that_has_expired_since_does_not_come_back():
    world, leaf = World(), CA.issue("node2", sans=["10.0.0.2"])
    world.issue("node2", leaf)
    with pytest.raises(RaftmendError, match=r"critical cert\.expired") as caught:
        undo(world, f"{SSL}/member-node2.pem", CA.issue("node2", sans=["10.0.0.2"], key=leaf.key, days=-1).pem)
    assert "raftmend_allow" not in str(caught.value)


def test_consent_is_suggested_for_a_finding_that_stops_nothing_yet():
    world, leaf = World(), CA.issue("node2", sans=["10.0.0.2"])
    world.issue("node2", leaf)
    old = CA.issue("node2", sans=["10.0.0.2"], key=leaf.key, days=3).pem
    with pytest.raises(RaftmendError, match=r"-e raftmend_allow=cert\.expiring"):
        undo(world, f"{SSL}/member-node2.pem", old, critical=["cert.expiring"])
    plan = undo(world, f"{SSL}/member-node2.pem", old, critical=["cert.expiring"], allow=("cert.expiring",))
    assert outline(plan) == ["WriteFiles node2"]


def test_a_fatal_setting_comes_back_only_by_name_and_the_member_keeps_running():
    world = World()
    broken = env_with(world, "ETCD_HEARTBEAT_INTERVAL=250ms")
    with pytest.raises(RaftmendError, match=r"critical config\.invalid_value.*node2 may not work") as caught:
        undo(world, ENV, broken, critical=["config.invalid_value"])
    assert "raftmend_allow" not in str(caught.value)
    plan = undo(world, ENV, broken, critical=["config.invalid_value"], allow=("config.invalid_value",))
    assert outline(plan) == ["WriteFiles node2"]
    assert "will not come back from its next restart" in plan.notes[0]


def test_an_unknown_run_is_an_error():
    with pytest.raises(RaftmendError, match="Runs: none"):
        run_to_undo(World().model(), RUN)


def test_with_a_host_unread_the_last_run_is_not_guessed():
    world = World(5)
    world.hosts["node3"] = {"roles": ["etcd"], "error": "it is unreachable"}
    old = "# as it was\n" + world.files("node2")[ENV]["text"]
    with pytest.raises(RaftmendError, match=f"node3 could not be read.*raftmend_run={RUN}"):
        undo(world, ENV, old)
    assert "node2" in {step.host for step in undo(world, ENV, old, run=RUN).steps}


def test_a_run_whose_journal_is_cut_on_one_host_is_not_resumed():
    world, run = World(), run_id(pki.NOW)
    world.hosts["node1"]["found"]["journal"] = {run: {"command": "repair", "changes": 1}}
    assert world.run_to_resume(pki.NOW) == run
    world.hosts["node2"]["found"]["journal"] = {run: {"error": "journal.json is damaged."}}
    assert world.run_to_resume(pki.NOW) is None


def test_a_wrong_certificate_path_comes_back_without_a_restart():
    world = World()
    broken = env_with(world, f"ETCD_CERT_FILE={SSL}/typo.pem")
    plan = undo(world, ENV, broken, critical=["cert.unusable"], allow=("cert.unusable",))
    assert outline(plan) == ["WriteFiles node2"]
    assert "typo.pem" in plan.notes[0]


def test_naming_one_fault_does_not_let_another_come_back(simulate):
    scene = Scene(apiservers=0)
    scene["node2"].reissue(scene["node2"].paths.server_cert, days=3)
    cluster = simulate(scene)
    cluster.succeed("repair", etcd_settings={"quota-backend-bytes": 8 << 30})
    for node in scene.members:
        node.storage["db_bytes"] = 3 << 30
    before = cluster.contents()
    (plan,) = cluster.roll_back(allow=("cert.expiring",))
    assert "critical storage.near_quota" in plan.refusals[0].why and cluster.contents() == before
    (plan,) = cluster.roll_back(allow=("cert.expiring", "storage.near_quota"))
    assert [each.target.clients for each in plan.restarts] == [[]] * 3


@pytest.mark.parametrize("setting, is_proven", [("snapshot-count", True), ("listen-client-urls", False)])
def test_clients_must_be_served_after_a_rollback_unless_it_takes_a_listener_away(simulate, setting, is_proven):
    cluster = simulate(Scene(apiservers=0))
    cluster.succeed("repair", etcd_settings={setting: 5 if is_proven else "https://0.0.0.0:2379"})
    restarts = cluster.roll_back()[0].restarts
    assert [bool(each.target.clients and each.target.peer_urls) for each in restarts] == [is_proven] * 3
