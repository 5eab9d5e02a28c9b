"""One run: its rounds of planning, how far its steps have come, and which locks it holds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..model.cluster import Model
from ..model.host import Json
from ..options import Options
from .history import journal_header
from .signing import Materials, resolve
from .types import Plan, Step

# Beyond the longest that one step can take, after which a silent run counts as dead.
_LEASE_MARGIN = 240


@dataclass
class Run:
    id: str
    command: str
    # Who runs it, for the message that a second run gets. `token` tells it from every other.
    holder: Json
    plans: list[Plan] = field(default_factory=list)
    # Of the present round. Those without operations take a lock.
    steps: list[Step] = field(default_factory=list)
    next_step: int = 0
    materials: Materials = field(default_factory=Materials)
    locks: list[str] = field(default_factory=list)
    # The hosts that have carried out a step, or have begun one.
    reached: list[str] = field(default_factory=list)
    snapshots: set[str] = field(default_factory=set)
    # Why it ended early. No step is carried out after that.
    stopped: str | None = None
    # Whether a step began to change anything, whether one's end is unknown, and how many left a change.
    touched: bool = False
    in_doubt: bool = False
    changes: int = 0
    # The id and the hosts of what was found before the first change.
    found: list[tuple[str, tuple[str, ...]]] = field(default_factory=list)

    def begin(self, steps: Sequence[Step]) -> None:
        self.steps, self.next_step, self.materials = list(steps), 0, Materials()

    def add(self, plan: Plan, model: Model) -> None:
        """Begin a round. Later rounds keep the locks, and the snapshot, of the first."""
        self.check_complete()
        self.plans.append(plan)
        steps = [step for step in plan.steps if not self._repeats_snapshot(step)]
        # Every run takes the same locks in the same order, whatever its --limit, so of two at once one gets them all.
        hosts = sorted({service.host.name for service in model.services} | {step.host for step in steps[-1:]})
        locks = [Step(host, "lock", ()) for host in hosts if steps and host not in self.locks]
        self.begin([] if self.stopped else [*locks, *steps])

    def _repeats_snapshot(self, step: Step) -> bool:
        return any(
            each["do"] == "snapshot" and f"snapshot {each['name']}" in self.snapshots for each in step.operations
        )

    def request(self, step: Step, options: Options) -> Json:
        lease = "keep" if step.host in self.locks else None if step.operations else "take"
        if step.operations and self.plans and step.host not in self.reached:
            self.reached.append(step.host)
        operations = resolve(step.operations, self.materials, options.ca_key)
        return self._request(options, operations=operations, lease=lease, release=False)

    def release_request(self, options: Options) -> Json:
        return self._request(options, operations=[], lease="keep", release=True, finished=not self.in_doubt)

    def _request(self, options: Options, **fields: object) -> Json:
        return {
            "run": self.id,
            "command": self.command,
            "holder": self.holder,
            "journal": journal_header(self.reached, options),
            "login": options.login,
            "timeout": options.timeout,
            "restart_timeout": options.restart_timeout,
            "lease_seconds": 3 * options.restart_timeout + _LEASE_MARGIN,
            "keep_runs": options.keep_runs,
            "keep_snapshots": options.keep_snapshots,
            **fields,
        }

    def record(self, step: Step, answer: Json) -> None:
        self.touched |= answer["changed"]
        self.changes += answer["changed"] and not answer["undone"]
        if other := answer.get("held_by"):
            self.stopped = _in_the_way(step.host, other)
        elif answer.get("stopped"):
            self.stopped = f"{step.host}: {answer['stopped']}"
        else:
            self.materials.outputs.update(answer["outputs"])
            self.snapshots |= {name for name in answer["outputs"] if name.startswith("snapshot ")}
            self.locks += [] if step.operations else [step.host]
            self.next_step += 1

    def lose_touch(self, step: Step, why: str) -> None:
        self.stopped = f"{step.host}: {why}"
        if self.plans and step.operations:
            self.touched = self.in_doubt = True
            self.stopped += "\nA step that had begun goes on to its end there, undo included. Run again to finish."

    def check_complete(self) -> None:
        """Ansible may fail a step before our action gets to run, or while it does."""
        if not self.stopped and self.next_step < len(self.steps):
            self.lose_touch(self.steps[self.next_step], "Ansible could not carry out the step; its error is above")

    def label(self, index: int) -> str:
        """As "2/5", counting only the steps of the plan."""
        counted = [number for number, step in enumerate(self.steps) if step.operations]
        return f"{counted.index(index) + 1}/{len(counted)}" if index in counted else "lock"


def _in_the_way(host: str, lease: Json) -> str:
    holder = lease["holder"]
    return (
        f"Another run holds the lock on {host}: {holder.get('command')} by {holder.get('user')} on "
        f"{holder.get('machine')}, since {holder.get('since')}. Run again when it has ended. "
        f"If it has died, its lock lapses in {int(lease['seconds_left']) + 1} s."
    )
