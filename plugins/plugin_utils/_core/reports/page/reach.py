"""Who can reach whom: a picture, and the stage at which each broken path stops."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterator

from ...common.json_type import Json
from ...common.wording import counted
from ...model.links import Stage
from ..markup import Content, Markup, tag
from ..views import services
from .parts import badge, note, section, table

_STAGES = {stage.value: stage.value.upper() if len(stage.value) == 3 else stage.value for stage in Stage}
_MOST_NODES = 12
_BOX = 112 + 44j
_LONGEST_NAME = 13
# Its kind, and its host or URL.
Node = tuple[str, str]


def reach(cluster: Json) -> Markup:
    paths = [(service, path) for service in services(cluster) for path in service["paths"]]
    broken = [(service, path) for service, path in paths if not path["works"]]
    summary = f"{len(paths) - len(broken)} of {counted(len(paths), 'path')} work."
    rows = (
        (f"{service['program']} on {service['host']}", _destination(cluster, path), _stages(path), path["why"])
        for service, path in broken
    )
    return section(
        "Who can reach whom",
        note(f"{summary} Each was tried from the program's own host, with its own credentials.")
        if paths
        else note("No path could be tried."),
        _picture(cluster, summary),
        table(("From", "To", "Stops at", "Why"), rows) if broken else None,
    )


def _destination(cluster: Json, path: Json) -> Content:
    host = path["to"] or _unread_host(cluster, path) or "an unknown host"
    return [f"{host}, {path['port']} port", tag("code.under.url", path["url"])]


def _unread_host(cluster: Json, path: Json) -> str | None:
    """The member list knows whose URL it is, although its host gave no answer."""
    owners = (each for each in cluster["stored_members"] if path["url"] in (*each["peer_urls"], *each["client_urls"]))
    return next((each.get("host") or each["name"] for each in owners), None)


def _stages(path: Json) -> Markup:
    order = list(_STAGES)
    passed = order[: order.index(path["failed_stage"])] if path["failed_stage"] else []
    before = tag("span.under", "  ".join(f"✓\xa0{_STAGES[stage]}" for stage in passed))
    return tag("span", badge("critical", _STAGES.get(path["failed_stage"], "unknown")), before)


def _picture(cluster: Json, summary: str) -> Markup | None:
    states = {("etcd", member["host"]): member["standing"] for member in cluster["members"]}
    states |= {(apiserver["program"], apiserver["host"]): apiserver["state"] for apiserver in cluster["apiservers"]}
    edges: dict[tuple[Node, Node], Json] = {}
    for service in services(cluster):
        for path in service["paths"]:
            source = (service["program"], service["host"])
            host = path["to"] or _unread_host(cluster, path)
            target = ("etcd", host) if host else ("address", path["url"].rpartition("//")[2])
            states.setdefault(target, "not read" if host else "")
            # The way may be open, but a program that does not run connects to nobody.
            if path["works"] and service["state"] != "running":
                continue
            if source != target and edges.get((source, target), {"works": True})["works"]:
                edges[source, target] = path
    if not edges or len(states) > _MOST_NODES:
        return None
    radius = complex(max(190, 34 * len(states)), max(125, 25 * len(states)))
    turns = (cmath.rect(1, math.tau * (index + 0.5) / len(states) + math.pi) for index in range(len(states)))
    spots = [complex(turn.real * radius.real, turn.imag * radius.imag) for turn in turns]
    places = dict(zip(states, spots, strict=True))
    reals, imaginaries = [spot.real for spot in spots], [spot.imag for spot in spots]
    corner = complex(min(reals), min(imaginaries)) - _BOX * 0.55
    size = complex(max(reals), max(imaginaries)) + _BOX * 0.55 - corner
    arrows = [list(_arrow(places[source], places[target], path)) for (source, target), path in edges.items()]
    drawing = tag(
        "svg",
        (arrow[0] for arrow in arrows),
        (_node(node, state, places[node]) for node, state in states.items()),
        (arrow[1:] for arrow in arrows),
        viewBox=f"{_point(corner)} {_point(size)}",
        width=round(size.real * 1.25),
        role="img",
        aria_label=summary,
    )
    legend = "A solid arrow works. A dashed one stops at the stage on its label."
    if any(service["state"] != "running" for service in services(cluster)):
        legend += " No solid arrow leaves a program that does not run."
    return tag("figure.panel", drawing, tag("figcaption.note", legend))


def _arrow(source: complex, target: complex, path: Json) -> Iterator[Markup]:
    """Its line, and then its label, which has to lie above every line."""
    ahead = (target - source) / abs(target - source)
    border = min(_BOX.real / 2 / max(abs(ahead.real), 0.01), _BOX.imag / 2 / max(abs(ahead.imag), 0.01))
    # Each keeps to its right, so that the way back has room.
    start, end = source + ahead * (border + 7 + 6j), target - ahead * (border + 7 - 6j)
    head = (end, end - ahead * (10 + 4j), end - ahead * (10 - 4j))
    yield tag(
        "g.works" if path["works"] else "g.fails",
        tag("path", d=f"M{_point(start)}L{_point(end - ahead * 8)}"),
        tag("polygon", points=" ".join(map(_point, head))),
    )
    if not path["works"]:
        text = f"✕ {_STAGES.get(path['failed_stage'], 'fails')}"
        width = 7 * len(text) + 10
        yield tag(
            "g.stop",
            tag("rect", x=-width // 2, y=-9, width=width, height=18, rx=9),
            tag("text", text, y=4),
            transform=f"translate({_point(start + (end - start) * 0.36 + ahead * 5j)})",
        )


def _node(node: Node, state: str, place: complex) -> Markup:
    kind, name = node
    well = state in ("", "leader", "follower", "learner", "running")
    caption = (state if kind == "etcd" else kind) if well else f"✕ {state}"
    first = name if name[:1].isdigit() else name.partition(".")[0]
    short = first if len(first) <= _LONGEST_NAME else f"{first[:5]}…{first[-7:]}"
    shape = "member" if kind == "etcd" else "client"
    return tag(
        f"g.node.{shape}" + ("" if well else ".down"),
        tag("title", f"{kind} {name} {state}"),
        tag("rect", x=-56, y=-22, width=112, height=44, rx=8 if kind == "etcd" else 22),
        tag("text.name", short, y=-2),
        tag("text", f"etcd {caption}" if kind == "etcd" and well else caption, y=13),
        transform=f"translate({_point(place)})",
    )


def _point(point: complex) -> str:
    return f"{point.real:.0f} {point.imag:.0f}"
