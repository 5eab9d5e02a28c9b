"""From the evidence of a preflight to findings."""

from __future__ import annotations

from ...discovery.read_candidates import read_site
from ...evidence.document import Evidence
from ...inventory.options import Options
from ...model.cluster import Gap
from ..findings import Diagnosis, Finding
from ..folding import fold
from ..policy.waivers import waive
from . import addresses, clocks, disks, hosts, names, networks, paths, ports, proxies, values

_CHECKS = (
    *(hosts.unreachable, hosts.etcd_present, values.invalid_values, values.unevaluated),
    *(addresses.duplicates, addresses.absent, networks.overlaps, names.member_names, names.hostnames),
    *(ports.taken, paths.failed, paths.untried, clocks.skewed, proxies.capturing, disks.unfit),
)


def judge_preflight(evidence: Evidence, options: Options) -> Diagnosis:
    site = read_site(evidence)
    results = [result for check in _CHECKS for result in check(site, options)]
    # Waive before folding, so that a waived host is not merged with the others.
    findings = fold(waive((each for each in results if isinstance(each, Finding)), site.model, options))
    findings.sort(key=lambda finding: (-finding.severity.rank, finding.hosts, finding.id))
    hosts_by_gap: dict[tuple[str, str, bool], tuple[str, ...]] = {}
    for gap in (each for each in results if isinstance(each, Gap)):
        key = (gap.what, gap.why, gap.fails)
        hosts_by_gap[key] = hosts_by_gap.get(key, ()) + gap.hosts
    gaps = (Gap(what, where, why, fails) for (what, why, fails), where in hosts_by_gap.items())
    return Diagnosis(site.model, tuple(findings), tuple(gaps))
