"""The answer to raftmend_target_version: may this cluster be upgraded now?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..common.finding_kinds import Severity
from ..common.json_type import Json
from ..common.versions import Version
from ..common.wording import listed
from ..diagnosis.diagnose import diagnose
from ..diagnosis.findings import Diagnosis, Finding
from ..evidence.document import Evidence
from ..formats.etcd_config.table import nearest_known
from ..inventory.options import Options
from ..model.contents import WITHOUT_V2, contents_of


def upgrade_json(diagnosis: Diagnosis, evidence: Evidence, options: Options, target: Version) -> Json:
    """What could not be checked makes it a no."""
    today = diagnose(evidence, replace(options, target_version=None))
    reasons = list(dict.fromkeys([*_obstacles(diagnosis, today), *_unknowns(diagnosis, target)]))
    answer = "No." if reasons else "Yes."
    return {
        "target": str(target),
        "ready": not reasons,
        "text": f"Is the cluster ready for etcd {target}? {answer}",
        "reasons": reasons,
    }


def _obstacles(diagnosis: Diagnosis, today: Diagnosis) -> Iterator[str]:
    """Whatever is critical, and the warnings that only the target brings."""
    known = set(map(_content, today.findings))
    for finding in (finding for finding in diagnosis.findings if not finding.waived):
        is_new_warning = finding.severity is Severity.WARNING and _content(finding) not in known
        if is_new_warning or finding.severity is Severity.CRITICAL:
            yield f"{finding.id} on {listed(finding.hosts)}: {finding.summary}"


def _content(finding: Finding) -> tuple[object, ...]:
    return finding.id, finding.severity, finding.hosts, finding.summary, finding.symptoms


def _unknowns(diagnosis: Diagnosis, target: Version) -> Iterator[str]:
    model = diagnosis.model
    if nearest_known(target)[:2] != target[:2]:
        yield f"This release of raftmend.etcd does not know etcd {target.major}.{target.minor}."
    if not model.members:
        yield "No member was found."
    if unchecked := [host for gap in diagnosis.gaps if gap.fails for host in gap.hosts]:
        yield f"Not everything was checked on {listed(unchecked)}."
    if unread := [entry.label for cluster in model.clusters for entry in cluster.unread]:
        yield f"These members were not read: {listed(unread)}."
    if down := [member.host.name for member in model.members if not member.is_up]:
        yield f"etcd is not up on {listed(down)}."
    if unknown := [member.host.name for member in model.members if not member.version]:
        yield f"The release of etcd on {listed(unknown)} is not known."
    crossing = (each for each in model.members if each.is_up and each.version and each.version < WITHOUT_V2 <= target)
    if unasked := [member.host.name for member in crossing if not contents_of(member).v2_asked]:
        yield f"The v2 store on {listed(unasked)} was not read. Run diagnose with raftmend_target_version."
