"""report.json. Every other report is rendered from it, so that all say the same."""

from __future__ import annotations

import json
from datetime import datetime, timezone

from ..common.finding_kinds import FixMode, Severity
from ..common.json_type import Json
from ..common.playbook_command import Invocation, playbook_command
from ..diagnosis.checks.member.members import quota_of
from ..diagnosis.findings import Diagnosis, Finding
from ..diagnosis.policy.cis import controls_json
from ..diagnosis.remedies import Reissue, SetAccess
from ..diagnosis.verdict import verdict_of
from ..evidence.document import Evidence
from ..evidence.preflight import is_preflight
from ..formats.x509.certificate import format_time
from ..inventory.options import Options
from ..model.as_json import cluster_json
from ..model.backup_timer import has_timer, timer_of
from ..model.cluster import Cluster
from ..model.host import Host
from .as_json import finding_json, gap_json

SCHEMA = 1
_LONGEST_LINE = 200


def report(diagnosis: Diagnosis, evidence: Evidence, options: Options) -> Json:
    verdict = verdict_of(diagnosis, options)
    invocation = diagnosis.model.invocation
    rerun = playbook_command("preflight" if is_preflight(evidence) else "diagnose", invocation)
    return {
        "schema": SCHEMA,
        "collected_at": evidence["collected_at"],
        "anonymized": bool(evidence.get("anonymized")),
        **({"preflight": True} if is_preflight(evidence) else {}),
        "verdict": {
            "status": verdict.status,
            "text": verdict.text,
            "failed": verdict.fails,
            "fail_on": options.fail_on,
        },
        "rerun": {"command": rerun, "withheld": list(invocation.withheld)},
        "findings": [described_finding(finding, invocation) for finding in diagnosis.findings],
        "not_checked": [{**gap_json(gap), "fails": gap.fails} for gap in diagnosis.gaps],
        **({"controls": controls_json(diagnosis.model)} if options.profile else {}),
        "backups": [_backups(host) for host in diagnosis.model.hosts.values() if has_timer(host)],
        "clusters": [_cluster(cluster, options) for cluster in diagnosis.model.clusters],
    }


def _cluster(cluster: Cluster, options: Options) -> Json:
    described = cluster_json(cluster, defaults=bool(options.rules))
    for member, entry in zip(cluster.members, described["members"], strict=True):
        quota = quota_of(member.live_config)
        entry["quota_bytes"] = quota if quota > 0 else None
    return {**described, "out_of_sight": True} if cluster.is_fate_unknown else described


def _backups(host: Host) -> Json:
    good = timer_of(host).get("good")
    saved = good and format_time(datetime.fromtimestamp(good["time"], timezone.utc))
    return {"host": host.name, "last_success": saved or None}


def described_finding(finding: Finding, invocation: Invocation) -> Json:
    described = finding_json(finding)
    described["fix"].update(how=how(finding), command=repair_command(finding, invocation))
    return described


def how(finding: Finding) -> str:
    """Such as "automatic, no restart"."""
    quiet = all(isinstance(remedy, Reissue | SetAccess) for remedy in finding.fix.remedies)
    return finding.fix.mode.value.replace("_", " ") + (", no restart" if quiet and finding.fix.remedies else "")


def repair_command(finding: Finding, invocation: Invocation) -> str | None:
    if finding.fix.mode is FixMode.ADVICE:
        return None
    is_asked_for = finding.fix.mode is FixMode.ON_REQUEST or finding.severity is Severity.INFO or finding.waived
    return playbook_command("repair", invocation, f"raftmend_allow={finding.id}" if is_asked_for else None)


def readable_json(value: object, indent: str = "") -> str:
    """Indented, with each setting, path and certificate on one line."""
    if not value or not isinstance(value, dict | list):
        return json.dumps(value)
    if not any(map(_has_records, value.values() if isinstance(value, dict) else value)):
        line = json.dumps(value)
        if len(line) <= _LONGEST_LINE or "fingerprint" in value:
            return line
    inner = indent + " "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + readable_json(item, inner) for item in value) + f"\n{indent}]"
    lines = (f"{inner}{json.dumps(key)}: {readable_json(item, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def _has_records(value: object) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(isinstance(item, dict) for item in value))
