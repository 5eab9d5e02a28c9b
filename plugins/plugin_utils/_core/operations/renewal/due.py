"""Which leaves a renewal takes on, and why it leaves the others."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import timedelta

from ...common.errors import RaftmendError
from ...diagnosis.checks.cert.leaf_files import LeafFile, leaf_files
from ...formats.x509.certificate import Certificate, format_time
from ...formats.x509.template import Template, parse_san
from ...inventory.options import Options
from ...model.cluster import Model
from ...plan.certificates.given_ca import is_given_key
from ...plan.certificates.leaves import why_key_must_go
from ...plan.certificates.signing import private_key_id
from ...plan.types import Refusal

RENEWAL = "renewal"
# A hundred years, as kubespray gives.
_MOST_DAYS = 36600


@dataclass(frozen=True)
class Due:
    file: LeafFile
    issuer: Certificate
    template: Template


@dataclass
class Survey:
    due: list[Due] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check_options(model: Model, options: Options) -> None:
    for name in options.renew_sans:
        parse_san(name)
    spans = {"renew_days": options.renew_days or None, "cert_days": options.cert_days, "ca_days": options.ca_days}
    for variable, days in spans.items():
        if days is not None and not 0 < days <= _MOST_DAYS:
            raise RaftmendError(f"raftmend_{variable} must be between 1 and {_MOST_DAYS}, not {days}.")
    if not model.clusters:
        raise RaftmendError("No etcd member was found. raftmend.etcd.diagnose says where it looked.")
    authorities = {certificate for file in leaf_files(model.clusters) for certificate in file.path[1:]}
    known = {authority.key_id for authority in authorities}
    if options.ca_key and private_key_id(options.ca_key) not in known and not is_given_key(options):
        names = ", ".join(sorted({authority.subject for authority in authorities})) or "none"
        raise RaftmendError(f"raftmend_ca_key is not the key of a CA of the cluster ({names}). Nothing was changed.")


def survey(model: Model, options: Options) -> Survey:
    if options.cert_days and options.cert_days <= options.renew_days and not options.renew_all:
        raise RaftmendError("raftmend_cert_days must exceed raftmend_renew_days, or every run would renew again.")
    found = Survey()
    for file in leaf_files(model.clusters):
        _consider(model, file, options, found)
    found.notes += [f"{name} could not be read, so nothing is renewed there." for name in unread_hosts(model)]
    return found


def unread_hosts(model: Model) -> list[str]:
    """Each machine once. One that was read under another of its names is not among them."""
    return [name for name in model.inventory if name not in model.hosts]


def _consider(model: Model, file: LeafFile, options: Options, found: Survey) -> None:
    now, leaf, issuer, limit = file.host.now, file.leaf, file.issuer, file.limit
    names_a_host = any(use.role in ("server", "peer") for use in file.uses)
    template = file.successor(options, options.renew_sans if names_a_host else ())
    asked = options.renew_all or set(template.sans) != set(leaf.sans)
    horizon = now + timedelta(days=options.renew_days)
    if limit and now < limit < horizon:
        found.notes.append(_runs_out(file, "expires"))
    if not asked and leaf.not_after > horizon:
        return
    if issuer is None or limit is None:
        why = f"{file} is not this host's own certificate under the cluster's CA, or its key does not fit."
        _leave(file, f"{why} It is never signed again; raftmend.etcd.diagnose says what to do.", found)
    elif limit <= now:
        _leave(file, _runs_out(file, "expired"), found)
    elif not options.renew_keys and (revoked := why_key_must_go(model, file.identity)):
        _leave(file, revoked, found)
    elif asked or not file.ends_with_its_ca:
        found.due.append(Due(file, issuer, template))


def _leave(file: LeafFile, why: str, found: Survey) -> None:
    if file.is_used:
        found.refusals.append(Refusal(RENEWAL, file.host.name, why))
    else:
        found.notes.append(why)


def _runs_out(file: LeafFile, verb: str) -> str:
    authority = min(file.path[1:], key=lambda certificate: certificate.not_after)
    way_out = (
        "Extend it with raftmend.etcd.repair -e raftmend_allow=cert.ca_expiry, or run raftmend.etcd.rotate_ca."
        if authority.self_signed
        else "Have its issuer renew it."
    )
    return (
        f"The CA {authority.subject} {verb} at {format_time(authority.not_after)}, and no leaf outlives it. {way_out}"
    )
