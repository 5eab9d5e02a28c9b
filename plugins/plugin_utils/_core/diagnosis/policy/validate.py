"""Refuse a policy with a mistake in it, before any host is touched."""

from __future__ import annotations

import fnmatch

from ...common.errors import RaftmendError
from ...common.finding_kinds import KINDS
from ...inventory.options import Options, did_you_mean
from ..registry import all_checks
from .cis import CONTROLS
from .rules import read_rules
from .waivers import read_waivers

# The id of a change that the operator asks for, and no finding.
SETTING = "setting"


def check_policy(options: Options) -> None:
    if not options.has_policy:
        return
    check_ids(options)
    own = [rule.kind.id for rule in read_rules(options)] + [control.kind.id for control in CONTROLS]
    known = [*KINDS, *own]
    for waiver in read_waivers(options):
        if not fnmatch.filter(known, waiver.id):
            raise RaftmendError(f"raftmend_ignore: no finding has the id {waiver.id}.{did_you_mean(waiver.id, known)}")


def check_ids(options: Options) -> None:
    """A misspelt id would otherwise repair nothing, in silence."""
    all_checks()
    known = [*KINDS, SETTING]
    for variable, ids in (("raftmend_allow", options.allow), ("raftmend_only", options.only)):
        for unknown in (id_ for id_ in ids if id_ not in known):
            raise RaftmendError(f"{variable}: no finding has the id {unknown}.{did_you_mean(unknown, known)}")
