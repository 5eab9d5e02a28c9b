import os
from pathlib import Path

import pytest

from plugins.module_utils._host.apply import instructions, lock
from plugins.module_utils._host.apply.context import Context
from plugins.module_utils._host.protocol import Compact, MakeKey

MAKE_KEY = MakeKey("key", "EC P-256")


def staged():
    return list(Path(lock.staging()).glob("*"))


def test_a_second_run_is_refused_until_the_first_lets_go(carry_out):
    assert "held_by" not in carry_out(lease="take")
    assert carry_out(lease="take", token="theirs")["held_by"]["token"] == "ours"
    carry_out(release=True)
    assert "held_by" not in carry_out(lease="take", token="theirs")


def test_a_lease_lapses_and_its_old_owner_is_fenced_off(carry_out):
    carry_out(lease="take", lease_seconds=0)
    assert "held_by" not in carry_out(lease="take", token="theirs")
    assert "no longer holds the lock" in carry_out(MAKE_KEY, lease="keep")["stopped"]
    carry_out(release=True)
    assert "held_by" in carry_out(lease="take")


def test_only_the_lease_of_the_run_known_to_be_dead_is_taken_over(carry_out):
    carry_out(lease="take")
    assert "held_by" in carry_out(lease="take", token="theirs", dead="somebody else")
    assert "held_by" not in carry_out(lease="take", token="theirs", dead="ours")


def test_a_step_that_outlived_its_controller_is_waited_for(carry_out):
    with lock.busy(0):
        answer = carry_out(lease="take")
    assert "still at work" in answer["stopped"] and answer["busy"] and "machine" not in answer
    assert "machine" in carry_out(lease="take")


def test_a_lease_is_renewed_while_a_step_is_at_work(carry_out):
    carry_out(lease="take", lease_seconds=0)
    with lock.busy(0):
        assert "stopped" not in carry_out(lease="keep")
    assert "held_by" in carry_out(lease="take", token="theirs")


def test_a_step_that_lost_the_lease_while_it_waited_does_nothing(carry_out, monkeypatch):
    carry_out(lease="take")
    busy = lock.busy
    monkeypatch.setattr(lock, "busy", lambda seconds: lock.claim({"token": "theirs"}, "", 60, "ours") or busy(seconds))
    assert "no longer holds the lock" in carry_out(MAKE_KEY, lease="keep")["stopped"]
    assert not staged()


def test_a_step_on_a_worker_respects_another_runs_lease(carry_out):
    carry_out(lease="take", token="theirs")
    assert "held_by" in carry_out(MAKE_KEY) and not staged()


def test_two_names_of_one_machine_share_the_lease_until_both_let_go(carry_out):
    assert all("machine" in carry_out(lease="take", host=name) for name in ("node1", "master1"))
    carry_out(MAKE_KEY, lease="keep", host="master1")
    carry_out(release=True, host="node1")
    assert "held_by" in carry_out(lease="take", token="theirs") and staged()
    carry_out(release=True, host="master1")
    assert not staged() and "held_by" not in carry_out(lease="take", token="theirs")


def test_staged_keys_are_dropped_on_a_host_without_a_lease(carry_out):
    carry_out(MAKE_KEY)
    carry_out(release=True, token="theirs")
    assert staged()
    carry_out(release=True)
    assert not staged()


def test_a_dead_runs_keys_stay_until_its_step_has_ended(carry_out):
    carry_out(lease="take")
    carry_out(MAKE_KEY, lease="keep")
    with lock.busy(0):
        carry_out(lease="take", token="theirs", dead="ours")
        assert staged()
    carry_out(lease="take", token="theirs")
    assert not staged()


def test_a_step_that_outlives_the_release_drops_the_keys_as_it_ends(carry_out, monkeypatch):
    during = []
    monkeypatch.setitem(instructions.CHANGING, Compact, lambda *_: during.append((carry_out(release=True), staged())))
    carry_out(MAKE_KEY, Compact({}))
    assert during[0][1] and not staged()


@pytest.mark.parametrize(("owner", "finished"), [("ours", True), (None, True), ("theirs", False)])
def test_a_release_finishes_the_run_unless_another_has_taken_over(carry_out, monkeypatch, owner, finished):
    calls = []
    monkeypatch.setattr(Context, "finish", lambda context: calls.append(context.run))
    if owner:
        carry_out(lease="take", token=owner)
    carry_out(release=True, finished=True)
    assert bool(calls) is finished
    assert os.path.exists(os.path.join(lock.HOME, "lease.json")) is not finished
