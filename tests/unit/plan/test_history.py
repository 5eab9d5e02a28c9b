"""Which run a rollback aims at, which hosts it needs, and which run a new one goes on with."""

import pytest

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.discovery.build import build_model
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.operations.engine.intent import intent_of, run_to_resume
from plugins.plugin_utils._core.operations.engine.types import Situation
from plugins.plugin_utils._core.operations.known import OPERATIONS
from plugins.plugin_utils._core.plan.history import past_runs
from tests.unit import pki
from tests.unit.scene import ENV, Scene
from tests.unit.simulation.hosts import Killed

NOW = pki.NOW.timestamp()
ROLL = {"etcd_settings": {"snapshot-count": 5}}


@pytest.fixture
def cluster(simulate):
    return simulate(Scene(apiservers=0))


def roll(cluster, value=5):
    return cluster.succeed("repair", etcd_settings={"snapshot-count": value})


def with_journals(scene, **journals):
    evidence = scene.evidence()
    for host, journal in journals.items():
        evidence["hosts"][host]["found"]["journal"] = journal
    return evidence


def test_a_run_that_only_started_a_member_is_the_last_run(cluster):
    renewal = cluster.renew("node1", "node2", "node3")
    cluster.scene["node3"].crash()
    repair = cluster.succeed("repair")
    assert cluster.hosts.restarts == ["etcd node3"]
    (plan,) = cluster.roll_back()
    assert plan.steps == ()
    assert f"Run {repair} (repair) left no change to undo" in plan.notes[0] and renewal in plan.notes[0]


def test_a_run_whose_only_journal_is_lost_is_still_the_last(cluster):
    roll(cluster)
    last = cluster.renew("node1")
    cluster.lose_journal(last, "node1")
    with pytest.raises(RaftmendError, match=f"Run {last} is not undone. node1 took part.*missing"):
        cluster.roll_back()


@pytest.mark.parametrize(
    "lose",
    [lambda cluster, run: cluster.lose_journal(run, "node3"), lambda cluster, _run: cluster.unreachable.add("node3")],
)
def test_a_host_that_cannot_tell_its_changes_is_left_out_only_by_name(simulate, lose):
    cluster = simulate(Scene(members=5, apiservers=0))
    run = roll(cluster)
    lose(cluster, run)
    with pytest.raises(RaftmendError, match=f"node3 took part.*--limit 'all:!node3' -e raftmend_run={run}"):
        cluster.roll_back(run=run)
    cluster.outside_limit.add("node3")
    (plan,) = cluster.roll_back(run=run)
    assert [each.why for each in plan.refusals] == ["node3 is outside --limit."]
    assert [node.name for node in cluster.scene.nodes if "SNAPSHOT_COUNT" in node.read(ENV)] == ["node3"]


def test_another_inventory_may_call_the_hosts_otherwise(cluster):
    original, run = cluster.contents(), roll(cluster)
    for node in cluster.scene.nodes:
        with cluster.journal(node.name, run) as record:
            record["hosts"] = ["a", "b", "c"]
    cluster.roll_back()
    assert cluster.contents() == original


def test_a_host_without_a_journal_is_named_where_no_journal_lists_the_hosts(cluster):
    run = roll(cluster)
    for node in cluster.scene.nodes:
        with cluster.journal(node.name, run) as record:
            del record["hosts"]
    cluster.lose_journal(run, "node3")
    assert "There is no journal of it on node3" in cluster.roll_back()[0].notes[-1]


def test_one_refusal_keeps_every_host_as_it_is(cluster):
    roll(cluster)
    node = cluster.scene["node2"]
    node.replace("/etc/systemd/system/etcd.service", "bin/etcd", "bin/etcd --log-level=debug")
    node.files["/etc/systemd/system/etcd.service"]["modified"] = NOW
    (plan,) = cluster.roll_back()
    assert [each.host for each in plan.refusals] == ["node2"] and plan.steps == ()


def test_a_later_change_of_the_same_file_is_named_until_it_is_undone(cluster):
    original, first, second = cluster.contents(), roll(cluster), roll(cluster, 6)
    with pytest.raises(RaftmendError, match=f"(?s){second} .repair. has changed {ENV} on .*raftmend_run={second}"):
        cluster.roll_back(run=first)
    cluster.roll_back()
    cluster.roll_back(run=first)
    assert cluster.contents() == original


def test_a_later_run_on_other_files_is_no_obstacle(cluster):
    first = roll(cluster)
    cluster.renew("node1")
    cluster.roll_back(run=first)
    assert not any("SNAPSHOT_COUNT" in node.read(ENV) for node in cluster.scene.nodes)


@pytest.mark.parametrize("restarts", range(3))
def test_a_rollback_that_is_killed_is_finished_by_the_next(cluster, restarts):
    roll(cluster)
    cluster.hosts.restarts_until_killed = restarts
    with pytest.raises(Killed):
        cluster.roll_back()
    cluster.roll_back()
    assert not any("ETCD_SNAPSHOT_COUNT" in node.processes["etcd"]["env"] for node in cluster.scene.nodes)


def test_runs_are_in_the_order_that_the_hosts_saw_whatever_the_clocks_say():
    first, second, third = (f"2026010{day}-000000-0000" for day in (3, 2, 1))
    evidence = with_journals(
        Scene(apiservers=0),
        node1={first: {"began": NOW}, second: {"began": NOW + 1}},
        node2={second: {"began": NOW - 9000}, third: {"began": NOW - 8000}},
    )
    assert [run.id for run in past_runs(build_model(evidence))] == [first, second, third]


def expiring_leaf(scene):
    scene["node2"].reissue(scene["node2"].paths.server_cert, days=3)


@pytest.mark.parametrize(
    ("command", "then", "summary", "fault", "now", "resumed"),
    [
        ("repair", ROLL, {}, None, ROLL, True),
        ("repair", ROLL, {}, None, {**ROLL, "allow_downtime": True}, True),
        ("repair", ROLL, {"finished": True}, None, ROLL, False),
        ("repair", ROLL, {"began": NOW - 90000}, None, ROLL, False),
        ("repair", ROLL, {"hosts": ["node1", "node2"]}, None, ROLL, False),
        ("repair", ROLL, {}, None, {"etcd_settings": {"snapshot-count": 6}}, False),
        ("repair", {}, {}, None, ROLL, False),
        ("repair", ROLL, {}, None, {}, True),
        ("repair", ROLL, {}, lambda scene: scene["node2"].crash(), {}, True),
        ("repair", ROLL, {}, lambda scene: scene["node3"].crash(), {}, False),
        ("repair", ROLL, {}, expiring_leaf, {}, False),
        ("repair", ROLL, {"findings": ["cert.expiring"]}, expiring_leaf, {}, True),
        ("repair", {}, {"intent": None}, expiring_leaf, {}, False),
        ("renew_certs", {"renew_all": True}, {}, None, {"renew_all": True}, True),
        ("renew_certs", {"renew_all": True}, {}, None, {}, False),
        ("rotate_ca", {"rotate_until": "trust"}, {"intent": None}, None, {}, True),
    ],
)
def test_only_a_run_that_was_cut_short_and_wanted_the_same_is_resumed(command, then, summary, fault, now, resumed):
    # Its controller's clock was years off.
    scene, run = Scene(apiservers=0), "20200101-000000-0000"
    if fault:
        fault(scene)
    header = {"hosts": ["node2"], "intent": intent_of(OPERATIONS[command], Options(**then))}
    journal = {"command": command, "changes": 1, "began": NOW - 180, **header, **summary}
    evidence = with_journals(scene, node2={run: journal})
    situation = Situation(None, evidence, scene.diagnose(evidence), Options(**now), pki.NOW)
    assert run_to_resume(OPERATIONS[command], situation) == (run if resumed else None)


def test_a_journal_holds_no_value_of_a_setting():
    assert "s3cr3t" not in str(intent_of(OPERATIONS["repair"], Options(etcd_settings={"auth-token": "s3cr3t"})))
