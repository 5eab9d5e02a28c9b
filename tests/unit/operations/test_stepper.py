import pytest

from plugins.module_utils._host.apply import lock
from plugins.module_utils._host.protocol import WriteFiles
from plugins.plugin_utils._core.operations.engine.run import LEASE_SECONDS
from plugins.plugin_utils._core.plan.types import Plan, Step

LATER = "2026-01-01T00:00:01Z"


def plan(*hosts):
    return Plan(tuple(Step(host, "work", (WriteFiles([]),)) for host in hosts))


def release(stepper):
    for host in stepper.run.hosts_to_release:
        stepper.release(host)


@pytest.mark.parametrize(("steps", "seconds"), [(["node1"], 20 * LEASE_SECONDS), (["worker"] * 60, 47)])
def test_no_lease_lapses_however_long_the_steps_on_another_host_take(hosts, steps, seconds):
    stepper, seen = hosts.locking("ours"), []
    hosts.step_seconds, hosts.meanwhile = seconds, lambda: seen.append(hosts.owners())
    stepper.run.add(plan(*steps))
    stepper.take_steps()
    assert not stepper.run.stopped and hosts.now == len(steps) * seconds
    assert seen and all(owners == ["ours"] * 3 for owners in seen)


def test_a_short_run_spends_nothing_on_renewals(hosts):
    stepper = hosts.locking("ours")
    stepper.run.add(plan("node2", "node3"))
    stepper.take_steps()
    assert hosts.dialled[3:] == ["node2", "node3"]


def test_a_dead_runs_lease_lapses_in_the_stated_time_and_is_taken_at_once_from_its_controller(hosts):
    hosts.locking("dead")
    hosts.now += LEASE_SECONDS - 1
    assert not hosts.locking("far").run.locks
    hosts.dead.add("dead")
    assert hosts.locking("near", ["node1"]).run.locks
    hosts.dead.clear()
    hosts.now += 2
    assert list(hosts.locking("far").run.locks) == ["node2", "node3"]


def test_a_lease_that_is_gone_ends_the_run_before_its_next_step_anywhere(hosts):
    stepper = hosts.locking("ours")
    hosts.now += LEASE_SECONDS + 1
    release(hosts.locking("theirs", ["node3"]))
    stepper.run.add(plan("node1"))
    stepper.take_steps()
    assert "node3: This run no longer holds the lock" in stepper.run.stopped and not stepper.run.reached


def test_a_host_that_is_lost_during_a_renewal_does_not_end_the_run(hosts):
    stepper = hosts.locking("ours")
    hosts.lost, hosts.step_seconds = {"node2"}, 2 * LEASE_SECONDS
    stepper.run.add(plan("node1"))
    stepper.take_steps()
    assert not stepper.run.stopped and hosts.owners() == ["ours", None, "ours"]


def test_of_two_runs_that_each_got_some_locks_the_earlier_gets_all(hosts):
    earlier, later = hosts.locking("z", ["node2"]), hosts.locking("a", since=LATER)
    later.run.add_lock_steps(["node2"])
    assert "Another run holds the lock on node2" in later.run.stopped
    for host in ("node1", "node3"):
        earlier.run.note_lock(host, earlier.try_lock(host))
    earlier.run.add_lock_steps(["node1", "node3"])
    hosts.meanwhile = lambda: hosts.now > 10 and release(later)
    earlier.take_steps()
    assert not earlier.run.stopped and hosts.owners() == ["z"] * 3


def test_the_earlier_run_does_not_wait_for_ever(hosts):
    hosts.locking("later", since=LATER)
    earlier = hosts.locking("earlier")
    earlier.run.add_lock_steps(["node1"])
    earlier.take_steps()
    assert "Another run holds the lock on node1" in earlier.run.stopped


def test_the_other_leases_are_kept_while_a_dead_runs_step_is_waited_for(hosts):
    hosts.enter("node3")
    with lock.busy(0):
        stepper = hosts.locking("ours", restart_timeout=LEASE_SECONDS)
        assert list(stepper.run.locks) == ["node1", "node2"]
        stepper.run.add_lock_steps(["node3"])
        stepper.take_steps()
    assert "still at work" in stepper.run.stopped and hosts.now >= 3 * LEASE_SECONDS
    assert hosts.owners() == ["ours"] * 3
    release(stepper)
    assert hosts.owners() == [None] * 3


def test_a_host_that_was_lost_from_the_start_is_dialled_once(hosts):
    hosts.lost = {"node2"}
    release(hosts.locking("ours"))
    assert hosts.dialled.count("node2") == 1


def test_a_worker_that_got_a_step_is_released_too(hosts):
    stepper = hosts.locking("ours")
    stepper.run.add(plan("worker"))
    stepper.take_steps()
    assert "worker" in stepper.run.hosts_to_release
    assert stepper.run.release_request(stepper.options, "worker")["finished"]


def test_a_run_is_not_marked_finished_if_it_planned_nothing_or_lost_a_step(hosts):
    stepper = hosts.locking("ours")
    assert not stepper.run.release_request(stepper.options, "node1")["finished"]
    hosts.lost = {"node2"}
    stepper.run.add(plan("node2"))
    stepper.take_steps()
    assert "Run again to finish" in stepper.run.stopped
    assert not stepper.run.release_request(stepper.options, "node1")["finished"]
    release(stepper)
    assert hosts.owners() == [None, "ours", None]
