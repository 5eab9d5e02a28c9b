"""One round: all that its seed decides, and playing it."""

import random
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from tests.lab import Cluster, Host, LabError, Spec, SteadyWriter, wait_until
from tests.lab.controller import Playbook
from tests.lab.plain import make_plain
from tests.scenarios.securing import see_only_mutual_tls

from . import judging
from .faults import FAULTS, NO_FAULT, Fault
from .kills import KILLS, Kill
from .operations import OPERATIONS, Operation, Steps

Row = TypeVar("Row", Fault, Operation, Kill)
CLUSTERS = {Spec("kubespray", apiservers=0): 7, Spec("kubeadm", apiservers=0): 1}
# A run that takes longer counts as hung.
RUN_SECONDS = 900


def _choose(rng: random.Random, rows: Sequence[Row]) -> Row:
    return rng.choices(rows, [row.weight for row in rows])[0]


@dataclass(frozen=True)
class Round:
    seed: int
    spec: Spec
    operation: Operation
    fault: Fault
    faulty: str
    kill: Kill
    # None stands for the host of the step.
    victim: str | None
    # How far into the operation the kill comes, from 0 to 1, and how many seconds into that step.
    progress: float
    delay: float

    @classmethod
    def draw(cls, seed: int) -> "Round":
        rng = random.Random(seed)
        (spec,) = rng.choices(list(CLUSTERS), list(CLUSTERS.values()))
        operation = _choose(rng, OPERATIONS)
        faults = [fault for fault in FAULTS if spec.layout in fault.layouts]
        if operation.needs_fault:
            faults = [fault for fault in faults if fault is not NO_FAULT and not fault.stays_down]
        fault = next((each for each in faults if each.name == operation.only_fault), None) or _choose(rng, faults)
        members = [f"node{number + 1}" for number in range(spec.members)]
        faulty, victim = rng.choice(members), rng.choice([None, rng.choice(members)])
        return cls(seed, spec, operation, fault, faulty, _choose(rng, KILLS), victim, rng.random(), rng.random() ** 2)

    def __str__(self) -> str:
        fault = self.fault.name if self.fault is NO_FAULT else f"{self.fault.name} on {self.faulty}"
        return f"{self.spec.layout}, {fault}, {self.operation.name}, {self.kill.name}"


class Play:
    """A round on a cluster that is as its saved disks left it, so that no earlier round has a say."""

    def __init__(self, drawn: Round, cluster: Cluster) -> None:
        self._round = drawn
        self._cluster = cluster
        self._faulty = cluster[drawn.faulty]
        self._fault = drawn.fault
        self._killed: Host | None = None
        self.playbooks: list[Playbook] = []
        self.events: list[str] = []

    def play(self) -> None:
        """Raises AssertionError or LabError if a promise is broken."""
        cluster, operation = self._cluster, self._round.operation
        if operation.begins_plain:
            make_plain(cluster)
        membership = judging.membership(cluster, self._faulty)
        with SteadyWriter(cluster, rate=10) as writer:
            saved = len(writer.acknowledged)
            if operation.after:
                assert self._start(operation.after).finish(RUN_SECONDS).rc == 0, f"{operation.after.name} failed"
            writer.wait_for_write()
            writer.wait_for_write()
            unsaved = writer.acknowledged[-1]
            self._fault.inject(cluster, self._faulty)
            if not self._run_with_a_kill():
                # It refused because of the fault. As an operator would, take that away and try again.
                self._mend()
                assert self._run_with_a_kill(), f"{operation.name} ended before the step of the kill, twice"
            # A member that the kill has left down may need the next run, so that comes either way.
            with suppress(LabError):
                judging.wait_until_serving(cluster, self._unharmed(), timeout=60)
            ending = judging.ending(self._start(operation).finish(RUN_SECONDS))
            self.events.append(f"the next run {ending}")
            must_end_well = operation.changes_members or operation.replaces_cluster or operation.must_finish
            must_end_well = must_end_well or operation.begins_plain
            assert ending == "ended well" or not must_end_well, f"the next run {ending}"
            if operation.goes_back:
                assert not cluster.etcdctl(self._faulty, "get", unsaved).stdout, (
                    "a write after the backup is still there"
                )
                del writer.acknowledged[saved:]
            if operation.begins_plain:
                see_only_mutual_tls(cluster)
            if operation.then:
                assert self._start(operation.then).finish(RUN_SECONDS).rc == 0, f"{operation.then.name} failed"
            self._mend()
            writer.wait_for_write()
        lost = writer.lost(*cluster.members)
        assert not lost, f"{len(lost)} of {len(writer.acknowledged)} acknowledged writes are lost, first {lost[0]}"
        for host in cluster.members:
            cluster_id, voters = judging.membership(cluster, host)
            kept = len(voters & membership[1]) + operation.changes_members
            expected = (False, 3, 0) if operation.replaces_cluster else (True, 3, 3)
            assert (cluster_id == membership[0], len(voters), kept) == expected, f"{host} has the wrong members"

    def _start(self, operation: Operation) -> Playbook:
        variables = {
            name: self._faulty.name if value == "{faulty}" else value for name, value in operation.vars.items()
        }
        self.playbooks.append(self._cluster.start_playbook(operation.playbook, vars=variables))
        return self.playbooks[-1]

    def _unharmed(self) -> list[Host]:
        """The members that must serve while the fault is still there. A kill lets any fault bite."""
        if self._round.operation.replaces_cluster:
            return []
        serves = self._fault is NO_FAULT or (self._fault.still_serves and self._killed is not self._faulty)
        serves = serves and not self._round.operation.changes_members
        harmed = [None if serves else self._faulty, self._killed if self._fault.shuts_peers_out else None]
        return [host for host in self._cluster.members if host not in harmed and not self._fault.is_everywhere]

    def _mend(self) -> None:
        judging.wait_until_serving(self._cluster, self._unharmed())
        self._fault.mend(self._cluster, self._faulty)
        self._fault = NO_FAULT
        judging.wait_until_serving(self._cluster, self._cluster.members)

    def _run_with_a_kill(self) -> bool:
        """Whether the run got as far as the step that was drawn."""
        drawn = self._round
        playbook = self._start(drawn.operation)

        def due_steps() -> Steps:
            steps = drawn.operation.steps(playbook.output)
            return [(done, host) for done, host in steps if done > drawn.progress * drawn.operation.plans]

        wait_until(lambda: due_steps() or playbook.poll() is not None, "the step", RUN_SECONDS, interval=0.05)
        time.sleep(drawn.delay)
        if playbook.poll() is not None:
            self.events.append(f"before the kill, the run {judging.ending(playbook.finish())}")
            return False
        victim = self._cluster[drawn.victim or due_steps()[-1][1]]
        if drawn.operation.changes_members:
            # The member that comes or goes has no process to kill for most of the run.
            is_spared = victim is self._faulty and not self._cluster.etcd_pid(victim)
        else:
            is_spared = victim is self._faulty and self._fault.stays_down
        if is_spared:
            victim = next(host for host in self._cluster.members if host is not victim)
        self._killed = victim if drawn.kill.hits_member else None
        step = len(drawn.operation.steps(playbook.output))
        self.events.append(f"killed {self._killed or 'the controller'} in step {step}")
        drawn.kill.strike(self._cluster, playbook, victim)
        judging.assert_no_crash(playbook.finish(RUN_SECONDS))
        return True
