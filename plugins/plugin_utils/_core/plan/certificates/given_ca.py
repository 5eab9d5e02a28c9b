"""The user's own CA, from raftmend_ca_cert and raftmend_ca_key, checked before anything is signed with it.

raftmend_ca_key is always the key of the CA that is to sign on the controller. Alone it belongs to a CA of the cluster,
and beside raftmend_ca_cert to that CA, which is the cluster's once an operation has installed it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise

from ...common.errors import RaftmendError
from ...common.wording import counted, listed
from ...formats.x509.certificate import Certificate, armor, format_time
from ...formats.x509.constraints import forbidden_names
from ...formats.x509.issue import Template, sign_with, to_be_signed
from ...formats.x509.pem import read_chain
from ...formats.x509.strictness import parse_flaws
from ...formats.x509.verify import OF_DATES, Usage, verify
from ...inventory.options import Options
from ...model.cluster import Model
from .signing import private_key_id

_USAGES: tuple[Usage, ...] = ("serverAuth", "clientAuth")
_LEAST_RSA_BITS = 2048


@dataclass(frozen=True)
class GivenCa:
    # The CA that signs, then its issuers up to the root.
    chain: tuple[Certificate, ...]

    @property
    def certificate(self) -> Certificate:
        """It alone belongs in a CA file. With its root there, etcd would let in whatever else that root signed."""
        return self.chain[0]

    @property
    def intermediates(self) -> tuple[Certificate, ...]:
        """What follows a leaf in its file, for clients that trust only the root."""
        return self.chain[:-1]

    def why_not_sign(self, template: Template) -> Iterator[str]:
        for authority in self.chain:
            if names := forbidden_names(authority, template.sans):
                yield f"The name constraints of {authority.subject} forbid {listed(names)}."


def read_given_ca(model: Model, options: Options) -> GivenCa | None:
    """None where the user gives none. Raises RaftmendError for one that this cluster cannot use."""
    if options.ca_cert is None:
        return None
    chain = _read_chain(options.ca_cert)
    key = _matching_key(chain, options.ca_key)
    flaws = [*_chain_flaws(chain)] or [*_date_flaws(chain, model, options)] or [*_signing_flaws(chain, key, model)]
    if flaws:
        raise RaftmendError(f"raftmend_ca_cert cannot be used: {'; '.join(dict.fromkeys(flaws))}.")
    return GivenCa(chain)


def given_certificate(options: Options) -> Certificate | None:
    """Unchecked, to tell whether a cluster has it already."""
    return next(iter(read_chain(options.ca_cert or "").certificates), None)


def is_given_key(options: Options) -> bool:
    """Whether raftmend_ca_key belongs to raftmend_ca_cert, which need not be the cluster's CA yet."""
    certificate = given_certificate(options)
    return bool(certificate and options.ca_key and certificate.key_id == private_key_id(options.ca_key))


def _read_chain(text: str) -> tuple[Certificate, ...]:
    if "PRIVATE KEY-----" in text:
        raise RaftmendError("raftmend_ca_cert holds a private key. Give the key as raftmend_ca_key, which is secret.")
    bundle = read_chain(text)
    if bundle.flaw or bundle.error:
        raise RaftmendError(
            f"raftmend_ca_cert must be the text of PEM certificates, but {bundle.flaw or bundle.error}. "
            "To read a file, set it to \"{{ lookup('ansible.builtin.file', 'ca.pem') }}\"."
        )
    return tuple(dict.fromkeys(bundle.certificates))


def _matching_key(chain: tuple[Certificate, ...], key: str | None) -> str:
    if not key:
        raise RaftmendError(f"raftmend_ca_cert needs raftmend_ca_key, the private key of {chain[0].subject}.")
    key_id = private_key_id(key)
    if key_id != chain[0].key_id:
        owners = [each.subject for each in chain if each.key_id == key_id]
        hint = f" It is the key of {owners[0]}. The CA that is to sign must come first." if owners else ""
        raise RaftmendError(
            f"raftmend_ca_key is not the key of {chain[0].subject}, the first certificate in raftmend_ca_cert.{hint}"
        )
    return key


def _chain_flaws(chain: tuple[Certificate, ...]) -> Iterator[str]:
    for below, above in pairwise(chain):
        if below.self_signed or not below.signed_by(above):
            yield f"{above.subject} follows {below.subject}, and is not its issuer"
    if not chain[-1].self_signed:
        yield f"the chain ends with {chain[-1].subject}, which is not a root. Append its issuer, {chain[-1].issuer}"
    for each in chain:
        family, _space, bits = each.key_type.partition(" ")
        if family == "RSA" and int(bits) < _LEAST_RSA_BITS:
            yield f"{each.subject} has an RSA key of {bits} bits, and needs at least {_LEAST_RSA_BITS}"
        yield from (f"{each.subject} {flaw}, which Go refuses to parse" for flaw in parse_flaws(each))


def _date_flaws(chain: tuple[Certificate, ...], model: Model, options: Options) -> Iterator[str]:
    slowest = min(model.hosts.values(), key=lambda host: host.now)
    now = max(host.now for host in model.hosts.values())
    days = max(options.warning_days, options.critical_days)
    for each in chain:
        start, end = format_time(each.not_before), format_time(each.not_after)
        if slowest.now < each.not_before:
            yield f"{each.subject} is not valid before {start}, and on {slowest.name} it is {format_time(slowest.now)}"
        if each.not_after <= now:
            yield f"{each.subject} expired at {end}"
        elif each.not_after <= now + timedelta(days=days):
            yield f"{each.subject} expires at {end}, which is within {counted(days, 'day')} (raftmend_warning_days)"


def _signing_flaws(chain: tuple[Certificate, ...], key: str, model: Model) -> Iterator[str]:
    """Sign a trial leaf that goes nowhere. Verify it as the newest Go would, and as each of the programs here."""
    authority, now = chain[0], max(host.now for host in model.hosts.values())
    template = Template.new("a new leaf", None, (), _USAGES, timedelta(days=1))
    trial = sign_with(to_be_signed(template, armor("PUBLIC KEY", authority.key_info), authority, now), key)
    for go in dict.fromkeys([None, *(service.go for cluster in model.clusters for service in cluster.services)]):
        for usage in _USAGES:
            defects = verify((trial, *chain), chain[-1:], usage, now, go).defects
            yield from (each.text for each in defects if each.reason not in OF_DATES and each.certificate != trial)
