"""The timeline of certificate expiry."""

from __future__ import annotations

import math

from ...common.json_type import Json
from ...common.wording import counted, listed
from ...inventory.options import Options
from ..markup import Markup, tag
from ..views import certificates, host_list
from .parts import badge, note, section

_MOST_ROWS = 24
# A week matters as much as a decade, so the scale is logarithmic.
_TICKS = {"now": 0, "week": 7, "month": 30, "year": 365, "10 years": 3650}
_HORIZON = 36500
_UNUSED = "No program was seen to use it."


def timeline(cluster: Json, options: Options) -> Markup | None:
    files: dict[tuple[str, str, str], list[Json]] = {}
    for use in certificates(cluster):
        files.setdefault((use["host"], use["path"], use["certificate"]["fingerprint"]), []).append(use)
    # Files that play the same roles and end on the same day share a row, which keeps 1,000 clients readable.
    rows: dict[tuple[str, bool, str], list[Json]] = {}
    for uses in files.values():
        roles = dict.fromkeys(use["role"] for use in uses)
        shown = [role for role in roles if role not in ("gateway", "peer_client")] or list(roles)
        name = listed(
            {"ca": "CA", "cni": "client for the network plugin"}.get(role, role.replace("_", " ")) for role in shown
        )
        unused = not any(use.get("in_use", True) for use in uses)
        rows.setdefault((uses[0]["certificate"]["not_after"][:10], unused, name), []).append(uses[0])
    if not rows:
        return None
    ticks = (tag("span", label, style=f"left:{_position(days)}%") for label, days in _TICKS.items())
    hidden = len(rows) - _MOST_ROWS
    return section(
        "Certificate expiry",
        tag(
            "div.panel.timeline",
            tag("div.row", tag("div"), tag("div.axis", ticks), tag("div"), aria_hidden="true"),
            (_row(*key, rows[key], options) for key in sorted(rows)[:_MOST_ROWS]),
        ),
        note(f"report.json has {counted(hidden, 'more row')}, which expire no sooner.") if hidden > 0 else None,
    )


def _row(day: str, unused: bool, name: str, uses: list[Json], options: Options) -> Markup:
    days = min(use["certificate"]["days_left"] for use in uses)
    tone = "critical" if days < options.critical_days else "warning" if days < options.warning_days else "healthy"
    tone = "info" if unused and tone != "healthy" else tone
    left = "expired" if days < 0 else counted(days, "day") if days < 730 else counted(days // 365, "year")
    where = uses[0]["certificate"]["subject"] if name == "CA" else host_list([use["host"] for use in uses])
    marks = (tag("i", style=f"left:{_position(tick)}%") for tick in _TICKS.values())
    return tag(
        "div.row",
        tag("div", tag("b", name), tag("span.under", where), tag("span.under", _UNUSED) if unused else None),
        tag("div.track", marks, tag(f"span.bar.{tone}", style=f"width:{_position(days)}%")),
        tag("div.end", badge(tone, left), tag("span.under", day)),
    )


def _position(days: int) -> float:
    return round(100 * math.log1p(min(max(days, 0), _HORIZON)) / math.log1p(_HORIZON), 1)
