"""A change by a module, which reads one host. It passes the same locks as an operation."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ...common.errors import RaftmendError
from ...model.cluster import Model
from ...plan.types import Plan
from .stepper import Stepper


def plan_under_locks(
    stepper: Stepper, host: str, peers: Sequence[str], read_and_plan: Callable[[], tuple[Model, Plan]]
) -> Plan:
    """`peers` are the hosts on which another playbook could restart a member or a kube-apiserver meanwhile."""
    run = stepper.run
    run.add_lock_steps([host])
    stepper.take_steps()
    # Reading has the better message for a host without root, or without Python.
    model, plan = read_and_plan()
    if not run.stopped and plan.restarts:
        _lock_peers(stepper, peers)
        if not run.stopped:
            model, plan = read_and_plan()
    if run.stopped:
        raise RaftmendError(run.stopped)
    _check_majority(host, model, plan, len(set(run.locks.values())))
    return plan


def _lock_peers(stepper: Stepper, peers: Sequence[str]) -> None:
    run = stepper.run
    for host in sorted(set(peers).difference(run.locks)):
        stepper.renew_leases()
        answer = stepper.try_lock(host)
        run.note_lock(host, answer)
        if answer.get("held_by") or answer.get("busy"):
            run.add_lock_steps([host])
            stepper.take_steps()
        if run.stopped:
            return


def _check_majority(host: str, model: Model, plan: Plan, machines: int) -> None:
    """Two runs that each hold a majority have a host in common. A member that is down has no vote to lose."""
    restarted = {restart.target.key for restart in plan.restarts}
    for member in model.members:
        cluster = member.cluster
        if member.key in restarted and member.is_up and machines < cluster.quorum:
            raise RaftmendError(
                f"{host}: this task does not restart etcd, since another playbook could "
                "restart another member at the same time. "
                f"To rule that out, {cluster.quorum} of the cluster's {cluster.size} hosts must be locked, and only "
                f"{machines} could be. Put them all into the inventory's group etcd, or name their group with "
                "raftmend_etcd_group, and make sure that Ansible can become root on them."
            )
