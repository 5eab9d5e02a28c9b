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
    "incomplete": "1 if an etcd host went unchecked, or a check could not run.",
    "member_up": "1 if the member runs and follows a leader.",
    "path_works": "1 if the program reaches the URL with its own credentials.",
    "certificate_expiry_timestamp_seconds": "When the certificate expires.",
    "database_size_bytes": "The size of the member's database file.",
    "database_quota_bytes": "The size at which etcd raises NOSPACE and refuses writes.",
    "backup_last_success_timestamp_seconds": "When the host's backup timer last succeeded.",
    "upgrade_ready": "1 if nothing stands in the way of raftmend_target_version.",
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
    yield "incomplete", {}, any(gap["fails"] for gap in report["not_checked"])
    severities = [finding["severity"] for finding in report["findings"] if not finding["waived"]]
    for severity in ("critical", "warning", "info"):
        yield "findings", {"severity": severity}, severities.count(severity)
    for finding in report["findings"]:
        labels = {"id": finding["id"], "severity": finding["severity"], "waived": str(bool(finding["waived"])).lower()}
        yield from (("finding", {**labels, "host": host}, 1) for host in finding["hosts"] or [""])
    for timer in (timer for timer in report["backups"] if timer["last_success"]):
        yield "backup_last_success_timestamp_seconds", {"host": timer["host"]}, _seconds(timer["last_success"])
    if upgrade := report.get("upgrade"):
        yield "upgrade_ready", {"target": upgrade["target"]}, upgrade["ready"]
    for cluster in report["clusters"]:
        for member in cluster["members"]:
            labels = {"host": member["host"], "name": member["name"]}
            yield "member_up", labels, member["is_up"]
            sizes = {
                "database_size_bytes": member["storage"]["db_bytes"],
                "database_quota_bytes": member["quota_bytes"],
            }
            yield from ((name, labels, size) for name, size in sizes.items() if size is not None)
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
