"""Take a run's locks, send its steps to their hosts, and keep every lease alive meanwhile."""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import takewhile

from .....module_utils._host.protocol import PIECE_BYTES
from ...common.errors import RaftmendError
from ...common.json_type import Json
from ...common.wording import listed
from ...inventory.options import Options
from ...plan.types import Relay, Step
from .run import LEASE_SECONDS, Run, refusal_in

# The other half of a lease is for the renewal itself, which may meet hosts that are lost.
_RENEW_AFTER = LEASE_SECONDS / 2
# How long a later run gets to give up the locks that it took.
_YIELD_SECONDS = 60
_PROGRESS_SECONDS = 5


@dataclass
class Stepper:
    run: Run
    options: Options
    # Takes a host, a request, and the most seconds to wait, if any. Where the host gives no answer, it says why
    # as `error`, and adds `unreachable` if it could not be dialled.
    send: Callable[[str, Json, float | None], Json]
    is_dead: Callable[[Json], bool]
    clock: Callable[[], float] = time.time
    sleep: Callable[[float], None] = time.sleep
    # Shows how far a long step has come.
    show_progress: Callable[[str], None] = lambda _text: None
    # Carries a snapshot, and yields how many of its pieces have arrived. It raises RaftmendError.
    carry: Callable[[Relay], Iterable[int]] = lambda _relay: ()

    def try_lock(self, host: str) -> Json:
        """One attempt, which waits for no other run. The answer is for `Run.note_lock`."""
        request = self.run.request(Step(host, "lock", ()), self.options)
        return self._ask(host, {**request, "wait_seconds": 1}, self._visit_seconds)

    def take_step(self) -> Json:
        """Carry out the run's next step. What goes wrong ends up in `run.stopped`."""
        run, step = self.run, self.run.steps[self.run.next_step]
        self.renew_leases()
        if run.stopped:
            return {}
        try:
            request = run.request(step, self.options)
            if step.relay:
                self._relay(step.relay)
            self._begin_those_alongside()
        except RaftmendError as error:
            run.stopped = str(error)
            return {}
        host = run.delegate_for(step)
        answer = self._operate(host, request) if step.instructions else self._wait_for_lock(host, request)
        run.record(step, answer)
        return answer

    def take_steps(self) -> Json:
        """All that are left. Returns the last answer."""
        answer: Json = {}
        while not self.run.stopped and self.run.next_step < len(self.run.steps):
            answer = self.take_step()
        return answer

    def renew_leases(self) -> None:
        """Renew the leases if that is due. A lost lease ends the run, and an unreachable host is left to the gates."""
        run = self.run
        if self._seconds_to_renewal() > 0:
            return
        run.renewed_at = self.clock()
        for host in run.locks:
            answer = self.send(host, run.request(Step(host, "lock", ()), self.options), self._visit_seconds)
            run.stopped = run.stopped or refusal_in(host, answer)

    def release(self, host: str) -> None:
        """On a host that does not answer, the lease lapses by itself."""
        self.run.check_complete()
        if host in self.run.hosts_to_release:
            self.send(host, self.run.release_request(self.options, host), self._visit_seconds)

    def _relay(self, relay: Relay) -> None:
        names, told = self.run.reached_as, self.clock()
        receivers = tuple(names.get(host, host) for host in relay.receivers)
        for done in self.carry(
            replace(relay, source=relay.source and names.get(relay.source, relay.source), receivers=receivers)
        ):
            self.renew_leases()
            if self.run.stopped:
                raise RaftmendError(self.run.stopped)
            if self.clock() - told >= _PROGRESS_SECONDS:
                told = self.clock()
                amount = f"{done * PIECE_BYTES >> 20} of about {relay.pieces * PIECE_BYTES >> 20} MiB"
                self.show_progress(f"{amount} have reached {listed(relay.receivers)}")

    def _begin_those_alongside(self) -> None:
        run = self.run
        following = enumerate(run.steps[run.next_step + 1 :], run.next_step + 1)
        for index, step in takewhile(lambda pair: pair[1].is_alongside, following):
            if index not in run.begun:
                request = {**run.request(step, self.options), "step": uuid.uuid4().hex, "wait_seconds": 0}
                run.begun[index] = {**self._ask(run.delegate_for(step), request), "step": request["step"]}

    def _operate(self, host: str, request: Json) -> Json:
        begun = self.run.begun.get(self.run.next_step, {})
        request = {**request, "step": begun.get("step", uuid.uuid4().hex)}
        answer = begun or self._ask(host, {**request, "wait_seconds": self._seconds_to_renewal()})
        while answer.get("working"):
            if "progress" in answer:
                self.show_progress(answer["progress"])
            self.renew_leases()
            answer = self.send(host, {**request, "is_started": True, "wait_seconds": self._seconds_to_renewal()}, None)
        return answer

    def _wait_for_lock(self, host: str, request: Json) -> Json:
        began = self.clock()
        # The time that a dead run's restart may need, with its undo.
        deadline = began + 3 * self.options.restart_timeout
        while True:
            seconds = max(0, min(deadline - self.clock(), self._seconds_to_renewal()))
            answer = self._ask(host, {**request, "wait_seconds": seconds}, seconds + self._visit_seconds)
            other = answer.get("held_by")
            if other and self.run.waits_for(other) and self.clock() < began + _YIELD_SECONDS:
                self.sleep(0.5)
            elif not answer.get("busy") or self.clock() >= deadline:
                return answer
            self.renew_leases()

    def _ask(self, host: str, request: Json, seconds: float | None = None) -> Json:
        answer = self.send(host, request, seconds)
        if (other := answer.get("held_by")) and self.is_dead(other["holder"]):
            return self.send(host, {**request, "dead": other["token"]}, seconds)
        return answer

    def _seconds_to_renewal(self) -> float:
        # A clock that was set back must not put the renewal off.
        return max(0, _RENEW_AFTER - abs(self.clock() - self.run.renewed_at))

    @property
    def _visit_seconds(self) -> float:
        """As long as the role `collect` gives a host. kubespray's settings make ssh try a dead one for many minutes."""
        return 36 + 3 * self.options.timeout
