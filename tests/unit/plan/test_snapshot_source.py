import pytest

from plugins.plugin_utils._core.plan.snapshot import snapshot_steps
from plugins.plugin_utils._core.plan.types import Refused, Task
from tests.unit.plan.world import World, refusals


def state(world, host):
    return world.hosts[host]["inspected"]["members"][world.key]["state"]


def storage(world, host):
    return world.hosts[host]["inspected"]["storage"][world.key]


def chosen(world):
    (cluster,) = world.model().clusters
    tasks = [Task(None, member.host, ()) for member in cluster.members]
    return [(step.host, step.instructions[0]) for step in snapshot_steps(cluster, tasks)]


def stray(world):
    state(world, "node2")["status"]["header"]["cluster_id"] = 8


def clone(world):
    state(world, "node2")["status"]["header"]["member_id"] = 3


def removed(world):
    state(world, "node2")["status"]["header"]["member_id"] = 9


def learner(world):
    state(world, "node1")["members"][1]["isLearner"] = True


def corrupt(world):
    state(world, "node1")["alarms"] = [{"memberID": "2", "alarm": "CORRUPT"}]


def leaderless(world):
    state(world, "node2")["status"]["leader"] = 0


@pytest.mark.parametrize("fault", [stray, clone, removed, learner, corrupt, leaderless])
def test_only_a_sound_voter_is_chosen(fault):
    world = World()
    state(world, "node2")["status"]["header"]["revision"] = 999
    assert chosen(world)[0][0] == "node2"
    fault(world)
    ((host, instruction),) = chosen(world)
    assert (host, instruction.required, instruction.may_copy) == ("node3", True, False)
    world.hosts["node1"]["changeable"] = world.hosts["node3"]["changeable"] = False
    with pytest.raises(Refused, match="Add node1 or node3 to --limit, or go without one"):
        chosen(world)


def test_a_member_with_the_alarm_is_still_asked_for_its_hash():
    world = World()
    corrupt(world)
    ((_host, instruction),) = chosen(world)
    assert "2" in [voter["id"] for voter in instruction.voters]


def test_without_a_sound_voter_the_plan_is_refused_unless_the_operator_wants_no_snapshot():
    world = World()
    state(world, "node1")["alarms"] = [{"memberID": number, "alarm": 2} for number in world.numbers]
    assert world.roll().steps == () and "node3 carries the CORRUPT alarm" in refusals(world.roll())["node1"]
    assert world.roll(snapshot=False).steps


def test_a_file_will_do_only_where_no_client_can_reach_the_member():
    world = World()
    for host in ("node2", "node3"):
        state(world, host)["errors"] = {"client": {"stage": "tls", "reason": "alert", "detail": "expired"}}
    assert [(host, each.may_copy) for host, each in chosen(world)] == [("node1", False)]
    state(world, "node1")["errors"] = state(world, "node2")["errors"]
    assert [(each.required, each.may_copy) for _, each in chosen(world)] == [(True, True)]


def test_a_cluster_that_is_down_gives_the_best_of_its_own_data_under_another_name():
    world = World()
    name = chosen(world)[0][1].name
    world.end(*world.hosts)
    for host, cluster_id, revision in (("node1", "7", 40), ("node2", "8", 900), ("node3", "7", 50)):
        storage(world, host).update(cluster_id=cluster_id, member_id=host[-1], revision=revision)
    ((host, instruction),) = chosen(world)
    assert (host, instruction.required) == ("node3", False) and instruction.name != name


def test_a_learner_that_was_read_alone_keeps_what_a_voter_sends():
    world = World()
    state(world, "node2")["members"][1]["isLearner"] = True
    world.hosts = {"node2": world.hosts["node2"]}
    ((_, instruction),) = chosen(world)
    assert [voter["id"] for voter in instruction.voters] == ["1", "3"] and not instruction.may_copy
