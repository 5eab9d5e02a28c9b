"""Which run a rollback aims at, which hosts it needs, and which run a new one goes on with."""

import pytest

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.plan.history import journal_header, past_runs, run_to_resume
from plugins.plugin_utils._core.plan.planner import make_plan
from plugins.plugin_utils._core.plan.requests.repair import setting_requests
from plugins.plugin_utils._core.plan.types import Step
from tests.unit import pki
from tests.unit.rotation.journalled import JournalledPaper, Killed
from tests.unit.scene import ENV, Scene

NOW = pki.NOW.timestamp()
ROLL = {"etcd_settings": {"snapshot-count": 5}}


@pytest.fixture
def paper():
    return JournalledPaper(Scene(apiservers=0))


def roll(paper, value=5):
    model = paper.scene.diagnose().model
    with paper.run("repair") as run:
        paper.carry_out(make_plan(model, setting_requests(model.members, {"snapshot-count": value}), Options()).steps)
    return run


def with_journals(scene, **journals):
    evidence = scene.evidence()
    for host, journal in journals.items():
        evidence["hosts"][host]["found"]["journal"] = journal
    return scene.diagnose(evidence).model


def test_a_run_that_only_started_a_member_is_the_last_run(paper):
    renewal = paper.renew("node1", "node2", "node3")
    with paper.run("repair") as repair:
        paper.carry_out([Step("node3", "start etcd", ({"do": "restart", "service": {"program": "etcd"}},))])
    (plan,) = paper.roll_back()
    assert plan.steps == ()
    assert f"Run {repair} (repair) left no change to undo" in plan.notes[0] and renewal in plan.notes[0]


def test_a_run_whose_only_journal_is_lost_is_still_the_last(paper):
    roll(paper)
    last = paper.renew("node1")
    del paper.journals["node1"][last]
    with pytest.raises(RaftmendError, match=f"Run {last} is not undone. node1 took part.*missing"):
        paper.roll_back()


@pytest.mark.parametrize(
    "lose", [lambda paper, run: paper.journals["node3"].pop(run), lambda paper, _run: paper.unreachable.add("node3")]
)
def test_a_host_that_cannot_tell_its_changes_is_left_out_only_by_name(lose):
    paper = JournalledPaper(Scene(members=5, apiservers=0))
    run = roll(paper)
    lose(paper, run)
    with pytest.raises(RaftmendError, match=f"node3 took part.*--limit 'all:!node3' -e raftmend_run={run}"):
        paper.roll_back(run=run)
    paper.outside_limit.add("node3")
    (plan,) = paper.roll_back(run=run)
    assert [each.why for each in plan.refusals] == ["node3 is outside --limit."]
    assert [node.name for node in paper.scene.nodes if "SNAPSHOT_COUNT" in node.read(ENV)] == ["node3"]


def test_another_inventory_may_call_the_hosts_otherwise(paper):
    original, run = paper.contents(), roll(paper)
    for journals in paper.journals.values():
        journals[run]["hosts"] = ["a", "b", "c"]
    paper.roll_back()
    assert paper.contents() == original


def test_a_host_without_a_journal_is_named_where_no_journal_lists_the_hosts(paper):
    run = roll(paper)
    for journals in paper.journals.values():
        del journals[run]["hosts"]
    del paper.journals["node3"][run]
    assert "There is no journal of it on node3" in paper.roll_back()[0].notes[-1]


def test_one_refusal_keeps_every_host_as_it_is(paper):
    roll(paper)
    node = paper.scene["node2"]
    node.replace("/etc/systemd/system/etcd.service", "bin/etcd", "bin/etcd --log-level=debug")
    node.files["/etc/systemd/system/etcd.service"]["modified"] = NOW
    (plan,) = paper.roll_back()
    assert [each.host for each in plan.refusals] == ["node2"] and plan.steps == ()


def test_a_later_change_of_the_same_file_is_named_until_it_is_undone(paper):
    original, first, second = paper.contents(), roll(paper), roll(paper, 6)
    with pytest.raises(RaftmendError, match=f"(?s){second} .repair. has changed {ENV} on .*raftmend_run={second}"):
        paper.roll_back(run=first)
    paper.roll_back()
    paper.roll_back(run=first)
    assert paper.contents() == original


def test_a_later_run_on_other_files_is_no_obstacle(paper):
    first = roll(paper)
    paper.renew("node1")
    paper.roll_back(run=first)
    assert not any("SNAPSHOT_COUNT" in node.read(ENV) for node in paper.scene.nodes)


@pytest.mark.parametrize("restarts", range(3))
def test_a_rollback_that_is_killed_is_finished_by_the_next(paper, restarts):
    roll(paper)
    paper.restarts_until_killed = restarts
    with pytest.raises(Killed):
        paper.roll_back()
    paper.roll_back()
    assert not any("ETCD_SNAPSHOT_COUNT" in node.processes["etcd"]["env"] for node in paper.scene.nodes)


def test_runs_are_in_the_order_that_the_hosts_saw_whatever_the_clocks_say():
    first, second, third = (f"2026010{day}-000000-0000" for day in (3, 2, 1))
    model = with_journals(
        Scene(apiservers=0),
        node1={first: {"began": NOW}, second: {"began": NOW + 1}},
        node2={second: {"began": NOW - 9000}, third: {"began": NOW - 8000}},
    )
    assert [run.id for run in past_runs(model)] == [first, second, third]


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
    header = journal_header(["node2"], Options(**then))
    journal = {"command": command, "changes": 1, "began": NOW - 180, **header, **summary}
    model = with_journals(scene, node2={run: journal})
    assert run_to_resume(model, command, pki.NOW, Options(**now)) == (run if resumed else None)


def test_a_journal_holds_no_value_of_a_setting():
    assert "s3cr3t" not in str(journal_header([], Options(etcd_settings={"auth-token": "s3cr3t"})))
