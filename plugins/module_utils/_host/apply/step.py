"""Carry out the instructions of one step, in order, under the locks."""

import os
from typing import Any, Dict, Tuple

from ..errors import StepFailed
from ..json_type import Json
from ..protocol import from_json
from ..system.machine import machine_identity
from . import detached, lock
from .context import Context
from .restore import transfer


def handle(request: Json) -> Json:
    """A step that has begun to change something goes on to its end, undo included, whatever becomes of this process.

    After `wait_seconds` the answer says that it is still `working`, and the controller asks again with `is_started`.
    """
    request = from_json(request)
    if not request["instructions"] or _only_reads(request) or not _is_root():
        return carry_out(request)
    if not request.get("is_started"):
        detached.start(request["step"], lambda: carry_out(request))
    return detached.answer_of(request["step"], request["wait_seconds"])


def carry_out(request: Json) -> Json:
    """`lease` is "take", "keep", or None on a host that runs no service. With `release` the run leaves this host.

    The answer has `held_by` where another run is in the way, and `stopped` where this one must not go on.
    """
    context = Context(request)
    answer: Json = {}
    try:
        if _only_reads(request):
            for instruction in request["instructions"]:
                _handlers(request)[1][type(instruction)](context, instruction)
        elif not _is_root():
            raise StepFailed("Changes need root. Run with --become.")
        elif request["release"]:
            _release(context, request)
        else:
            answer = _under_locks(context, request)
    except StepFailed as error:
        answer = {"stopped": str(error), "busy": isinstance(error, lock.Busy)}
    except OSError as error:
        answer["stopped"] = "{}: {}.".format(error.filename or "A system call failed", error.strerror or error)
    return dict(answer, changed=context.changed, undone=context.undone, notes=context.notes, outputs=context.outputs)


def _handlers(request: Json) -> Tuple[Dict[type, Any], Dict[type, Any]]:
    """Those that change something, and those that only read.

    A host compiles whatever is imported, anew on every run. A lock needs none of them, and few steps need a restore's.
    """
    from . import instructions

    if all(type(each) in {**instructions.CHANGING, **instructions.READ_ONLY} for each in request["instructions"]):
        return instructions.CHANGING, instructions.READ_ONLY
    from .backup import instructions as backup
    from .restore import instructions as restore

    changing = {**instructions.CHANGING, **backup.CHANGING, **restore.CHANGING}
    return changing, {**instructions.READ_ONLY, **backup.READ_ONLY, **restore.READ_ONLY}


def _only_reads(request: Json) -> bool:
    """It also imports all that the step needs, which a detached step no longer can."""
    kinds = {type(instruction) for instruction in request["instructions"]}
    return bool(kinds) and kinds <= _handlers(request)[1].keys()


def _is_root() -> bool:
    return os.geteuid() == 0


def _under_locks(context: Context, request: Json) -> Json:
    owner = request["holder"]
    _check_lease(request)
    if request["lease"]:
        other = lock.claim(owner, request.get("host", ""), request["lease_seconds"], request.get("dead"))
    else:
        other = lock.other_lease(owner, request.get("dead"))
    if other:
        return {"held_by": other}
    if request["instructions"]:
        _carry_out_changes(context, request)
    elif request["lease"] == "take":
        # Nothing that the run reads here can be relied on until a dead run's last step has ended.
        with lock.busy(request.get("wait_seconds", 0)), lock.staging_for(owner):
            return {"machine": machine_identity()}
    return {}


def _carry_out_changes(context: Context, request: Json) -> None:
    with lock.busy(3 * context.restart_timeout):
        # The lease may have gone to another run while this step waited.
        _check_lease(request)
        with lock.staging_for(request["holder"]):
            context.begin()
            for instruction in request["instructions"]:
                _handlers(request)[0][type(instruction)](context, instruction)


def _check_lease(request: Json) -> None:
    if request["lease"] == "keep" and not lock.holds(request["holder"]):
        raise StepFailed("This run no longer holds the lock: another has taken it over, or the host has rebooted.")


def _release(context: Context, request: Json) -> None:
    try:
        if not lock.other_lease(request["holder"]):
            transfer.discard()
        # A run that has taken the lease over may be going on under the same id.
        if request.get("finished") and not lock.other_lease(request["holder"]):
            with lock.busy(5):
                context.finish()
    finally:
        lock.release(request["holder"], request.get("host", ""))
