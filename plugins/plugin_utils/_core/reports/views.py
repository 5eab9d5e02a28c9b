"""What several reports show of report.json."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime, timezone

from ..common.json_type import Json
from ..common.steps import CONTROLLER, Step, paragraphs, pieces
from ..common.wording import listed

CONTROL_WORDS = {"pass": "pass", "fail": "fail", "unknown": "not checked", "not_applicable": "does not apply"}
# Every member has its own value for these.
_PERSONAL = ("name", "advertise-client-urls", "initial-advertise-peer-urls", "initial-cluster-state")


def moment(stamp: str) -> datetime:
    return datetime.fromisoformat(stamp.removesuffix("Z")).replace(tzinfo=timezone.utc)


def dated(stamp: str) -> str:
    return stamp.replace("T", " ").replace("Z", " UTC")


def tone(finding: Json) -> str:
    return "waived" if finding["waived"] else str(finding["severity"])


def worst_first(report: Json) -> list[Json]:
    return sorted(report["findings"], key=lambda finding: bool(finding["waived"]))


def host_list(hosts: list[str]) -> str:
    return listed(hosts).replace(" and ", ", ")


def details(finding: Json, most: int) -> Iterator[tuple[str, str]]:
    """Labels and texts. An empty label continues the row above."""
    evidence = [(label, text) for label, _unused, text in (line.partition(": ") for line in finding["evidence"])]
    symptoms = [("" if index else "explains", text) for index, text in enumerate(finding["symptoms"])]
    for rows in (evidence, symptoms):
        yield from rows[:most]
        if len(rows) > most:
            yield "", f"and {len(rows) - most} more in report.json"
    yield from ((label, finding[label]) for label in ("risk", "waived") if finding[label])


def cluster_title(cluster: Json) -> str:
    return f"{cluster['id'] or 'id unknown'}  {' '.join(headcount([cluster]))}"


def headcount(clusters: list[Json]) -> tuple[str, str]:
    """Such as "2 of 3" and "up". Without a quorum no member is up, though some may run."""
    up, size = (sum(cluster[name] for cluster in clusters) for name in ("up", "size"))
    if all(cluster.get("out_of_sight") for cluster in clusters) and clusters:
        return f"{sum(len(cluster['members']) for cluster in clusters)} of {size}", "read"
    running = sum(member["state"] == "running" for cluster in clusters for member in cluster["members"])
    return (f"{up} of {size}", "up") if up or not running else (f"{running} of {size}", "running")


def fix_how(finding: Json) -> str:
    """Such as "automatic, no restart". Only on request does repair touch a note, or a finding that is waived."""
    how = str(finding["fix"]["how"])
    return how.replace("automatic", "on request") if tone(finding) in ("info", "waived") else how


def fix_text(finding: Json) -> str:
    """With the command that makes the fix, if there is one."""
    fix = finding["fix"]
    if not fix["command"]:
        return str(fix["text"])
    return paragraphs([fix["text"], str(Step(CONTROLLER, f"run the repair ({fix_how(finding)})", fix["command"]))])


def fix_pieces(finding: Json) -> Iterator[tuple[str, bool]]:
    return pieces(fix_text(finding))


def withheld_note(withheld: Sequence[str]) -> list[str]:
    text = f"The ansible-playbook commands leave out what may be secret. Add yours again: {', '.join(withheld)}."
    return [text] if withheld else []


def services(cluster: Json) -> list[Json]:
    return [*cluster["members"], *cluster["apiservers"]]


def certificates(cluster: Json) -> Iterator[Json]:
    """Each use of a certificate that could be read."""
    own = (certificate for service in services(cluster) for certificate in service["certificates"])
    return (each for each in (*cluster["authorities"], *own, *cluster["clients"]) if each["certificate"])


def setting_text(setting: Json | None) -> str:
    if setting is None or setting["key"] is None:
        return "(default)"
    value = setting["value"]
    if isinstance(value, list):
        return ",".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def differing_settings(peers: list[Json]) -> Iterator[tuple[str, list[str]]]:
    """The settings whose values differ by more than each host's own name and address."""
    for name in sorted({name for peer in peers for name in peer["settings"]}.difference(_PERSONAL)):
        texts = [setting_text(peer["settings"].get(name)) for peer in peers]
        plain = {_impersonal(text, peer) for text, peer in zip(texts, peers, strict=True)}
        if len({frozenset(text.split(",")) for text in texts}) > 1 and len(plain) > 1:
            yield name, texts


def _impersonal(text: str, service: Json) -> str:
    advertised = ",".join(setting_text(service["settings"].get(name)) for name in _PERSONAL if name.endswith("urls"))
    own = {url.partition("://")[2].rpartition(":")[0] for url in advertised.split(",")}
    for word in sorted(filter(None, {*own, service["host"], service.get("name")}), key=len, reverse=True):
        text = text.replace(word, "\0")
    return text
