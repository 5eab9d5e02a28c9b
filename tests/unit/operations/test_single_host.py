import pytest

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.operations.engine.run import Run
from plugins.plugin_utils._core.operations.engine.single_host import plan_under_locks
from plugins.plugin_utils._core.plan.planner import make_plan
from plugins.plugin_utils._core.plan.requests.repair import setting_requests
from tests.unit.plan.world import World

ALL = ("node1", "node2", "node3")
LATER = "2026-01-01T00:00:01Z"


def change(hosts, stepper, peers=ALL, restart=True, world=None):
    """Who held the locks at each reading of node2."""
    model, readings = (world or World()).model(), []

    def read_and_plan():
        readings.append(hosts.owners())
        return model, make_plan(model, setting_requests(model.members[1:2], {"snapshot-count": 5}), Options(), restart)

    assert plan_under_locks(stepper, "node2", peers, read_and_plan).steps
    return readings


def test_a_change_without_a_restart_locks_its_own_host_before_it_reads(hosts):
    assert change(hosts, hosts.stepper("ours"), restart=False) == [[None, "ours", None]]


def test_a_restart_is_planned_from_what_was_read_under_every_hosts_lock(hosts):
    assert change(hosts, hosts.stepper("ours"))[-1] == ["ours"] * 3


@pytest.mark.parametrize("host", ALL)
def test_a_restart_is_refused_while_another_playbook_holds_any_host(hosts, host):
    hosts.locking("theirs", [host])
    with pytest.raises(RaftmendError, match=f"Another run holds the lock on {host}"):
        change(hosts, hosts.stepper("ours", since=LATER))


def test_a_lost_host_does_not_stop_a_restart_while_a_majority_is_locked(hosts):
    hosts.lost = {"node3"}
    assert change(hosts, hosts.stepper("ours"))[-1] == ["ours", "ours", None]


@pytest.mark.parametrize("peers", [("node2",), ("node2", "alias"), ALL])
def test_a_working_member_is_not_restarted_without_a_majority_of_machines(hosts, peers):
    hosts.lost, hosts.aliases = {"node1", "node3"}, {"alias": "node2"}
    with pytest.raises(RaftmendError, match="2 of the cluster's 3 hosts must be locked, and only 1 could be"):
        change(hosts, hosts.stepper("ours"), peers)


def test_a_member_of_a_cluster_that_is_down_needs_no_majority(hosts):
    hosts.lost, world = {"node1", "node3"}, World()
    world.end(*ALL)
    assert change(hosts, hosts.stepper("ours"), world=world)[-1] == [None, "ours", None]


def test_a_modules_journal_names_the_hosts_that_earlier_tasks_have_changed():
    run = Run("20260101-000000-0000", "module", {"token": "t"}, reached=["node2"], reached_by_others=["node1", "node2"])
    assert run.release_request(Options(), "node2")["journal"]["hosts"] == ["node1", "node2"]
