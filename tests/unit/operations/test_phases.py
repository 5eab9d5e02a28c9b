"""What every operation gets from the engine, shown on one that writes a file for each phase."""

import pytest

from plugins.module_utils._host.protocol import FileChange, RemoveMember, Setup, Target, WriteFiles
from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.operations.engine.types import Operation, Phase
from plugins.plugin_utils._core.operations.known import OPERATIONS
from plugins.plugin_utils._core.plan.types import Plan, Step
from tests.unit.scene import ENV, Scene
from tests.unit.simulation.hosts import Killed

ROLL = {"etcd_settings": {"snapshot-count": 5}}


def marking(name, **fields):
    path = f"/etc/marks/{name}"
    step = Step("node1", f"write {path}", (WriteFiles([FileChange(path, text=name)]),))
    return Phase(
        f"marks.{name}",
        f"leave the mark {name}",
        **{"plan": lambda _situation: Plan((step,)), "is_done": lambda now: now.model.hosts["node1"].file(path).sha256}
        | fields,
    )


@pytest.fixture
def cluster(simulate):
    cluster = simulate(Scene(apiservers=0))
    cluster.scene["node1"].write("/etc/marks/README", "")
    return cluster


@pytest.fixture
def define(monkeypatch):
    return lambda *phases: monkeypatch.setitem(OPERATIONS, "marks", Operation("marks", phases))


def marks(cluster):
    return "".join(sorted(path[-1] for path in cluster.scene["node1"].files if path[:-1] == "/etc/marks/"))


def kill():
    raise Killed


def test_it_pauses_after_a_phase_and_goes_on_from_what_the_cluster_shows(cluster, define):
    define(marking("a"), marking("b"), marking("c"))
    cluster.succeed("marks", until="a")
    assert marks(cluster) == "a" and cluster.rounds[0].plan.notes == ("The run pauses after the phase a.",)
    assert cluster.rounds[-1].text == "PAUSED  before the phase b. To go on, run again without raftmend_until."
    cluster.succeed("marks", until="c")
    assert [turn.text for turn in cluster.rounds] == ["PHASE b  leave the mark b", "PHASE c  leave the mark c", ""]
    assert marks(cluster) == "abc"


def test_a_pause_after_an_unknown_phase_is_refused_before_any_change(cluster, define):
    define(marking("a"), marking("b"))
    with pytest.raises(RaftmendError, match=r"raftmend_until is 'z', and marks has no such phase\. It has a and b\."):
        cluster.run("marks", until="z")
    assert marks(cluster) == ""


def test_a_blocker_stops_its_phase_and_those_after_it(cluster, define):
    define(marking("a"), marking("b", blockers=lambda _situation: [("node2", "It is in the way.")]), marking("c"))
    (refusal,) = cluster.run("marks").plans[-1].refusals
    assert (refusal.id, refusal.host, refusal.why, marks(cluster)) == ("marks.b", "node2", "It is in the way.", "a")


@pytest.mark.parametrize(("looks", "made"), [(2, "ab"), (9, "")])
def test_a_transient_blocker_counts_only_if_it_lasts(cluster, define, looks, made):
    blocked = lambda _situation: [("node2", "It is slow.")] * (len(cluster.rounds) < looks)  # noqa: E731
    define(marking("a", transient_blockers=blocked), marking("b"))
    cluster.run("marks")
    assert marks(cluster) == made


def test_a_phase_that_does_not_take_effect_is_not_repeated(cluster, define):
    define(marking("a", is_done=lambda _situation: False), marking("b"))
    assert "The phase a has not taken effect" in cluster.run("marks").plans[-1].refusals[0].why
    assert (len(cluster.steps), marks(cluster)) == (1, "a")


def test_a_point_of_no_return_is_announced_at_the_start_and_ends_the_way_back(cluster, define):
    define(marking("a"), marking("b", reversible=False), marking("c"))
    assert "The phase b cannot be undone" in cluster.run("marks", until="a").plans[0].notes[0]
    cluster.succeed("rollback")
    assert marks(cluster) == ""
    with pytest.raises(Killed):
        cluster.run("marks", after_each_step=lambda: marks(cluster) == "ab" and kill())
    with pytest.raises(RaftmendError, match=r"(?s)began the phase b, which cannot be undone.*raftmend\.etcd\.marks\n"):
        cluster.run("rollback")
    with pytest.raises(RaftmendError, match=r"raftmend\.etcd\.marks$"):
        cluster.run("renew_certs")
    cluster.succeed("marks")
    assert marks(cluster) == "abc"


def removing(**fields):
    step = Step(
        "node1",
        "remove",
        (RemoveMember(Target("etcd.service", "etcd", before=Setup(access={"client_urls": []})), "a3"),),
    )
    return marking("a", plan=lambda _situation: Plan((step,)), **fields)


def test_a_change_that_cannot_be_undone_is_refused_unless_its_phase_says_so(cluster, define):
    define(removing())
    assert "has not announced that" in cluster.run("marks").plans[0].refusals[0].why
    assert cluster.steps == []


@pytest.mark.parametrize("snapshot", [True, False])
def test_a_snapshot_comes_before_a_change_of_membership(cluster, define, snapshot):
    define(removing(reversible=False))
    titles = [step.title for step in cluster.run("marks", snapshot=snapshot).plans[0].steps]
    assert titles == ["take a snapshot, and verify it"] * snapshot + ["remove"]


def test_a_change_that_its_host_refused_does_not_end_the_way_back(cluster, define):
    define(marking("b"), removing(reversible=False))
    assert "is not asked to remove" in cluster.run("marks").stopped
    cluster.succeed("rollback")
    assert marks(cluster) == ""


@pytest.mark.parametrize("way_on", ["marks", "rollback"])
def test_another_operation_waits_until_a_killed_one_is_finished_or_undone(cluster, define, way_on):
    define(marking("a"), marking("b"))
    with pytest.raises(Killed):
        cluster.run("marks", after_each_step=kill)
    commands = r"\n  ansible-playbook -i hosts.ini raftmend.etcd.marks\n.*\n  .*raftmend.etcd.rollback -e raftmend_run="
    with pytest.raises(RaftmendError, match=f"has not finished, so renew_certs does not begin.*\n.*{commands}"):
        cluster.run("renew_certs", renew_all=True)
    assert len(cluster.steps) == 1
    cluster.succeed(way_on)
    cluster.renew("node1")


def test_a_repair_does_not_wait_for_an_unfinished_operation(cluster, define):
    define(marking("a"), marking("b"))
    with pytest.raises(Killed):
        cluster.run("marks", after_each_step=kill)
    cluster.succeed("repair", **ROLL)
    assert len(cluster.hosts.restarts) == 3


def test_a_member_that_does_not_come_back_is_undone_and_the_others_are_left_alone(cluster):
    before, cluster.hosts.crashes = cluster.contents(), lambda node: "SNAPSHOT" in node.read(ENV)
    assert "The step was undone" in cluster.run("repair", **ROLL).stopped
    assert (cluster.hosts.restarts, cluster.contents()) == (["etcd node2"] * 2, before)


def test_the_gate_stops_a_roll_when_a_member_dies_meanwhile(cluster):
    run = cluster.run(
        "repair", after_each_step=lambda: cluster.hosts.restarts and cluster.scene["node2"].crash(), **ROLL
    )
    assert "a quorum needs 2" in run.stopped and cluster.hosts.restarts == ["etcd node2"]


def test_the_variables_of_a_run_that_was_cut_short_are_named(cluster):
    with pytest.raises(Killed):
        cluster.run("repair", after_each_step=lambda: cluster.hosts.restarts and kill(), **ROLL)
    with pytest.raises(RaftmendError, match="add raftmend_etcd_settings to this command"):
        cluster.run("renew_certs")
    cluster.succeed("repair")
    assert "run again with its raftmend_etcd_settings" in cluster.rounds[0].text
