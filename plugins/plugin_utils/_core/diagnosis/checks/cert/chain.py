"""Each certificate against the CA files of those who verify it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator

from ....common.finding_kinds import Kind, Severity
from ....common.wording import listed
from ....formats.x509.certificate import Certificate
from ....formats.x509.issue import replace_certificates
from ....formats.x509.verify import OF_DATES, OF_STRANGERS, Defect, Reason, verify
from ....inventory.options import Options
from ....model.cluster import Cluster, Model
from ....model.host import Host
from ....model.pki import Identity, Trust
from ... import capabilities
from ...findings import Finding, Fix, advice, automatic, on_request
from ...registry import check
from ...remedies import EditFile, SetTrust
from ...shared_faults import once_for_all
from .certificates import (
    by_file,
    copied,
    genuine,
    in_use,
    is_needed,
    located,
    named,
    own_verdict,
    reissue,
    replace_foreign,
    settings_of,
    verdicts,
)
from .trust import premises, unless_shared

_UNKNOWN = ("certificate signed by unknown authority", "remote error: tls: unknown certificate authority")
UNTRUSTED = Kind(
    "cert.untrusted",
    symptom="One member or client is refused by all the others.",
    cause="Its certificate comes from another CA, perhaps one of the same name, or lacks its intermediate.",
    fix="A known intermediate is appended. Otherwise, on request, it gets a new certificate from the cluster's CA.",
    errors=_UNKNOWN,
)
WRONG_CA = Kind(
    "cert.wrong_ca",
    symptom="One member or client refuses all the others.",
    cause="Its CA file lacks the CA that the rest of the cluster uses.",
    fix="On request, that CA is added to the file, and its readers restart. No CA is removed.",
    errors=_UNKNOWN,
)
USAGE = Kind(
    "cert.usage",
    symptom="Connections work in one direction only, or etcdctl works while the HTTP API answers 503.",
    cause="A certificate, or a CA above it, lacks the extended key usage serverAuth or clientAuth.",
    fix="A leaf is reissued with the usage added. A CA has to be replaced.",
    errors=("certificate specifies an incompatible key usage",),
)
REFUSED = Kind(
    "cert.refused",
    symptom="Connections fail, often after an upgrade, although openssl accepts the certificate.",
    cause="Go refuses the chain: a SHA-1 signature, an issuer that is no CA, or a broken constraint.",
    fix="A weakly signed leaf is reissued. A CA has to be replaced.",
    errors=("insecure algorithm", "parent certificate cannot sign this kind of certificate"),
)
_GATEWAY = "Only the HTTP API suffers. To have it, set client-cert-file to a certificate from the clients' CA."
_ROTATE = advice("Replace the CA with the playbook raftmend.etcd.rotate_ca.")


@check
def authorities(model: Model, _options: Options) -> Iterator[Finding]:
    for cluster in model.clusters:
        support = _support(cluster)
        untrusted = []
        wrong_files: dict[tuple[Host, str], list[tuple[Trust, Identity]]] = {}
        for uses in by_file(cluster.identities):
            refusals = [
                (identity, trust, defect)
                for identity in uses
                for trust, verdict in verdicts(identity, cluster)
                for defect in verdict.defects
                if defect.reason in OF_STRANGERS
            ]
            own = [refusal for refusal in refusals if not _file_is_at_fault(refusal[0], refusal[1], cluster, support)]
            if own:
                untrusted.append((uses[0].role, _untrusted(model, cluster, uses, own)))
            for identity, trust, _unused in () if own else refusals:
                wrong_files.setdefault((trust.host, trust.file.place), []).append((trust, identity))
        yield from once_for_all(cluster, untrusted)
        yield from (_wrong_ca(cluster, refused) for refused in wrong_files.values())


def _support(cluster: Cluster) -> Counter[str]:
    """For each CA key, how many files stand behind it: CA files that hold it, and leaves that lead to it."""
    held = {(trust.host, trust.file.place, root.key_id) for trust in cluster.trusts for root in trust.roots}
    leaves = (uses[0] for uses in by_file(cluster.identities) if uses[0].leaf)
    return Counter([key for _host, _path, key in held] + [_root(leaf, cluster).key_id for leaf in leaves])


def _root(identity: Identity, cluster: Cluster) -> Certificate:
    return own_verdict(identity, cluster).path[-1]


def _file_is_at_fault(identity: Identity, trust: Trust, cluster: Cluster, support: Counter[str]) -> bool:
    """If a leaf and a CA file disagree, the one that fewer files in the cluster agree with is wrong."""
    root = _root(identity, cluster)
    return root in cluster.roots and support[root.key_id] > max(support[each.key_id] for each in trust.roots)


def _untrusted(
    model: Model, cluster: Cluster, uses: list[Identity], refusals: list[tuple[Identity, Trust, Defect]]
) -> Finding:
    identity, trust, defect = refusals[0]
    completion = _append_intermediate(model, cluster, identity, trust)
    fix = completion or replace_foreign(model, cluster, identity, issuers=trust.roots)
    severity = _severity(uses, cluster)
    if (
        not completion
        and all(identity.role == "gateway" for identity, _trust, _defect in refusals)
        and _has_own_ca(uses, cluster)
    ):
        severity, fix = Severity.INFO, advice(_GATEWAY)
    own_trusts = identity.service.trusts.values() if identity.service else ()
    return Finding(
        UNTRUSTED,
        severity,
        (identity.host.name,),
        f"{named(uses[0])} is not trusted: {defect.text}.",
        fix,
        (
            ("file", located(identity.cert, uses[0].cert_origin)),
            ("refused", "by " + listed(f"{each.host.name}:{each.file.path}" for _identity, each, _defect in refusals)),
        ),
        breaks=capabilities.all_of(
            *map(capabilities.presents, uses), None if completion else genuine(identity.host, identity.cert)
        )
        if severity is not Severity.INFO
        else capabilities.all_of(),
        # A host that was set up with a CA of its own has one fault, not two.
        needs=capabilities.all_of(
            *(capabilities.trusts(own) for own in own_trusts if _root(identity, cluster) in own.roots),
            *(copied(use.host, use.cert) for use in uses),
            *settings_of(identity),
        ),
    )


def _has_own_ca(uses: list[Identity], cluster: Cluster) -> bool:
    """Servers may by design be under another CA than clients are. Then only the gateway, a client, is refused."""
    if any(verdict.ok for use in uses if use.role == "server" for _unused, verdict in verdicts(use, cluster)):
        return True
    gateways = [identity for identity in cluster.identities if identity.role == "gateway"]
    return not any(verdict.ok for identity in gateways for _unused, verdict in verdicts(identity, cluster))


def _append_intermediate(model: Model, cluster: Cluster, identity: Identity, trust: Trust) -> Fix | None:
    known = {each for service in model.services for other in service.identities.values() for each in other.chain[1:]}
    known.update(authority.certificate for authority in model.authorities)
    known.update(cluster.roots)
    verdict = verify(
        [*identity.chain, *sorted(known, key=lambda certificate: certificate.fingerprint)],
        trust.roots,
        identity.usage,
        identity.host.now,
    )
    if verdict.path[-1] not in trust.roots:
        return None
    text = f"Append the intermediate {verdict.path[1].subject} to it."
    chain = verdict.path[:-1]
    return automatic(
        text, EditFile(identity.host, identity.cert.path, lambda old: replace_certificates(old, chain), text)
    )


def _wrong_ca(cluster: Cluster, refused: list[tuple[Trust, Identity]]) -> Finding:
    trust = refused[0][0]
    lacking = tuple(dict.fromkeys(_root(identity, cluster) for _unused, identity in refused))
    matters = any(is_needed(trust, cluster) and in_use(identity, cluster) for trust, identity in refused)
    fix = on_request("Add that CA to the file, and restart what reads it.", SetTrust(trust, trust.roots + lacking))
    return Finding(
        WRONG_CA,
        Severity.CRITICAL if matters else Severity.INFO,
        (trust.host.name,),
        f"The CA file {trust.file.path} lacks {listed(root.subject for root in lacking)}, which the cluster uses.",
        unless_shared(trust, cluster, fix),
        (
            ("file", located(trust.file, trust.origin)),
            ("holds", listed(map(_by_key, trust.roots))),
            ("lacks", listed(map(_by_key, lacking))),
        ),
        breaks=capabilities.all_of(*(capabilities.trusts(trust) for trust, _unused in refused)),
        needs=premises([trust for trust, _unused in refused]),
    )


def _by_key(certificate: Certificate) -> str:
    return f"{certificate.subject} (key {certificate.key_id[:12]})"


def _severity(uses: list[Identity], cluster: Cluster) -> Severity:
    if any(in_use(identity, cluster) for identity in uses):
        return Severity.CRITICAL
    # Only the HTTP API suffers, which gRPC clients such as kube-apiserver do not use.
    return Severity.WARNING if any(identity.role == "gateway" for identity in uses) else Severity.INFO


@check
def constraints(model: Model, _options: Options) -> Iterator[Finding]:
    for cluster in model.clusters:
        found = []
        for uses in by_file(identity for identity in cluster.identities if identity.leaf):
            affected: dict[tuple[Reason, Certificate], dict[Identity, Defect]] = {}
            for identity in uses:
                judged = [verdict for _unused, verdict in verdicts(identity, cluster)]
                judged += [own_verdict(identity, cluster)] if identity.role in ("server", "gateway") else []
                for defect in (defect for verdict in judged for defect in verdict.defects):
                    if defect.reason not in (*OF_STRANGERS, *OF_DATES):
                        affected.setdefault((defect.reason, defect.certificate), {})[identity] = defect
            found += [((uses[0].role, key[0]), _refused(model, cluster, defects)) for key, defects in affected.items()]
        yield from once_for_all(cluster, found)


def _refused(model: Model, cluster: Cluster, defects: dict[Identity, Defect]) -> Finding:
    identity, defect = next(iter(defects.items()))
    is_leaf, is_usage = defect.certificate == identity.leaf, defect.reason is Reason.WRONG_USAGE
    if not is_leaf:
        summary, fix = f"Go refuses a CA of the cluster: {defect.text}.", _ROTATE
    elif is_usage:
        usages = tuple(dict.fromkeys(identity.usage for identity in defects))
        summary = f"{named(identity)} lacks the extended key usage {listed(usages)}."
        fix = reissue(model, cluster, identity, f"Reissue it with {listed(usages)} added.", add_usages=usages)
    else:
        summary = f"Go refuses {named(identity)}: {defect.text}."
        fix = _strengthen(model, cluster, identity, defect)
    return Finding(
        USAGE if is_usage else REFUSED,
        _severity(list(defects), cluster),
        (identity.host.name,),
        summary,
        fix,
        (("file", located(identity.cert, identity.cert_origin)),),
        breaks=capabilities.all_of(*map(capabilities.presents, defects), _cannot_load(identity, cluster)),
        needs=capabilities.all_of(
            *([genuine(identity.host, identity.cert), *settings_of(identity)] if is_leaf else [])
        ),
    )


def _cannot_load(identity: Identity, cluster: Cluster) -> Hashable | None:
    """A Go that does not know the type of a key cannot even start with it."""
    unknown = identity.chain[0].key_type == "Ed25519" and any(
        defect.reason is Reason.WEAK_SIGNATURE for defect in own_verdict(identity, cluster).defects
    )
    return capabilities.starts(identity.service) if unknown and identity.service else None


def _strengthen(model: Model, cluster: Cluster, identity: Identity, defect: Defect) -> Fix:
    family, _unused, size = identity.chain[0].key_type.partition(" ")
    if defect.reason is not Reason.WEAK_SIGNATURE or family == "Ed25519":
        return advice("Issue one that Go accepts.")
    new_key = family == "unsupported" or (family == "RSA" and int(size) < 1024)
    return reissue(model, cluster, identity, "Reissue it.", new_key=new_key)
