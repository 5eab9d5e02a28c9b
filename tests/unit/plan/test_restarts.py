import pytest

from plugins.module_utils._host.redaction.redact import redact
from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.diagnosis.remedies import (
    CreateFile,
    EditFile,
    EditSettings,
    Restart,
    SetPeerUrls,
    SetTrust,
    Start,
)
from plugins.plugin_utils._core.formats.launch.types import Edit
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.model.cluster import Cluster
from plugins.plugin_utils._core.model.links import Failure, Link
from plugins.plugin_utils._core.plan import planner
from plugins.plugin_utils._core.plan.history import unfinished_restarts
from plugins.plugin_utils._core.plan.planner import make_plan
from plugins.plugin_utils._core.plan.types import Request
from plugins.plugin_utils._core.reports.plan import preview
from tests.unit import pki
from tests.unit.plan.world import CA, ENV, MANIFEST, SSL, World, changes, outline, refusals
from tests.unit.scene import Scene


def plan_for(world, *makers, allowed=False, host=2, **options):
    """One request for each function from the member to a remedy."""
    model = world.model()
    member = model.members[host - 1]
    requests = [Request(f"fault.{n}", "A fault.", (make(member),), allowed=allowed) for n, make in enumerate(makers)]
    return make_plan(model, requests, Options(**options))


def setting(name, value):
    return lambda member: EditSettings(member, (Edit("env", name, value),))


@pytest.mark.parametrize("pods", [False, True])
def test_a_snapshot_comes_first_and_the_leader_last(pods):
    plan = World(leader=2, pods=pods).roll()
    assert outline(plan) == [
        "TakeSnapshot node1",
        "RestartService node1",
        "RestartService node3",
        "RestartService node2",
    ]
    assert {step.availability for step in plan.steps[1:]} == {"2 of 3 members stay up"}


def test_several_faults_make_one_change_and_one_restart():
    plan = plan_for(
        World(),
        setting("ETCD_SNAPSHOT_COUNT", "5"),
        lambda member: EditFile(member.host, ENV, lambda text: "# moved down\n" + text, "comment"),
        setting("ETCD_NAME", "etcd2"),
        setting("ETCD_METRICS", "extensive"),
        Restart,
    )
    assert outline(plan) == ["TakeSnapshot node2", "RestartService node2"]
    (change,) = changes(plan, "node2")
    assert {"# moved down", redact("# etcd")[0], "ETCD_SNAPSHOT_COUNT=5", "ETCD_METRICS=extensive"} < set(
        change.text.split("\n")
    )


def test_mending_only_the_form_of_a_file_restarts_nothing():
    world = World()
    world.append("node2", "ETCD_VERSION_TYPO=1")
    assert outline(plan_for(world, setting("ETCD_VERSION_TYPO", None))) == ["WriteFiles node2"]


def test_a_setting_that_is_there_already_needs_no_step():
    assert World().roll({"client-cert-auth": True}).steps == ()


def test_no_working_member_restarts_while_another_is_down():
    world = World()
    world.end("node3", state="inactive")
    plan = world.roll()
    assert outline(plan) == ["WriteFiles node3"]
    assert set(refusals(plan)) == {"node1", "node2"}
    assert "1 of 3 members would be up, and a quorum needs 2. Bring back node3 first" in refusals(plan)["node1"]


def test_consent_to_downtime_does_not_cover_a_degraded_cluster():
    world = World()
    world.end("node3", state="inactive")
    assert set(refusals(world.roll(allow_downtime=True))) == {"node1", "node2"}


def test_five_members_can_spare_one_more():
    world = World(5)
    world.end("node3", state="inactive")
    assert not world.roll().refusals


def test_a_crashed_member_comes_first_and_makes_the_others_safe():
    world = World()
    world.end("node3")
    assert outline(world.roll())[1:] == ["RestartService node3", "RestartService node2", "RestartService node1"]


def test_limit_restricts_what_changes_and_not_what_counts():
    world = World()
    world.hosts["node1"]["changeable"] = world.hosts["node3"]["changeable"] = False
    assert outline(world.roll()) == ["TakeSnapshot node2", "RestartService node2"]
    world.end("node3")
    assert outline(world.roll()) == []


@pytest.mark.parametrize(("critical", "order"), [("23", "213"), ("3", "312"), ("2", "213")])
def test_without_quorum_no_running_member_restarts_between_two_that_are_mended(monkeypatch, critical, order):
    monkeypatch.setattr(Cluster, "has_quorum", False)
    world = World()
    world.end("node1")
    model = world.model()
    requests = [
        Request("fault", "A fault.", (setting("ETCD_MAX_WALS", "7")(member),), critical=str(number) in f"1{critical}")
        for number, member in enumerate(model.members, 1)
    ]
    steps = outline(make_plan(model, requests, Options()))
    assert "".join(step[-1] for step in steps if step.startswith("RestartService")) == order


def test_without_quorum_a_member_that_no_peer_reaches_restarts_before_one_that_may_form_a_quorum(monkeypatch):
    monkeypatch.setattr(Cluster, "has_quorum", False)
    world = World()
    world.end("node1")
    model = world.model()
    first, second, third = model.members
    first.links = [
        Link(first, second.stored.peer_urls[0], "peer", second),
        Link(first, third.stored.peer_urls[0], "peer", third, failure=Failure.CLIENT_REJECTED),
    ]
    second.links = third.links = []
    requests = [
        Request("fault", "A fault.", (setting("ETCD_MAX_WALS", "7")(member),), critical=True)
        for member in model.members
    ]
    steps = outline(make_plan(model, requests, Options()))
    assert [step[-1] for step in steps if step.startswith("RestartService")] == ["3", "1", "2"]


def test_without_quorum_all_files_are_fixed_then_all_start_then_all_are_judged():
    world = World()
    world.end("node1", "node2", "node3")
    assert [line.split()[0] for line in outline(world.roll())[1:]] == [
        name for name in ("WriteFiles", "RestartService", "VerifyStart") for _ in range(3)
    ]


@pytest.mark.parametrize("has_wal", [False, None])
def test_a_member_without_a_wal_is_not_even_helped_to_start(has_wal):
    world = World()
    world.end("node1", "node2", "node3", has_wal=has_wal)
    plan = world.roll()
    assert plan.steps == ()
    assert "Is its volume mounted?" in refusals(plan)["node2"]


@pytest.mark.parametrize("state, expected", [("existing", ["WriteFiles node2"]), ("new", [])])
def test_a_member_that_has_yet_to_join_gets_its_files_only_if_it_cannot_form_a_cluster(state, expected):
    world = World()
    world.end("node2", has_wal=False)
    for host in ("node1", "node3"):
        world.hosts[host]["inspected"]["members"][world.key]["state"]["members"][1]["name"] = ""
    assert outline(plan_for(world, setting("ETCD_INITIAL_CLUSTER_STATE", state), Start)) == expected


def test_how_the_cluster_began_is_no_reason_to_restart():
    assert outline(plan_for(World(), setting("ETCD_INITIAL_CLUSTER_STATE", "existing"))) == ["WriteFiles node2"]


def test_a_second_manifest_for_a_pod_comes_only_behind_the_gate():
    world = World(pods=True)
    text = world.files("node2")[MANIFEST]["text"]
    assert outline(plan_for(world, lambda member: CreateFile(member.host, MANIFEST + ".bak", text, 0o600))) == [
        "TakeSnapshot node2",
        "RestartService node2",
    ]


def test_force_new_cluster_is_never_started():
    world = World()
    world.append("node2", "ETCD_FORCE_NEW_CLUSTER=true")
    world.end("node2")
    assert "force-new-cluster" in refusals(plan_for(world, Start, allowed=True))["node2"]


def test_a_removed_member_is_never_started():
    world = World()
    world.end("node2")
    for host in ("node1", "node3"):
        del world.hosts[host]["inspected"]["members"][world.key]["state"]["members"][1]
    assert "member list" in refusals(plan_for(world, Start, allowed=True))["node2"]


def test_a_member_stopped_on_purpose_starts_only_on_request():
    world = World()
    world.end("node2", state="inactive")
    assert outline(plan_for(world, Start)) == []
    assert outline(plan_for(world, Start, allowed=True))[-1] == "RestartService node2"


def test_the_only_member_needs_consent_unless_it_is_down():
    world = World(1)
    assert "raftmend_allow_downtime=true" in refusals(world.roll())["node1"]
    assert outline(world.roll(allow_downtime=True)) == ["TakeSnapshot node1", "RestartService node1"]
    world.end("node1")
    assert not world.roll().refusals


def test_a_configuration_that_would_not_start_is_not_written():
    plan = World().roll({"heartbeat-interval": 900})
    assert plan.steps == ()
    assert "would not come back" in refusals(plan)["node1"]


def test_somebodys_pending_edit_needs_consent():
    world = World()
    world.append("node2", "ETCD_METRICS=extensive")
    assert "(metrics)" in refusals(world.roll())["node2"]
    assert not world.roll(allow=("config.pending_restart",)).refusals


@pytest.mark.parametrize("name", ["ETCD_DATA_DIR", "ETCD_WAL_DIR", "ETCD_NAME"])
def test_moving_the_data_is_never_automatic(name):
    assert "raftmend_allow" in refusals(plan_for(World(), setting(name, "/elsewhere")))["node2"]
    assert not plan_for(World(), setting(name, "/elsewhere"), allowed=True).refusals


def test_waking_an_ignored_data_directory_is_never_automatic():
    world = World()
    world.append("node2", "export ETCD_DATA_DIR=/elsewhere")
    plan = plan_for(world, lambda member: EditFile(member.host, ENV, lambda text: text.replace("export ", ""), "x"))
    assert "data-dir" in refusals(plan)["node2"]


@pytest.mark.parametrize(
    "path, text, why",
    [
        ("ca.pem", "", "does not load"),
        ("ca.pem", pki.authority("other").pem, "would accept none of the members"),
        ("member-node2.pem", CA.issue().pem, "do not load as a pair"),
    ],
    ids=["empty CA file", "another CA", "another key"],
)
def test_a_member_that_lives_on_files_gone_bad_is_not_restarted(path, text, why):
    world = World()
    world.write("node2", f"{SSL}/{path}", text)
    assert why in refusals(world.roll())["node2"]


def test_a_new_ca_file_restarts_a_pod_through_its_manifest():
    bundle = (CA.certificate, pki.authority("next").certificate)
    plan = plan_for(World(pods=True), lambda member: SetTrust(member.trusts["peer"], bundle))
    ca, manifest = changes(plan, "node2")
    assert (ca.path, manifest.path) == (f"{SSL}/ca.pem", MANIFEST)
    assert ca.text == "".join(each.pem for each in bundle)
    assert "raftmend.etcd/restarted-at" in manifest.text


def test_the_peer_url_of_a_member_that_is_down_is_changed_through_another():
    world = World()
    world.end("node2")
    url = "https://10.0.0.2:2390"
    world.append("node2", f"ETCD_LISTEN_PEER_URLS={url}\nETCD_INITIAL_ADVERTISE_PEER_URLS={url}")
    plan = plan_for(world, lambda member: SetPeerUrls(member, (url,)), Start, allowed=True)
    assert outline(plan)[1:] == ["UpdatePeerUrls node1", "RestartService node2"]


@pytest.mark.parametrize(
    "command, expected", [("repair", ["TakeSnapshot node2", "RestartService node2"]), ("module", [])]
)
def test_a_restart_that_a_dead_run_owes_is_made_up(command, expected):
    world = World()
    world.append("node2", "ETCD_SNAPSHOT_COUNT=5")
    unread = [{"path": ENV, "services": ["etcd.service"], "findings": ["setting"]}]
    world.hosts["node2"]["found"]["journal"] = {"20260101-000000-0000": {"command": command, "unread": unread}}
    model = world.model()
    plan = make_plan(model, unfinished_restarts(model), Options())
    assert (outline(plan), plan.refusals) == (expected, ())


def test_the_preview_shows_the_change_its_reason_and_what_stays_up():
    world = World()
    world.append("node2", "ETCDCTL_PASSWORD=hunter2")
    text = preview(world.roll(), show_diffs=True)
    assert "PLAN  4 steps, 3 restarts" in text
    assert "  2. node2  change /etc/etcd.env, and restart etcd.service" in text
    assert "for    setting: snapshot-count is to be 5.\n     while  2 of 3 members stay up" in text
    assert "+ETCD_SNAPSHOT_COUNT=5" in text
    assert "hunter2" not in text


def test_the_host_is_told_which_members_were_up():
    world = World()
    world.end("node3")
    assert [step.instructions[0].was_up for step in world.roll().steps[1:]] == [False, True, True]


def test_an_apiserver_that_uses_two_clusters_restarts_once():
    model = Scene("kubeadm", apiservers=3).diagnose().model
    model.clusters.insert(0, Cluster([], apiservers=model.apiservers[:1]))
    plan = make_plan(model, [Request("fault", "A fault.", tuple(map(Restart, model.apiservers)))], Options())
    assert (outline(plan)[1:], plan.refusals) == (
        ["RestartService node1", "RestartService node2", "RestartService node3"],
        (),
    )


def test_force_new_cluster_is_not_left_for_a_stopped_member():
    world = World()
    world.end("node2", state="inactive")
    assert (
        "never sets force-new-cluster" in refusals(plan_for(world, setting("ETCD_FORCE_NEW_CLUSTER", "true")))["node2"]
    )


def test_a_refusal_that_names_no_request_ends_the_planning(monkeypatch):
    def effect_on(*_, **__):
        raise RaftmendError("etcd.yaml is garbled.")

    monkeypatch.setattr(planner, "effect_on", effect_on)
    with pytest.raises(RaftmendError, match=r"No plan can be made.*garbled"):
        plan_for(World(), Restart)
