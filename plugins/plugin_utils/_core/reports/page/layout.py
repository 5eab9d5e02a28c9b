"""report.html: one file, with no script and nothing to fetch."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ...common.json_type import Json
from ...common.wording import counted
from ...diagnosis.verdict import QUORUM_IS_LOST, refuses_writes
from ...inventory.options import Options
from ..markup import Content, Markup, on_lines, tag
from ..views import (
    CONTROL_WORDS,
    dated,
    details,
    differing_settings,
    fix_pieces,
    headcount,
    host_list,
    tone,
    withheld_note,
    worst_first,
)
from .expiry import timeline
from .parts import SIGNS, badge, note, prose, section, table
from .reach import reach

_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
)
_HEADLINES = {
    "critical": "etcd needs repair",
    "warning": "etcd needs attention",
    "incomplete": "etcd was not fully checked",
    "healthy": "etcd is healthy",
}
_PREFLIGHT_HEADLINES = {
    "critical": "The hosts are not ready for etcd",
    "warning": "The hosts need attention",
    "incomplete": "The hosts were not fully checked",
    "healthy": "The hosts are ready for etcd",
}
_CONTROL_TONES = {"pass": "healthy", "fail": "warning", "unknown": "incomplete", "not_applicable": "waived"}
_CHANGE_TONES = {"new": "warning", "gone": "healthy", "unknown": "incomplete", "changed": "info"}
_STANDING_TONES = {"leader": "healthy", "follower": "healthy", "learner": "info"}
_MOST_ROWS = 20
_MOST_CHANGES = 100


def render(report: Json, options: Options) -> str:
    style = Markup(Path(__file__).with_name("style.css").read_text(encoding="utf-8"))
    title = f"{_headline(report)}, {dated(report['collected_at'])}"
    main = tag("main", on_lines(filter(None, _sections(report, options))))
    footer = tag("footer.note", "Made by raftmend.etcd. report.json holds all of this and more.")
    head = tag("head", _HEAD, tag("title", title), tag("style", style))
    return f"<!DOCTYPE html>\n{tag('html', head, tag('body', _verdict(report), main, footer), lang='en')}\n"


def _sections(report: Json, options: Options) -> Iterator[Markup | None]:
    if report["findings"]:
        yield section(
            "Findings and fixes",
            on_lines(map(_finding, worst_first(report))),
            map(note, withheld_note(report["rerun"]["withheld"])),
        )
    if gaps := report["not_checked"]:
        rows = ((gap["what"], host_list(gap["hosts"]), prose(gap["why"])) for gap in gaps)
        yield section("Not checked", table(("What", "Hosts", "Why"), rows))
    if changes := report.get("changes"):
        yield _changes(changes)
    for cluster in report["clusters"]:
        if len(report["clusters"]) > 1:
            yield tag("h2.cluster", f"Cluster on {host_list([member['host'] for member in cluster['members']])}")
        yield from (reach(cluster), timeline(cluster, options), _members(cluster), _settings(cluster))
    if "controls" in report:
        yield section(
            "CIS controls", table(("Control", "Asks that", "Result", "Hosts"), map(_control, report["controls"]))
        )


def _headline(report: Json) -> str:
    """It tells a cluster that is down from one that still serves."""
    verdict, clusters = report["verdict"], report["clusters"]
    if "preflight" in report:
        return _PREFLIGHT_HEADLINES[verdict["status"]]
    if verdict["status"] != "critical" or not clusters:
        return _HEADLINES[verdict["status"]]
    if all(cluster.get("out_of_sight") for cluster in clusters):
        return _HEADLINES["critical"]
    stricken = [cluster for cluster in clusters if not cluster["has_quorum"]]
    subject = (
        "etcd" if len(stricken) in (0, len(clusters)) else "One etcd cluster" if not stricken[1:] else "Part of etcd"
    )
    if QUORUM_IS_LOST in verdict["text"]:
        return f"{subject} is down: {QUORUM_IS_LOST}"
    if stricken:
        runs = any(member["state"] == "running" for cluster in stricken for member in cluster["members"])
        return f"{subject} {'has no known leader' if runs else 'is down'}"
    members = [member for cluster in clusters for member in cluster["members"]]
    if refuses_writes(alarm for member in members for alarm in member["alarms"]):
        return "etcd refuses writes"
    down = sum(cluster["size"] - cluster["up"] for cluster in clusters)
    return (
        f"etcd has a quorum, but {counted(down, 'member')} {'is' if down == 1 else 'are'} down"
        if down > 0
        else _HEADLINES["critical"]
    )


def _verdict(report: Json) -> Markup:
    status, clusters = report["verdict"]["status"], report["clusters"]
    tones = [tone(finding) for finding in report["findings"]]
    count, state = headcount(clusters)
    figures = [] if "preflight" in report else [(count, f"members {state}")]
    figures += [(str(tones.count(severity)), severity) for severity in ("critical", "warning", "info")]
    figures += [(str(tones.count("waived")), "waived")] * ("waived" in tones)
    figures.append((str(len(report["not_checked"])), "not checked"))
    anonymized = " · names and addresses replaced" if report["anonymized"] else ""
    return tag(
        f"header.{status}",
        note(f"Collected {dated(report['collected_at'])}{anonymized}"),
        tag("h1", tag("span.sign", SIGNS[status], aria_hidden="true"), _headline(report)),
        tag("p", report["verdict"]["text"]),
        tag("ul.figures", (tag("li", tag("b", figure), " ", label) for figure, label in figures)),
    )


def _finding(finding: Json) -> Markup:
    (opening, _unused), *rest = list(fix_pieces(finding)) or [("", False)]
    rows = ((tag("dt", label) if label else None, tag("dd", text)) for label, text in details(finding, _MOST_ROWS))
    return tag(
        f"article.panel.{tone(finding)}",
        tag(
            "p.tags",
            badge(tone(finding), tone(finding)),
            tag("b", host_list(finding["hosts"])),
            tag("code", finding["id"]),
        ),
        tag("h3", prose(finding["summary"])),
        tag(
            "div.fix",
            tag("p", tag("b", "Fix: "), prose(opening)),
            (tag("pre", text) if is_command else tag("p", prose(text)) for text, is_command in rest),
        ),
        tag("dl", rows),
    )


def _changes(changes: Json) -> Markup:
    items = changes["items"]
    rows = (
        (badge(_CHANGE_TONES[change["kind"]], change["kind"]), host_list(change["hosts"]), change["text"])
        for change in items[:_MOST_CHANGES]
    )
    return section(
        f"Changes since {dated(changes['since'])}",
        table(("Change", "Hosts", "What"), rows) if items else note("Nothing changed."),
        note(f"And {len(items) - _MOST_CHANGES} more in report.json.") if len(items) > _MOST_CHANGES else None,
    )


def _control(control: Json) -> tuple[Content, ...]:
    result = badge(_CONTROL_TONES[control["status"]], CONTROL_WORDS[control["status"]])
    return control["control"], control["title"], result, host_list(control["hosts"])


def _members(cluster: Json) -> Markup:
    seen = {member["id"] for member in cluster["members"]}
    absent: list[tuple[Content, ...]] = [
        (
            stored.get("host", "unknown"),
            [stored["name"], tag("code.under", stored["id"])],
            badge("incomplete", "not read"),
            "",
            "",
            "",
        )
        for stored in cluster["stored_members"]
        if stored["id"] not in seen
    ]
    quorum = "a quorum" if cluster["has_quorum"] else "no quorum"
    return section(
        "Members",
        note(f"Cluster {cluster['id'] or 'of unknown id'} has {counted(cluster['size'], 'voter')} and {quorum}."),
        table(
            ("Host", "Member", "State", "Version", "Revision", "Database file"),
            [*map(_member, cluster["members"]), *absent],
        ),
    )


def _member(member: Json) -> tuple[Content, ...]:
    size, state = member["storage"]["db_bytes"], member["standing"]
    return (
        member["host"],
        [member["name"], tag("code.under", member["id"] or "id unknown")],
        [badge(_STANDING_TONES.get(state, "critical"), state), (badge("critical", each) for each in member["alarms"])],
        [member["version"] or "unknown", tag("span.under", member["installer"])],
        "unknown" if member["revision"] is None else str(member["revision"]),
        "unknown" if size is None else f"{size / 2**20:,.1f} MiB",
    )


def _settings(cluster: Json) -> Markup | None:
    groups = [peers for peers in (cluster["members"], cluster["apiservers"]) if len(peers) > 1]
    tables = [
        table((f"{peers[0]['program']} setting", *(peer["host"] for peer in peers)), rows)
        for peers in groups
        if (rows := [(name, *_values(texts)) for name, texts in differing_settings(peers)])
    ]
    same = note("None, apart from each host's own names and addresses.")
    return section("Settings that differ between hosts", tables or same) if groups else None


def _values(texts: list[str]) -> Iterator[Markup]:
    """Where most hosts agree, the others are marked."""
    usual = next((text for text in texts if 2 * texts.count(text) > len(texts)), None)
    return (tag("code", text) if usual in (None, text) else tag("mark", "≠ ", tag("code", text)) for text in texts)
