"""What a restart and a stop share: whether the service works, the gate, and handing leadership over."""

from typing import List, Union

from ..json_type import Json
from ..protocol import RestartService, Setup, StopService
from ..system import pids
from . import gates
from .context import Context
from .service import Service


class Interruption:
    def __init__(self, context: Context, instruction: Union[RestartService, StopService]) -> None:
        self.context = context
        self.instruction = instruction
        self.target = instruction.target
        self.service = Service(context, self.target)
        # The process that the plan saw. It counts even where systemctl is too slow to name it.
        seen = pids.identify(self.target.pid) if self.target.pid else None
        self.old = self.service.launcher.process() or seen
        self.serves = self.service.serves(self.target.before) if self.old else False
        if self.serves is None and not pids.is_alive(self.old) and not self.service.launcher.process():
            # A crash loop was caught in one of its starts.
            self.old, self.serves = None, False
        # One missed answer, in an election or on a slow disk, must not lift the gate from a member that votes.
        still_runs = bool(instruction.was_up and seen)
        self.was_serving = (self.serves is not False or still_runs) and not instruction.ungated
        self.status = self.service.status
        self.others: List[Json] = []

    def _check_gate(self, setup: Setup) -> None:
        downtime, status = self.instruction.downtime, self.service.status
        if status:
            cluster = self.service.cluster(setup)
            self.others = gates.retry_until(lambda: gates.check_quorum(cluster, status, self.target, downtime))
        elif not downtime:
            gates.retry_until(lambda: gates.check_other_apiserver(self.context, self.target))

    def _pass_gate(self, setup: Setup) -> None:
        self._check_gate(setup)
        status = self.service.status
        # Prefer a member that has restarted already, so that leadership moves only once.
        order = self.instruction.successors
        successors = sorted(
            self.others, key=lambda other: order.index(other["id"]) if other["id"] in order else len(order)
        )
        if successors and status and status.leader_id and status.leader_id == status.member_id:
            moved = self.service.cluster(setup).hand_over(successors[0])
            self.context.notes.append(
                "leadership moved to " + successors[0]["name"] if moved else "leadership could not be moved beforehand"
            )
