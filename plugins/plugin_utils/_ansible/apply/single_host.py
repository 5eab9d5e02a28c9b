"""The base of the modules that change one thing on one host."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timezone

from ..._core.common.errors import RaftmendError
from ..._core.common.json_type import Json
from ..._core.discovery.build import build_model
from ..._core.inventory.scope import roles_by_host
from ..._core.model.cluster import Model
from ..._core.operations.engine.single_host import plan_under_locks
from ..._core.operations.engine.stepper import Stepper
from ..._core.plan.history import MODULE, run_id
from ..._core.plan.planner import make_plan
from ..._core.plan.types import Plan, Request
from ..base import as_printable
from ..visiting import Visitor
from .stepping import RunAction


class SingleHostAction(Visitor, RunAction):
    def change(
        self,
        requests_for: Callable[[Model], Sequence[Request]],
        extra_files: Sequence[str] = (),
        restart: bool = False,
        downtime: bool = False,
    ) -> Json:
        """Lock, read the host, plan and carry out. `requests_for` is asked again if the host has to be read again."""
        options = replace(self.options, allow_downtime=self.options.allow_downtime or downtime)

        def read_and_plan() -> tuple[Model, Plan]:
            model = self._model(extra_files)
            plan = make_plan(model, requests_for(model), options, restart=restart)
            if plan.refusals:
                raise RaftmendError(f"{self.host}: {plan.refusals[0].why}")
            return model, plan

        if self._task.check_mode:
            return self._result(read_and_plan()[1])
        stepper = self.stepper(self.new_run(MODULE))
        try:
            plan = plan_under_locks(stepper, self.host, self._peers(), read_and_plan)
            return {**self._result(plan), **({"run": self._carry_out(stepper, plan)} if plan.steps else {})}
        finally:
            for host in stepper.run.hosts_to_release:
                stepper.release(host)

    def _send(self, host: str, request: Json, seconds: float | None) -> Json:
        answer = super()._send(host, request, seconds)
        if host == self.host and request["lease"] == "take" and answer.get("unreachable"):
            self.skip_next_call(answer["error"])
        return answer

    def _model(self, extra_files: Sequence[str]) -> Model:
        evidence = self.survey(extra_files)
        # kubespray's first etcd host needs no reminder of the copies that it keeps.
        roles = roles_by_host(self.variables["groups"], self.options)
        if self.host == next((host for host in roles if "etcd" in roles[host]), None):
            evidence["hosts"][self.host]["roles"] = ["etcd"]
        evidence["hosts"][self.host]["changeable"] = True
        model = build_model(evidence)
        if self.host not in model.hosts:
            raise RaftmendError(f"{self.host}: {model.gaps[0].why}")
        if not model.hosts[self.host].is_root:
            raise RaftmendError(f"{self.host}: changes need root. Use become.")
        return model

    def _peers(self) -> list[str]:
        """The hosts of the etcd and control-plane groups, or the play's where those groups lack this host."""
        roles = roles_by_host(self.variables["groups"], self.options)
        grouped = [host for host in roles if roles[host] != ["client"]]
        in_play = roles_by_host({}, self.options, self.variables["ansible_play_hosts_all"])
        return grouped if self.host in grouped else list(in_play)

    def _result(self, plan: Plan) -> Json:
        waiting = any(change.readers for change in plan.file_changes)
        result: Json = {
            "changed": bool(plan.steps),
            "restarted": bool(plan.restarts),
            "restart_needed": waiting and not plan.restarts,
            "notes": [*plan.notes, *plan.override_notes],
            "lasting": dict(plan.override_files),
        }
        return {**result, "diff": _diffs(plan)} if self._task.diff else result

    @contextmanager
    def in_turn(self) -> Iterator[None]:
        """One host of this playbook at a time, whatever `forks` says, and none after one has failed."""
        marker = f"failed {self._task._uuid}"
        with self.workspace.exclusively("turn"):
            if failed := self.workspace.load(marker):
                raise RaftmendError(f"{self.host} is left as it is, since the same change failed on {failed}.")
            self.workspace.save(marker, self.host)
            yield
            self.workspace.save(marker, None)

    def _carry_out(self, stepper: Stepper, plan: Plan) -> str:
        run = stepper.run
        # All tasks and hosts of one playbook share a run, so that one rollback undoes them.
        with self.workspace.exclusively("module run"):
            run.id = self.workspace.load("module run") or run_id(datetime.now(timezone.utc))
            self.workspace.save("module run", run.id)
            run.reached_by_others = self.workspace.load("module hosts") or []
        run.add(plan)
        stepper.take_steps()
        if run.touched:
            with self.workspace.exclusively("module run"):
                run.reached_by_others = self.workspace.load("module hosts") or []
                self.workspace.save("module hosts", [*run.reached_by_others, self.host])
        if run.stopped:
            raise RaftmendError(run.stopped)
        return run.id


def _diffs(plan: Plan) -> list[Json]:
    return [
        {
            **{f"{side}_header": as_printable(diff.name) for side in ("before", "after")},
            "before": as_printable(diff.before),
            "after": as_printable(diff.after),
        }
        for step in plan.steps
        for diff in step.diffs
    ]
