"""Carry out the operations of one step, in order, under the locks."""

import os
import signal

from . import lock
from .context import Context
from .operations import CHANGING, READ_ONLY
from .outcome import Json, Stop


def carry_out(request: Json) -> Json:
    """`lease` is "take", "keep", or None on a host that runs no service. `release` gives it back at the end.

    The answer has `held_by` where another run is in the way, and `stopped` where this one must not go on.
    """
    # A step that has begun goes on to its end, undo included, even if the connection is lost.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    context = Context(request)
    answer: Json = {}
    try:
        if request["operations"] and all(operation["do"] in READ_ONLY for operation in request["operations"]):
            for operation in request["operations"]:
                READ_ONLY[operation["do"]](context, operation)
        else:
            answer = _under_locks(context, request)
    except Stop as error:
        answer["stopped"] = str(error)
    except OSError as error:
        answer["stopped"] = "{}: {}.".format(error.filename or "A system call failed", error.strerror or error)
    return dict(answer, changed=context.changed, undone=context.undone, notes=context.notes, outputs=context.outputs)


def _is_root() -> bool:
    return os.geteuid() == 0


def _under_locks(context: Context, request: Json) -> Json:
    if not _is_root():
        raise Stop("Changes need root. Run with --become.")
    if request["lease"] == "keep" and not lock.holds(context.holder):
        raise Stop("This run no longer holds the lock: another has taken it over, or the host has rebooted.")
    if request["lease"]:
        other = lock.claim(context.holder, request["lease_seconds"], request.get("dead"))
        if other:
            return {"held_by": other}
    try:
        with lock.busy(3 * context.patience if request["lease"] == "take" or request["operations"] else 0):
            if request["operations"]:
                context.begin()
            for operation in request["operations"]:
                CHANGING[operation["do"]](context, operation)
            if request.get("finished"):
                context.finish()
    except Stop:
        # Nobody would give back a lease that the controller does not know it has.
        if request["lease"] == "take":
            lock.release(context.holder)
        raise
    finally:
        if request["release"]:
            lock.release(context.holder)
    return {}
