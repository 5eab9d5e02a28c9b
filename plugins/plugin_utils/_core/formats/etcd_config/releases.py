"""What is known about a release itself, and about the step to a later one."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...common.finding_kinds import Severity
from ...common.steps import Step
from ...common.versions import Version
from ..launch.paths import host_path
from ..launch.types import Launch
from .catalog import DROPPED_SETTING, UNKNOWN_RELEASE, UNSAFE_RELEASE
from .dropped import is_idle, is_stock, succession
from .reading import Entry, concern, listed, softened
from .table import Table, known_releases, nearest_known, newest_patch, table_for
from .types import Config, Problem


class _Flaw(NamedTuple):
    # The first and the last patch that has it, on each branch.
    spans: tuple[tuple[Version, Version], ...]
    severity: Severity
    # Completes "etcd 3.5.0 ...".
    effect: str
    meanwhile: str = ""


_FLAWS = (
    _Flaw(
        ((Version(3, 5, 0), Version(3, 5, 2)),),
        Severity.WARNING,
        "can lose committed writes when it is killed, leaving members with different data",
    ),
    _Flaw(
        ((Version(3, 3, 21), Version(3, 3, 21)), (Version(3, 4, 8), Version(3, 4, 8))),
        Severity.WARNING,
        'checks its WAL wrongly, so a restart can fail with "walpb: crc mismatch" although the data is sound',
        " Leave the data directory alone.",
    ),
    _Flaw(
        ((Version(3, 3, 23), Version(3, 3, 24)), (Version(3, 4, 10), Version(3, 4, 12))),
        Severity.INFO,
        "refuses to start unless its data directory has exactly the mode 0700",
        " Until then, keep that mode.",
    ),
)
# By minor release, the first patch from which etcd's upgrade guides allow the step to the next one.
_LEAVE_FROM = {(3, 5): Version(3, 5, 32), (3, 6): Version(3, 6, 11)}
# Earlier patches can carry removed members, or promoted learners, back into 3.6.
_MENDS_MEMBER_LIST = Version(3, 5, 26)


def _flaw_of(version: Version) -> _Flaw | None:
    return next((flaw for flaw in _FLAWS for first, last in flaw.spans if first <= version <= last), None)


def release_problems(version: Version) -> Iterator[Problem]:
    if nearest_known(version) != version:
        summary = f"etcd {version} is not in the table of settings, so it was judged as {nearest_known(version)}."
        yield concern(
            UNKNOWN_RELEASE, Severity.INFO, summary, "Check any finding about an unknown setting by hand.", []
        )
    if flaw := _flaw_of(version):
        advice = f"Upgrade to {newest_patch(version)}.{flaw.meanwhile}"
        yield concern(UNSAFE_RELEASE, flaw.severity, f"etcd {version} {flaw.effect}.", advice, [])


def path_problems(version: Version, target: Version) -> Iterator[Problem]:
    advice = f"Upgrade every member to {', then to '.join(map(str, _way(version, target)))}."
    if target[:2] < version[:2]:
        why, advice = "is a downgrade", "Follow etcd's downgrade procedure; replacing the binary is not enough."
    elif target[:2] > (version.major, version.minor + 1):
        why = "skips a minor release"
    elif target != version and (flaw := _flaw_of(target)):
        why = f"ends on a release that {flaw.effect}"
    elif not _starts_too_early(version, target):
        return
    elif version < _MENDS_MEMBER_LIST:
        why = "can bring back members that were removed"
    else:
        why = f"starts below {_LEAVE_FROM[version[:2]]}, which etcd's upgrade guide demands first"
    yield concern(UNSAFE_RELEASE, Severity.WARNING, f"Going from etcd {version} to {target} {why}.", advice, [])


def _starts_too_early(version: Version, target: Version) -> bool:
    return target[:2] > version[:2] and version < _LEAVE_FROM.get(version[:2], version)


def _way(version: Version, target: Version) -> Iterator[Version]:
    """Every release to install, in turn."""
    if _starts_too_early(version, target):
        yield newest_patch(version)
    yield from (release for release in known_releases() if version[:2] < release[:2] < target[:2])
    yield newest_patch(target) if _flaw_of(target) else target


def dropped_ahead(
    entries: Mapping[str, Entry], launch: Launch, now: Config, table: Table, target: Version
) -> Iterator[Problem]:
    later = table_for(target)
    going = [entry for name, entry in entries.items() if name in later.dropped]
    going = [entry for entry in going if entry.origin.channel == "flag" or not is_idle(entry, later)]
    for entry in (entry for entry in going if entry.name == "enable-v2" and now.enabled(entry.name)):
        yield _v2_keys(entry, launch, now, target)
    going = [entry for entry in going if not (entry.name == "enable-v2" and now.enabled(entry.name))]
    # An installer may have to keep its own variables, while the user's can be replaced.
    if stock := [entry for entry in going if is_stock(entry)]:
        yield _dropped(stock, Severity.INFO, entries, table, target)
    if own := [entry for entry in going if not is_stock(entry)]:
        yield _dropped(own, Severity.WARNING, entries, table, target)


def _dropped(
    going: Sequence[Entry], severity: Severity, entries: Mapping[str, Entry], table: Table, target: Version
) -> Problem:
    plan = succession(going, entries, table_for(target), table)
    outcome = "refuses to start" if any(entry.origin.channel == "flag" for entry in going) else "ignores the setting"
    summary = f"etcd {target} no longer has {listed(entry.origin.key for entry in going)}, and {outcome}."
    return concern(DROPPED_SETTING, severity, summary, plan.advice, (entry.origin for entry in going), *plan.edits)


def _v2_keys(entry: Entry, launch: Launch, now: Config, target: Version) -> Problem:
    """It has no edit: the setting is the only hint of such keys, and the only way to delete them."""
    key, command = entry.origin.key, ["etcdutl", "check", "v2store"]
    for name in filter(now.text, ("data-dir", "wal-dir")):
        command += [f"--{name}", host_path(launch, now.text(name)) or now.text(name)]
    summary = f"{key} is true, so the cluster may hold v2 keys. etcd {target} has no v2 API, "
    summary += "and 3.6 refuses to start while there are any."
    advice = (
        f"Move or delete the v2 keys, as etcd's upgrade guide describes. Only then remove {key}. "
        "To find them, use etcdutl 3.5.32 or a later 3.5. "
        + str(Step("each member in turn", "while it is stopped, look for them", shlex.join(command)))
    )
    return concern(DROPPED_SETTING, Severity.WARNING, summary, advice, [entry.origin])


def refused_ahead(now: Config, later: Config, target: Version) -> Iterator[Problem]:
    """Whatever else the later release would refuse, such as a flag beside its variable."""
    known = {origin for problem in now.problems if problem.severity is not Severity.INFO for origin in problem.origins}
    for problem in later.problems:
        if (
            problem.fatal
            and problem.kind is not DROPPED_SETTING
            and problem.origins
            and known.isdisjoint(problem.origins)
        ):
            yield softened(problem, f"After the upgrade to {target}: {problem.summary}")
