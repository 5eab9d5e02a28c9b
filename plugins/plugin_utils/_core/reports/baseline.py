"""What changed between two reports."""

from __future__ import annotations

from collections.abc import Iterator

from ..common.json_type import Json
from ..common.wording import listed
from .views import certificates, services, setting_text, tone

# What a fact is about, and on which host.
Key = tuple[str, str]
_SERIAL, _NAMES = "the serial number", "the names"


def changes(before: Json, after: Json) -> Json:
    """Hosts that changed in the same way share a line."""
    hosts_by_change: dict[tuple[str, str], list[str]] = {}
    for kind, host, text in (*_findings(before, after), *_facts_changed(before, after)):
        hosts_by_change.setdefault((kind, text), []).extend(filter(None, [host]))
    items = [{"kind": kind, "hosts": hosts, "text": text} for (kind, text), hosts in hosts_by_change.items()]
    return {"since": before["collected_at"], "items": items}


def _findings(before: Json, after: Json) -> Iterator[tuple[str, str, str]]:
    old, new = _by_id_and_host(before), _by_id_and_host(after)
    unchecked = _unchecked(after)
    for (identifier, host), finding in new.items():
        if not (earlier := old.get((identifier, host))):
            yield "new", host, f"{identifier} ({tone(finding)}): {finding['summary']}"
        elif tone(earlier) != tone(finding):
            yield "changed", host, f"{identifier} was {tone(earlier)}, and is {tone(finding)}"
    for (identifier, host), finding in old.items():
        if (identifier, host) not in new:
            yield "unknown" if host in unchecked else "gone", host, f"{identifier}: {finding['summary']}"


def _by_id_and_host(report: Json) -> dict[Key, Json]:
    """The worst of each, which comes first."""
    found: dict[Key, Json] = {}
    for finding in report["findings"]:
        for host in finding["hosts"] or [""]:
            found.setdefault((finding["id"], host), finding)
    return found


def _unchecked(report: Json) -> set[str]:
    gaps = (gap for gap in report["not_checked"] if gap["fails"] or gap["what"] == "the whole host")
    return {host for gap in gaps for host in gap["hosts"]}


def _facts_changed(before: Json, after: Json) -> Iterator[tuple[str, str, str]]:
    old, new = dict(_facts(before)), dict(_facts(after))
    unchecked = _unchecked(before) | _unchecked(after)
    for host in sorted(_unchecked(before) ^ _unchecked(after)):
        yield "changed", host, "could not be checked " + ("this time" if host in _unchecked(after) else "last time")
    for what, host in (key for key in {**old, **new} if key[1] not in unchecked):
        was, now = old.get((what, host)), new.get((what, host))
        if was is None or now is None:
            yield "changed", host, f"{what} is {'new' if was is None else 'no longer there'}"
            continue
        if told := [_difference(name, was, now) for name in {**was, **now} if was.get(name) != now.get(name)]:
            yield "changed", host, f"{what}: {'; '.join(told)}"


def _difference(name: str, was: dict[str, str], now: dict[str, str]) -> str:
    old, new = (side.get(name, setting_text(None)) for side in (was, now))
    if name == _SERIAL:
        return "it was reissued"
    if name != _NAMES:
        return f"{name} was {old}, and is {new}"
    before, after = set(old.split()), set(new.split())
    parts = (("now covers", after - before), ("no longer covers", before - after))
    return "it " + ", and ".join(f"{verb} {listed(sorted(names), most=12)}" for verb, names in parts if names)


def _facts(report: Json) -> Iterator[tuple[Key, dict[str, str]]]:
    for cluster in report["clusters"]:
        stored = listed(sorted(f"{member['name']} ({member['id']})" for member in cluster["stored_members"]), most=15)
        shared = {"the id": cluster["id"] or "unknown", "the member list": stored or "unknown"}
        yield ("the cluster" if len(report["clusters"]) == 1 else f"the cluster {shared['the id']}", ""), shared
        for service in services(cluster):
            facts: Json = {name: setting_text(each) for name, each in service["settings"].items() if each["key"]}
            facts["the version"] = service["version"] or "unknown"
            facts["the state"] = service.get("standing", service["state"])
            yield (service["program"], service["host"]), facts
        for use in certificates(cluster):
            certificate = use["certificate"]
            facts = {
                _SERIAL: certificate["serial"],
                "the expiry": certificate["not_after"],
                "the issuer": certificate["issuer"],
                _NAMES: " ".join(sorted(certificate["dns_names"] + certificate["ip_addresses"])),
            }
            if use["role"] == "ca":
                yield (f"the CA {certificate['subject']} with serial number {certificate['serial']}", ""), {}
            else:
                yield (use["path"], use["host"]), facts
