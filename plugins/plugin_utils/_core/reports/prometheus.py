"""raftmend.prom, for node_exporter's textfile collector."""

from __future__ import annotations

from collections.abc import Iterator

from ..common.json_type import Json
from ..common.wording import printable
from .views import certificates, moment, services

_HELP = {
    "collected_timestamp_seconds": "When the evidence was collected.",
    "failed": "1 if the diagnosis failed the playbook.",
    "findings": "Findings that are not waived, by severity.",
    "finding": "1 for each finding on each of its hosts.",
    "not_checked": "Things that could not be checked.",
    "member_up": "1 if the member runs and follows a leader.",
    "path_works": "1 if the program reaches the URL with its own credentials.",
    "certificate_expiry_timestamp_seconds": "When the certificate expires.",
}
Sample = tuple[str, dict[str, str], int]


def render(report: Json) -> str:
    # A series that appears twice makes the collector drop the whole file.
    series: dict[str, dict[str, int]] = {name: {} for name in _HELP}
    for name, labels, value in _samples(report):
        pairs = ",".join(f'{label}="{_escaped(text)}"' for label, text in labels.items())
        key = f"{{{pairs}}}" if pairs else ""
        series[name][key] = min(int(value), series[name].get(key, int(value)))
    lines = []
    for name, values in series.items():
        if values:
            lines += [f"# HELP raftmend_{name} {_HELP[name]}", f"# TYPE raftmend_{name} gauge"]
            lines += [f"raftmend_{name}{labels} {value}" for labels, value in values.items()]
    return "\n".join(lines) + "\n"


def _samples(report: Json) -> Iterator[Sample]:
    yield "collected_timestamp_seconds", {}, _seconds(report["collected_at"])
    yield "failed", {}, report["verdict"]["failed"]
    yield "not_checked", {}, len(report["not_checked"])
    severities = [finding["severity"] for finding in report["findings"] if not finding["waived"]]
    for severity in ("critical", "warning", "info"):
        yield "findings", {"severity": severity}, severities.count(severity)
    for finding in report["findings"]:
        labels = {"id": finding["id"], "severity": finding["severity"], "waived": str(bool(finding["waived"])).lower()}
        yield from (("finding", {**labels, "host": host}, 1) for host in finding["hosts"] or [""])
    for cluster in report["clusters"]:
        for member in cluster["members"]:
            yield "member_up", {"host": member["host"], "name": member["name"]}, member["is_up"]
        for service in services(cluster):
            labels = {"host": service["host"], "program": service["program"]}
            yield from (("path_works", {**labels, "url": path["url"]}, path["works"]) for path in service["paths"])
        for use in certificates(cluster):
            labels = {"host": use["host"], "role": use["role"], "path": use["path"]}
            labels |= {"subject": use["certificate"]["subject"], "in_use": str(use.get("in_use", True)).lower()}
            yield "certificate_expiry_timestamp_seconds", labels, _seconds(use["certificate"]["not_after"])


def _seconds(stamp: str) -> int:
    return int(moment(stamp).timestamp())


def _escaped(text: str) -> str:
    return printable(text).replace("\\", "\\\\").replace('"', '\\"')
