"""What the soak draws, where it finds a step, and which endings it accepts."""

from pathlib import Path

import pytest

from tests.lab import Run
from tests.soak import judging
from tests.soak.faults import FAULTS
from tests.soak.kills import KILLS
from tests.soak.operations import OPERATIONS, numbered_steps, turns_of_hosts
from tests.soak.rounds import CLUSTERS, Round


def test_a_seed_decides_its_round_and_every_row_gets_drawn():
    rounds = [Round.draw(seed) for seed in range(300)]
    assert rounds == [Round.draw(seed) for seed in range(300)]
    for part, table in {"fault": FAULTS, "operation": OPERATIONS, "kill": KILLS, "spec": CLUSTERS}.items():
        assert all(any(getattr(drawn, part) == row for drawn in rounds) for row in table), part


def test_steps_are_counted_across_plans_and_hosts():
    output = "  1. node3  planned\n[1/2] node1  sign\n[2/2] node2  change\nPHASE drop\n[1/1] node3  tidy\n"
    assert numbered_steps(output) == [(0.5, "node1"), (1, "node2"), (2, "node3")]
    assert turns_of_hosts("PLAY [all]\n") == []
    assert turns_of_hosts("TASK [set]\nchanged: [node2]\n") == [(1 / 3, "node2"), (2 / 3, "node1")]


def failing(message, rc=2):
    return Run(rc, f'fatal: [node1]: FAILED! => {{"changed": false, "msg": "{message}"}}\n', None, Path())


def test_a_refusal_with_a_reason_is_accepted():
    assert judging.ending(failing("Bring back node3 first.")) == "refused: Bring back node3 first."


@pytest.mark.parametrize(
    "run",
    [
        failing(""),
        failing("it is unreachable", rc=4),
        failing("Another run holds the lock on node1"),
        failing("node1: KeyError: 'leader'"),
        failing("Task failed: list index out of range"),
        Run(0, "Traceback (most recent call last):", None, Path()),
    ],
)
def test_no_other_bad_ending_is(run):
    with pytest.raises(AssertionError):
        judging.ending(run)
