"""CAs and intermediates against each host's own clock."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ....common.finding_kinds import Kind, Severity
from ....common.wording import counted, listed
from ....formats.x509.certificate import Certificate
from ....inventory.options import Options
from ....model.cluster import Cluster, Model
from ....model.pki import Trust
from ... import capabilities
from ...findings import Finding, Fix, advice, on_request
from ...registry import check
from ...remedies import ExtendCa, Reissue, Remedy, SetTrust
from .certificates import is_needed
from .dates import ERRORS, bites, is_near, severity_of, signs, span, when
from .leaf_files import LeafFile, authority_lifetime, leaf_files

CA_EXPIRY = Kind(
    "cert.ca_expiry",
    symptom="Every new connection fails, or soon will, although the leaves may be in date.",
    cause="A CA or an intermediate has expired, expires within `raftmend_warning_days`, or is not yet valid.",
    fix="On request, a root is extended with its own key, so that every leaf stays valid; leaves that ran out with it "
    "are reissued, and whatever reads it restarts. `raftmend.etcd.rotate_ca` replaces one that is still valid.",
    errors=ERRORS,
)


@check
def authority_dates(model: Model, options: Options) -> Iterator[Finding]:
    for cluster in model.clusters:
        dependants: dict[Certificate, list[LeafFile]] = {}
        for file in leaf_files([cluster]):
            for authority in file.path[1:]:
                dependants.setdefault(authority, []).append(file)
        for authority, files in dependants.items():
            if near := [file for file in files if is_near(authority, file.host.now, options)]:
                yield _runs_out(model, cluster, authority, near, options)
            elif behind := list(_left_behind(cluster, authority, options)):
                yield _outdated(cluster, authority, behind, options)


def _runs_out(model: Model, cluster: Cluster, old: Certificate, files: list[LeafFile], options: Options) -> Finding:
    holders = [trust for trust in cluster.trusts if any(root.key_id == old.key_id for root in trust.roots)]
    now, broken = files[0].host.now, [file for file in files if bites(old, file.host.now)]
    hosts = [trust.host for trust in holders] or [file.host for file in files]
    return Finding(
        CA_EXPIRY,
        severity_of(old, now, options) if any(file.is_used for file in files) else Severity.INFO,
        tuple(dict.fromkeys(host.name for host in hosts)),
        f"The CA {old.subject} {when(old, now)}, and {counted(len(files), 'certificate')} depend on it.",
        _extension(model, old, holders, files, options),
        (
            ("file", listed([trust.file.path for trust in holders] or [file.identity.cert.path for file in files])),
            ("valid", span(old)),
        ),
        breaks=capabilities.all_of(
            *(map(capabilities.trusts, holders) if broken else ()),
            *(effect for file in broken for effect in file.effects),
            signs(old) if broken else None,
        ),
        needs=capabilities.all_of(
            capabilities.keeps_time(files[0].host) if len({file.host for file in files}) == 1 else None
        ),
    )


def _extension(model: Model, old: Certificate, holders: list[Trust], files: list[LeafFile], options: Options) -> Fix:
    if not old.self_signed or not holders:
        return advice(f"Have {old.issuer} renew it for the same key, and put that in its place.")
    if not model.can_sign(old):
        return advice(
            "Extend it with its own key, which no host that was read holds: give that as raftmend_ca_key. "
            "While the CA is valid, the playbook raftmend.etcd.rotate_ca can replace it instead."
        )
    until = min(file.host.now for file in files) + authority_lifetime(old, options)
    # A placeholder for the CA that this plan will sign. A leaf needs only its name and its key.
    extended = replace(old, not_after=until)
    remedies: list[Remedy] = [
        ExtendCa(trust, root, until) for trust in holders for root in trust.roots if root.key_id == old.key_id
    ]
    for file in files:
        if file.issuer and is_near(file.leaf, file.host.now, options):
            issuer = extended if file.issuer == old else file.issuer
            if issuer.not_after > file.host.now and model.can_sign(issuer):
                remedies.append(Reissue(file.identity, issuer, template=file.successor(options)))
    return on_request(
        "Extend it with its own key, reissue the leaves that run out with it, and restart what reads it. "
        "Clients elsewhere need the new CA file; raftmend_workers=true takes in the workers.",
        *remedies,
    )


def _left_behind(cluster: Cluster, current: Certificate, options: Options) -> Iterator[tuple[Trust, Certificate]]:
    """The CA files that an extension has not reached."""
    for trust in cluster.trusts:
        same = [
            root for root in trust.roots if (root.key_id, root.raw_subject) == (current.key_id, current.raw_subject)
        ]
        if same and all(is_near(certificate, trust.host.now, options) for certificate in same):
            yield trust, same[0]


def _outdated(
    cluster: Cluster, current: Certificate, behind: list[tuple[Trust, Certificate]], options: Options
) -> Finding:
    trust, old = max(behind, key=lambda pair: is_needed(pair[0], cluster))
    remedies = (
        SetTrust(trust, tuple(current if root == stale else root for root in trust.roots)) for trust, stale in behind
    )
    return Finding(
        CA_EXPIRY,
        severity_of(old, trust.host.now, options) if is_needed(trust, cluster) else Severity.INFO,
        tuple(dict.fromkeys(trust.host.name for trust, _unused in behind)),
        f"This copy of the CA {old.subject} {when(old, trust.host.now)}; other hosts have it with a later end.",
        on_request("Put the extended CA in its place, and restart what reads it.", *remedies),
        (
            ("file", listed(trust.file.path for trust, _unused in behind)),
            ("valid", span(old)),
            ("extended", span(current)),
        ),
        breaks=capabilities.all_of(
            *(capabilities.trusts(trust) for trust, stale in behind if bites(stale, trust.host.now))
        ),
    )
