"""Chain verification with the verdicts of Go's crypto/x509. Go stops at the first defect; this names them all."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from typing import Literal

from ...common.versions import Version
from . import constraints, fields
from .certificate import Certificate, format_time

Usage = Literal["serverAuth", "clientAuth"]
_Path = tuple[Certificate, ...]

_CURRENT_GO = Version(1, 999)
_ED25519_KNOWN = Version(1, 13)
_SHA1_REFUSED = Version(1, 18)
_SHORT_RSA_REFUSED = Version(1, 24)
# Cross-signed CAs make the number of paths explode. Go gives up after as many signature checks.
_MOST_PATHS = 100
# Besides those that we read: CRL distribution points, authority information access, and the four about policies.
_HANDLED_EXTENSIONS = {
    *(fields.SUBJECT_KEY_ID, fields.AUTHORITY_KEY_ID, fields.KEY_USAGE, fields.EXTENDED_KEY_USAGE),
    *(fields.ALT_NAMES, fields.BASIC_CONSTRAINTS, fields.NAME_CONSTRAINTS),
    *("2.5.29.31", "1.3.6.1.5.5.7.1.1", "2.5.29.32", "2.5.29.33", "2.5.29.36", "2.5.29.54"),
}


class Reason(Enum):
    EXPIRED = "expired"
    NOT_YET_VALID = "not_yet_valid"
    UNKNOWN_AUTHORITY = "unknown_authority"
    SAME_NAME_OTHER_KEY = "same_name_other_key"
    WRONG_USAGE = "wrong_usage"
    NOT_A_CA = "not_a_ca"
    WEAK_SIGNATURE = "weak_signature"
    CONSTRAINT = "constraint"


OF_DATES = (Reason.EXPIRED, Reason.NOT_YET_VALID)
OF_STRANGERS = (Reason.UNKNOWN_AUTHORITY, Reason.SAME_NAME_OTHER_KEY)


@dataclass(frozen=True)
class Defect:
    reason: Reason
    certificate: Certificate
    # A clause that starts with the certificate's subject, such as "CN=node1 expired at 2020-01-01T00:00:00Z".
    text: str


@dataclass(frozen=True)
class Verdict:
    # From the leaf to a trusted CA, or as far as the chain goes where it reaches none.
    path: _Path
    defects: tuple[Defect, ...]

    @property
    def ok(self) -> bool:
        return not self.defects

    @property
    def valid_until(self) -> datetime:
        return min(certificate.not_after for certificate in self.path)


def verify(
    chain: Sequence[Certificate], roots: Sequence[Certificate], usage: Usage, at: datetime, go: Version | None = None
) -> Verdict:
    """Judge a leaf, followed by its intermediates. `go` built the program that verifies; None is current."""
    if not chain:
        raise ValueError("a chain needs a leaf")
    paths = _paths(chain, roots)
    verdicts = []
    for path in [path for path in paths if path[-1] in roots] or [_nearest_miss(paths)]:
        defects = [
            *_trust_defects(path[-1], roots),
            *(defect for certificate in path for defect in _own_defects(certificate, usage, at)),
            *(defect for depth in range(1, len(path)) for defect in _issuer_defects(path[depth], path[:depth])),
            *_algorithm_defects(path, go or _CURRENT_GO),
        ]
        verdicts.append(Verdict(path, tuple(defects)))
    return max(verdicts, key=lambda verdict: (-len(verdict.defects), verdict.valid_until, -len(verdict.path)))


def _paths(chain: Sequence[Certificate], roots: Sequence[Certificate]) -> list[_Path]:
    """Every run of signatures that starts at the leaf, shortest first."""
    issuers = dict.fromkeys([*roots, *chain[1:]])
    paths: list[_Path] = [(chain[0],)]
    for path in paths:
        if path[-1] in roots or len(paths) > _MOST_PATHS:
            continue
        seen = {_identity(certificate) for certificate in path}
        paths += [(*path, each) for each in issuers if path[-1].signed_by(each) and _identity(each) not in seen]
    return paths


def _identity(certificate: Certificate) -> object:
    return certificate.raw_subject, certificate.key_info, certificate.sans


def _nearest_miss(paths: list[_Path]) -> _Path:
    """The longest path, without a root that the sender appended: nobody trusts that, so its state is no defect."""
    path = paths[-1]
    return path[:-1] if len(path) > 1 and path[-1].self_signed else path


def _defect(reason: Reason, certificate: Certificate, predicate: str) -> Defect:
    return Defect(reason, certificate, f"{certificate.subject or 'a certificate with no subject'} {predicate}")


def _trust_defects(top: Certificate, roots: Sequence[Certificate]) -> Iterator[Defect]:
    if top in roots:
        return
    namesakes = [root for root in roots if root.raw_subject == top.raw_issuer]
    if namesakes and top.signature_algorithm is None:
        yield _defect(Reason.WEAK_SIGNATURE, top, "is signed with an algorithm that Go does not implement")
    elif namesakes and not any(top.signed_by(root) for root in namesakes):
        yield _defect(Reason.SAME_NAME_OTHER_KEY, top, f"was signed by another key than the trusted {top.issuer} has")
    elif top.self_signed:
        yield _defect(Reason.UNKNOWN_AUTHORITY, top, "is self-signed, and is not among the trusted CAs")
    elif any(root.subject == top.issuer for root in roots):
        yield _defect(Reason.UNKNOWN_AUTHORITY, top, f"spells {top.issuer} in other string types than that CA does")
    else:
        yield _defect(Reason.UNKNOWN_AUTHORITY, top, f"was issued by {top.issuer}, which is not among the trusted CAs")


def _own_defects(certificate: Certificate, usage: Usage, at: datetime) -> Iterator[Defect]:
    if at > certificate.not_after:
        yield _defect(Reason.EXPIRED, certificate, f"expired at {format_time(certificate.not_after)}")
    elif at < certificate.not_before:
        yield _defect(Reason.NOT_YET_VALID, certificate, f"is not valid before {format_time(certificate.not_before)}")
    if not certificate.allows(usage):
        allowed = ", ".join(sorted(certificate.usages or ()))
        yield _defect(Reason.WRONG_USAGE, certificate, f"lacks the extended key usage {usage}; it has {allowed}")
    for extension in certificate.extensions:
        if extension.critical and not _handled(extension.oid, certificate):
            yield _defect(Reason.CONSTRAINT, certificate, f"has a critical extension that Go refuses: {extension.oid}")


def _handled(oid: str, certificate: Certificate) -> bool:
    if oid == fields.NAME_CONSTRAINTS:
        subtrees = certificate.permitted_names + certificate.excluded_names
        return all(subtree.tag in constraints.ENFORCED for subtree in subtrees)
    return oid in _HANDLED_EXTENSIONS


def _issuer_defects(issuer: Certificate, below: _Path) -> Iterator[Defect]:
    # A version 1 certificate has no extensions, and Go lets it be a root.
    if not issuer.is_ca and not (issuer.version < 3 and issuer.self_signed):
        yield _defect(Reason.NOT_A_CA, issuer, "signs certificates without the basic constraint CA:TRUE")
    elif issuer.key_usage and "keyCertSign" not in issuer.key_usage:
        yield _defect(Reason.NOT_A_CA, issuer, "signs certificates without the key usage keyCertSign")
    if issuer.max_path_length is not None and 0 <= issuer.max_path_length < len(below) - 1:
        yield _defect(Reason.CONSTRAINT, issuer, f"allows at most {issuer.max_path_length} intermediate CAs below it")
    for certificate in below:
        if forbidden := constraints.forbidden_names(issuer, certificate.sans):
            names = ", ".join(forbidden)
            yield _defect(Reason.CONSTRAINT, certificate, f"names {names}, which {issuer.subject} may not sign for")


def _algorithm_defects(path: _Path, go: Version) -> Iterator[Defect]:
    # Nobody checks the signature on a root.
    for certificate in path[:-1]:
        algorithm = certificate.signature_algorithm
        if algorithm and (algorithm.digest == "md5" or (algorithm.digest == "sha1" and go >= _SHA1_REFUSED)):
            yield _defect(Reason.WEAK_SIGNATURE, certificate, f"is signed by {algorithm}, which Go refuses as insecure")
    for certificate in path:
        family, _space, size = certificate.key_type.partition(" ")
        if (
            family == "unsupported"
            or (family == "Ed25519" and go < _ED25519_KNOWN)
            or (family == "RSA" and int(size) < 1024 and go >= _SHORT_RSA_REFUSED)
        ):
            yield _defect(Reason.WEAK_SIGNATURE, certificate, f"has a key that Go cannot use ({certificate.key_type})")
