"""The files that a diagnosis leaves in the output directory."""

from __future__ import annotations

import json

from ..common.errors import RaftmendError
from ..common.json_type import Json
from ..common.versions import find_version
from ..diagnosis.diagnose import diagnose
from ..diagnosis.findings import Diagnosis
from ..evidence.document import Evidence
from ..evidence.preflight import is_preflight
from ..inventory.options import Options
from . import junit, markdown, prometheus
from .baseline import changes
from .document import readable_json, report
from .names import EVIDENCE
from .page import layout


def documents(
    diagnosis: Diagnosis, evidence: Evidence, options: Options, baseline: Json | None = None
) -> tuple[Json, Evidence]:
    """The report and the evidence, as they are to be published. `baseline` is an earlier one of either."""
    described = report(diagnosis, evidence, options)
    if not is_preflight(evidence) and (target := find_version(options.target_version)):
        from .upgrade import upgrade_json

        described["upgrade"] = upgrade_json(diagnosis, evidence, options, target)
    if baseline:
        described["changes"] = _changes(baseline, described, options)
    described["clusters"] = described.pop("clusters")
    if not options.anonymize:
        return described, evidence
    from .anonymous.documents import anonymize

    return anonymize(described, evidence, [baseline] if baseline else [])


def _changes(baseline: Json, described: Json, options: Options) -> Json:
    if bool(baseline.get("anonymized")) != described["anonymized"]:
        raise RaftmendError("Only one of raftmend_baseline and the evidence is anonymized, so no host would match.")
    before = baseline if "findings" in baseline else report(diagnose(baseline, options), baseline, options)
    try:
        return changes(before, described)
    except (AttributeError, KeyError, TypeError) as error:
        raise RaftmendError(f"{options.baseline} is a damaged report ({type(error).__name__}: {error}).") from None


def report_files(described: Json, evidence: Evidence, options: Options) -> dict[str, str]:
    return {
        EVIDENCE: json.dumps(evidence) + "\n",
        "report.json": readable_json(described) + "\n",
        "report.html": layout.render(described, options),
        "report.md": markdown.render(described),
        "junit.xml": junit.render(described),
        "raftmend.prom": prometheus.render(described),
    }
