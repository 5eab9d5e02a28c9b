"""The command that runs one of our playbooks, for printing."""

from __future__ import annotations

import shlex
from typing import NamedTuple

from .json_type import Json
from .steps import CONTROLLER, Step


class Invocation(NamedTuple):
    """What a printed command takes over from the run that prints it."""

    inventory: tuple[str, ...] = ()
    # Words of ansible-playbook's command line. They hold no secret and no consent.
    options: tuple[str, ...] = ()
    # The names of what may be a secret, which the operator has to add again.
    withheld: tuple[str, ...] = ()


def invocation_in(evidence: Json) -> Invocation:
    """Older evidence has only the inventory."""
    given = evidence.get("command_line") or {}
    parts = (evidence.get("inventory"), given.get("options"), given.get("withheld"))
    return Invocation(*(tuple(map(str, part or ())) for part in parts))


def playbook_command(playbook: str, invocation: Invocation, *variables: str | None) -> str:
    """Its own variables come last, so that they win over those of a file."""
    sources = (word for source in invocation.inventory or ["INVENTORY"] for word in ("-i", source))
    own = (word for variable in variables if variable for word in ("-e", variable))
    return shlex.join(["ansible-playbook", *sources, f"raftmend.etcd.{playbook}", *invocation.options, *own])


def playbook_step(what: str, playbook: str, invocation: Invocation, *variables: str | None) -> Step:
    return Step(CONTROLLER, what, playbook_command(playbook, invocation, *variables))
