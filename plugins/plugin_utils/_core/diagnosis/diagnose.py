"""From evidence to findings."""

from __future__ import annotations

from dataclasses import replace

from ..common.errors import RaftmendError
from ..common.playbook_command import Invocation
from ..common.versions import find_version
from ..discovery.build import build_model
from ..discovery.installers.known import INSTALLERS
from ..evidence.document import Evidence
from ..evidence.preflight import is_preflight
from ..inventory.options import Options
from ..model.cluster import Gap, Model
from ..model.services import State
from .checks.member.members import host_of, may_serve_elsewhere
from .checks.member.quorum import QUORUM_LOST
from .checks.member.start_rule import why_not_start, why_peer_url_stays
from .findings import Diagnosis, Finding, advice
from .folding import fold
from .policy.cis import apply_profile
from .policy.rules import apply_rules
from .policy.waivers import waive
from .registry import all_checks, all_reviews
from .remedies import EditFile, EditSettings, Reissue, Remedy, Restart, SetPeerUrls, SetTrust, Start


def diagnose(evidence: Evidence, options: Options) -> Diagnosis:
    if is_preflight(evidence):
        from .preflight.judge import judge_preflight

        return judge_preflight(evidence, options)
    target = find_version(options.target_version)
    if options.target_version and not target:
        raise RaftmendError(f"raftmend_target_version must be a release such as 3.6, not {options.target_version!r}.")
    model = build_model(evidence, target)
    for cluster in model.clusters:
        cluster.stored_hosts = {entry.id: host_of(model, entry) for entry in cluster.stored}
        cluster.may_serve_elsewhere = may_serve_elsewhere(model, cluster)
    if options.anonymize:
        # Advice holds commands, whose paths and users tend to name their owner.
        model.invocation = Invocation()
    return judge_model(model, options)


def run_checks(model: Model, options: Options) -> list[Finding | Gap]:
    """Each check's own results, before causes and symptoms are joined."""
    model.has_given_key = bool(options.ca_key)
    results: list[Finding | Gap] = [*model.gaps, *apply_rules(model, options)]
    for check in (*all_checks(), apply_profile):
        try:
            results += check(model, options)
        except Exception as error:
            results.append(_bug(f"the check {check.__name__}", model, error))
    return results


def judge_model(model: Model, options: Options) -> Diagnosis:
    results = run_checks(model, options)
    # Waive before folding, so that a waived host is not merged with the others, and again after the reviews.
    findings = fold(waive((finding for finding in results if isinstance(finding, Finding)), model, options))
    for subject, review in all_reviews():
        try:
            findings = review(findings, model, options)
        except Exception as error:
            results.append(_bug(subject, model, error))
    findings = [_within_reach(_harmless(finding), model) for finding in waive(findings, model, options)]
    findings.sort(
        key=lambda finding: (-finding.severity.rank, finding.kind is not QUORUM_LOST, finding.hosts, finding.id)
    )
    gaps = dict.fromkeys(gap for gap in results if isinstance(gap, Gap))
    return Diagnosis(model, tuple(findings), tuple(gaps))


def _bug(what: str, model: Model, error: Exception) -> Gap:
    why = f"a bug in raftmend.etcd stopped it ({type(error).__name__}: {error})"
    return Gap(what, tuple(model.hosts), why, fails=True)


def _harmless(finding: Finding) -> Finding:
    """No fix is offered that the start rule, or the rule for peer URLs, would refuse whatever else it changes."""
    remedies = finding.fix.remedies
    edits_settings = any(isinstance(remedy, EditSettings | EditFile) for remedy in remedies)
    for remedy in remedies:
        if isinstance(remedy, SetPeerUrls) and (why := why_peer_url_stays(remedy.member)):
            return replace(finding, fix=advice(why))
        if edits_settings or not isinstance(remedy, Start | Restart):
            continue
        if why := why_not_start(remedy.service, remedy.service):
            return replace(finding, fix=advice(why))
    # The remedies stay, since they may span hosts, and the plan refuses them on that host alone.
    warnings = dict.fromkeys(filter(None, map(_why_file_stays, remedies)))
    return replace(finding, fix=replace(finding.fix, text=" ".join([finding.fix.text, *warnings])))


def _why_file_stays(remedy: Remedy) -> str | None:
    """A member that is crash-looping starts by itself as soon as its files let it."""
    match remedy:
        case Reissue(file) | SetTrust(file) if file.service and file.service.state is State.CRASHED:
            why = why_not_start(file.service, file.service)
            return why and f"Leave the files on {file.host.name} as they are for now, since {why}"
    return None


def _within_reach(finding: Finding, model: Model) -> Finding:
    """Where the product rewrites its own files, a repair is advice."""
    installers = (INSTALLERS[member.installer] for member in model.members if member.host.name in finding.hosts)
    keeper = next((installer for installer in installers if not installer.repairs), None)
    if not keeper or not finding.fix.remedies:
        return finding
    return replace(finding, fix=advice(f"{finding.fix.text} {keeper.advice(finding.id)}"))
