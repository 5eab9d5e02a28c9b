"""Timing, compaction, logging and features."""

from __future__ import annotations

from collections.abc import Iterator

from ....common import go
from ....common.finding_kinds import Severity
from ..catalog import CONFLICT, INVALID_VALUE, MISSING_SETTING, NO_COMPACTION
from ..edits import removal, set_or_add
from ..reading import concern, refusal
from ..resolve import Resolved
from ..table import known_releases, table_for
from ..types import Problem
from ..values import is_count, parse_gates

_LONGEST_ELECTION = 50_000


def timing(resolved: Resolved) -> Iterator[Problem]:
    config = resolved.config
    names = ("election-timeout", "heartbeat-interval")
    election, heartbeat = map(config.value, names)
    origins = [origin for origin in map(config.origin, names) if origin]
    if not (origins and resolved.knows(*names) and isinstance(election, int) and isinstance(heartbeat, int)):
        return
    election_key, heartbeat_key = map(resolved.key, names)
    if heartbeat == 0:
        yield refusal(INVALID_VALUE, f"{heartbeat_key} is 0.", "Give it in milliseconds; the default is 100.", origins)
    elif election > _LONGEST_ELECTION:
        summary = f"{election_key} is {election}, above the limit of {_LONGEST_ELECTION}."
        yield refusal(INVALID_VALUE, summary, "Give it in milliseconds; the default is 1000.", origins)
    elif election < 5 * heartbeat:
        summary = f"{election_key} is {election}, less than five times {heartbeat_key}, which is {heartbeat}."
        if 5 * heartbeat > _LONGEST_ELECTION:
            yield refusal(INVALID_VALUE, summary, f"Lower {heartbeat_key}; it is in milliseconds.", origins)
            return
        # Ten heartbeats is etcd's own default ratio.
        wanted = str(min(10 * heartbeat, _LONGEST_ELECTION))
        edit = set_or_add(config, resolved.table, "election-timeout", wanted, origins[0])
        yield refusal(INVALID_VALUE, summary, f"Set {edit.key} to {wanted}.", origins, edit)


def compaction(resolved: Resolved) -> Iterator[Problem]:
    config = resolved.config
    origin = config.origin("auto-compaction-retention")
    retention, mode = config.text("auto-compaction-retention"), config.value("auto-compaction-mode")
    if origin and retention.startswith("-") and not resolved.table.since((3, 3, 23), (3, 4, 10)):
        summary = f"{origin.key} is {retention}. This release may crash on a negative retention; later ones refuse it."
        yield concern(INVALID_VALUE, Severity.WARNING, summary, "Use 0 to turn compaction off.", [origin])
    if (
        not origin
        or mode not in ("", "revision")
        or not resolved.knows("auto-compaction-mode", "auto-compaction-retention")
    ):
        return
    edit = set_or_add(config, resolved.table, "auto-compaction-mode", "periodic", origin)
    advice = f"Set {edit.key} to periodic."
    is_duration = bool(go.parse_duration(retention))
    if mode == "" and is_duration:
        summary = f"{origin.key} is {retention}, but there is no auto-compaction-mode, and here it has no default."
        yield refusal(MISSING_SETTING, summary, advice, [origin], edit)
    elif is_duration or (mode == "" and is_count(retention) and int(retention)):
        summary = (
            f"{origin.key} is {retention}, but with {f'the mode {mode}' if mode else 'no mode'} etcd never compacts."
        )
        yield concern(NO_COMPACTION, Severity.WARNING, summary, advice, [origin], edit)


def log_outputs(resolved: Resolved) -> Iterator[Problem]:
    config = resolved.config
    outputs = set(config.items("log-outputs"))
    if config.text("logger") == "capnslog":
        refused = len(outputs) > 1 or not outputs <= {"default", "stdout", "stderr"}
        advice = "Give one of default, stdout and stderr, or set logger to zap."
    else:
        refused, advice = len(outputs) > 1 and "default" in outputs, "Write stderr in place of default."
    if refused and resolved.knows("log-outputs", "logger"):
        summary = f"{resolved.key('log-outputs')} is {config.text('log-outputs')}, which this logger refuses."
        yield refusal(INVALID_VALUE, summary, advice, [config.origin("log-outputs")])


def lease_checkpoints(resolved: Resolved) -> Iterator[Problem]:
    config = resolved.config
    base, gates = "experimental-enable-lease-checkpoint", parse_gates(config.text("feature-gates"))
    persists = config.enabled(f"{base}-persist") or gates.get("LeaseCheckpointPersist")
    if persists and resolved.knows(base) and not (config.enabled(base) or gates.get("LeaseCheckpoint")):
        origin = config.origin(f"{base}-persist") or config.origin("feature-gates")
        summary = "Lease checkpoints are to be persisted, but are not enabled."
        yield refusal(MISSING_SETTING, summary, "Enable both, or neither.", [origin])


def v2_api(resolved: Resolved) -> Iterator[Problem]:
    config, names = resolved.config, ("enable-v2", "v2-deprecation")
    stage = config.text("v2-deprecation")
    if resolved.knows(*names) and config.enabled("enable-v2") and stage not in ("", "not-yet"):
        api_key, stage_key = map(resolved.key, names)
        advice = f"Remove {stage_key} while the v2 store has keys or clients. Otherwise remove {api_key}."
        yield refusal(CONFLICT, f"{api_key}=true excludes {stage_key}={stage}.", advice, map(config.origin, names))


def old_and_new_names(resolved: Resolved) -> Iterator[Problem]:
    """3.6 has both the experimental settings and their successors, and refuses a pair."""
    config = resolved.config
    gates = parse_gates(config.text("feature-gates"))
    for name, gone in table_for(known_releases()[-1]).dropped.items():
        successor, _unused, gate = (gone.successor or "").partition("=")
        old, new = config.origin(name), config.origin(successor)
        if name.startswith("experimental-") and old and new and (not gate or gate in gates):
            summary = f"{old.key} and its successor {new.key}{f' {gate}' if gate else ''} are both set."
            agree = config.value(name) == (gates[gate] if gate else config.value(successor))
            yield refusal(CONFLICT, summary, f"Keep only {new.key}.", [old, new], *([removal(old)] if agree else []))


RULES = (timing, compaction, log_outputs, lease_checkpoints, v2_api, old_and_new_names)
