"""What the checks of a database share: its size in words, and whom an alarm names."""

from __future__ import annotations

import math

from ....model.cluster import Cluster

_MEBIBYTE = 1 << 20


def size_text(number: float) -> str:
    if 0 < number < _MEBIBYTE / 10:
        return f"{math.ceil(number / 1024)} KiB"
    return f"{number / (1 << 30):.1f} GiB" if number >= 1 << 30 else f"{number / _MEBIBYTE:.1f} MiB"


def raised_on(cluster: Cluster, names: tuple[str, str]) -> tuple[str, ...]:
    """An alarm may name no member, or one that has left."""
    raised = (alarm for member in cluster.members for alarm in member.answers.get("alarms") or ())
    ids = {f"{int(alarm.get('memberID', 0)):x}" for alarm in raised if str(alarm.get("alarm")) in names}
    named = [member for member in cluster.members if member.status.member_id in ids]
    return tuple(dict.fromkeys(member.host.name for member in named or cluster.members))
