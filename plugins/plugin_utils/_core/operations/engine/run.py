"""One run: its rounds of planning, how far its steps have come, and which locks it holds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from .....module_utils._host.protocol import TakeSnapshot, to_json
from ...common.json_type import Json
from ...inventory.options import Options
from ...model.cluster import Model
from ...plan.certificates.signing import StepOutputs, resolve
from ...plan.types import Plan, Step, one_a_host

# A run that has not renewed its lease for this long counts as dead.
LEASE_SECONDS = 600


@dataclass
class Run:
    id: str
    command: str
    # Who runs it, for the message that a second run gets. `token` tells it from every other.
    lock_owner: Json
    plans: list[Plan] = field(default_factory=list)
    # Of the present round. Those without instructions take a lock.
    steps: list[Step] = field(default_factory=list)
    next_step: int = 0
    # By its index, the first answer of each step that has begun ahead of its turn.
    begun: dict[int, Json] = field(default_factory=dict)
    step_outputs: StepOutputs = field(default_factory=StepOutputs)
    # The hosts whose lease it holds, each with its machine's identity, and when the leases were last renewed.
    locks: dict[str, str] = field(default_factory=dict)
    renewed_at: float = 0
    # The hosts that may hold its lease, even if their answer never came.
    lock_attempts: list[str] = field(default_factory=list)
    # By host, the lease of another run that the first attempt met.
    other_leases: dict[str, Json] = field(default_factory=dict)
    # The inventory's name through which a host is changed, since a machine may have several.
    reached_as: dict[str, str] = field(default_factory=dict)
    # The hosts that have carried out a step, or have begun one.
    reached: list[str] = field(default_factory=list)
    # The hosts that other tasks of the same playbook have changed under this id.
    reached_by_others: list[str] = field(default_factory=list)
    snapshots: set[str] = field(default_factory=set)
    # Why it ended early. No step is carried out after that.
    stopped: str | None = None
    # Why a round could not be planned. The run then ends with these words alone.
    error: str | None = None
    # Whether a step began to change anything, whether one's end is unknown, and how many left a change.
    touched: bool = False
    in_doubt: bool = False
    changes: int = 0
    # The id and the hosts of what was found before the first change.
    found: list[tuple[str, tuple[str, ...]]] = field(default_factory=list)
    # The digests of the options that say what it is to change.
    intent: Json = field(default_factory=dict)
    rounds: int = 0
    planned_phases: list[str] = field(default_factory=list)
    # The name of the first phase that it has begun and that cannot be undone.
    irreversible_phase: str | None = None
    # A phase that becomes irreversible only when a host has passed its gate, and tries the change.
    announced_phase: str | None = None
    # For the present phase: how often the cluster was read again, and the reading steps that have run.
    looks: int = 0
    reads: list[Step] | None = None
    # What its operation has put into the output directory.
    written: dict[str, str] = field(default_factory=dict)
    include_workers: bool = False
    # That of its operation.
    changes_cluster: bool = True

    def begin(self, steps: Sequence[Step]) -> None:
        self.steps, self.next_step, self.step_outputs, self.begun = list(steps), 0, StepOutputs(), {}

    def read(self, steps: Sequence[Step]) -> None:
        """Begin a round that only reads. One phase may have several, and keeps the outputs of all."""
        outputs = self.step_outputs if self.reads else StepOutputs()
        self.begin(one_a_host(steps))
        self.step_outputs, self.reads = outputs, [*(self.reads or ()), *steps]

    def add(self, plan: Plan) -> None:
        """Begin a round. Later rounds keep the snapshot of the first."""
        self.check_complete()
        self.plans.append(plan)
        self.begin([] if self.stopped else [step for step in plan.steps if not self._repeats_snapshot(step)])

    def _repeats_snapshot(self, step: Step) -> bool:
        return any(isinstance(item, TakeSnapshot) and item.output in self.snapshots for item in step.instructions)

    def unlocked_hosts(self, model: Model) -> list[str]:
        """The hosts with a member or a kube-apiserver that this run has not locked, within --limit or not."""
        return sorted({service.host.reached_as for service in model.services}.difference(self.locks))

    def delegate_for(self, step: Step) -> str:
        """The inventory name to connect to.

        Locks use this name, while plans and journals use the machine's main one.
        """
        return self.reached_as.get(step.host, step.host) if step.instructions else step.host

    def add_lock_steps(self, hosts: Iterable[str]) -> None:
        """They follow the last round's steps, whose outputs the next round may still need."""
        for host in hosts:
            if (other := self.other_leases.pop(host, None)) and not self.waits_for(other):
                self.stopped = self.stopped or _lock_refusal(host, other)
            self.steps.append(Step(host, "lock", ()))

    def waits_for(self, lease: Json) -> bool:
        """Two runs may each get some of the locks. Then the later one gives up, and the earlier one waits for that."""
        ours, theirs = ((str(owner.get("since")), owner["token"]) for owner in (self.lock_owner, lease["holder"]))
        return ours < theirs

    def note_lock(self, host: str, answer: Json) -> None:
        """What came of an attempt to lock a host."""
        if "machine" in answer:
            self.locks[host] = answer["machine"] or host
        if answer.get("held_by"):
            self.other_leases[host] = answer["held_by"]
        # Do not dial an unreachable host again to release a lock that it never gave. That would slow a repair.
        if answer.get("unreachable") and host in self.lock_attempts:
            self.lock_attempts.remove(host)

    @property
    def hosts_to_release(self) -> list[str]:
        """A worker has no lease, but it may have staged keys and a journal."""
        return list(dict.fromkeys([*self.lock_attempts, *(self.reached_as.get(host, host) for host in self.reached)]))

    def request(self, step: Step, options: Options) -> Json:
        host = self.delegate_for(step)
        lease = "keep" if host in self.locks else None if step.instructions else "take"
        if lease == "take" and host not in self.lock_attempts:
            self.lock_attempts.append(host)
        if step.instructions and self.plans and step.host not in self.reached:
            self.reached.append(step.host)
        instructions = to_json(resolve(step.instructions, self.step_outputs, options.ca_key))
        return self._request(host, options, instructions=instructions, lease=lease, release=False)

    def release_request(self, options: Options, host: str = "") -> Json:
        finished = bool(self.plans) and not self.in_doubt
        return self._request(host, options, instructions=[], lease=None, release=True, finished=finished)

    def _request(self, host: str, options: Options, **fields: object) -> Json:
        return {
            "run": self.id,
            "command": self.command,
            "host": host,
            "holder": self.lock_owner,
            "journal": self._journal_header(),
            "announced_phase": self.announced_phase,
            "login": options.login,
            "timeout": options.timeout,
            "restart_timeout": options.restart_timeout,
            "lease_seconds": LEASE_SECONDS,
            "keep_runs": options.keep_runs,
            "keep_snapshots": options.keep_snapshots,
            **fields,
        }

    def _journal_header(self) -> Json:
        """What each host's journal says of the run as a whole. A run that names no host gets no journal."""
        if not self.changes_cluster:
            return {}
        header: Json = {"hosts": list(dict.fromkeys([*self.reached_by_others, *self.reached])), "intent": self.intent}
        return header | {"irreversible_phase": self.irreversible_phase} if self.irreversible_phase else header

    def record(self, step: Step, answer: Json) -> None:
        if not step.instructions:
            self.note_lock(step.host, answer)
        if "error" in answer:
            self.lose_touch(step, answer["error"])
            return
        self.touched |= answer["changed"]
        self.changes += answer["changed"] and not answer["undone"]
        if why := refusal_in(step.host, answer):
            self.stopped = why
            return
        self.step_outputs.outputs.update(answer["outputs"])
        self.snapshots |= {name for name in answer["outputs"] if name.startswith("snapshot ")}
        self.next_step += 1

    def lose_touch(self, step: Step, why: str) -> None:
        self.stopped = f"{step.host}: {why}"
        if self.plans and step.instructions:
            self.touched = self.in_doubt = True
            self.stopped += "\nA step that had begun goes on to its end there, undo included. Run again to finish."

    def check_complete(self) -> None:
        """Ansible may fail a step before our action gets to run, or while it does."""
        if not self.stopped and self.next_step < len(self.steps):
            self.lose_touch(self.steps[self.next_step], "Ansible could not carry out the step; its error is above")

    def label(self, index: int) -> str:
        """As "2/5", counting only the steps of the plan."""
        counted = [number for number, step in enumerate(self.steps) if step.instructions]
        return f"{counted.index(index) + 1}/{len(counted)}" if index in counted else "lock"


def refusal_in(host: str, answer: Json) -> str | None:
    """Why a host that has answered does not let the run go on."""
    if other := answer.get("held_by"):
        return _lock_refusal(host, other)
    return f"{host}: {answer['stopped']}" if answer.get("stopped") else None


def _lock_refusal(host: str, lease: Json) -> str:
    owner = lease["holder"]
    return (
        f"Another run holds the lock on {host}: {owner.get('command')} by {owner.get('user')} on "
        f"{owner.get('machine')}, since {owner.get('since')}. Run again when it has ended. "
        f"If it has died, its lock lapses in {int(lease['seconds_left']) + 1} s."
    )
