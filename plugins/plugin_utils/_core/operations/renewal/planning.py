"""From what is due to a plan."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from ...common.errors import RaftmendError
from ...common.wording import counted, listed
from ...diagnosis.checks.cert.leaf_files import LeafFile, leaf_files
from ...diagnosis.remedies import Reissue, Remedy
from ...inventory.options import Options
from ...model.cluster import Model
from ...plan.certificates.signing import private_key_id
from ...plan.history import unfinished_restarts
from ...plan.planner import make_plan
from ...plan.types import OUTSIDE_LIMIT, Plan, Refusal, Request
from . import outside
from .due import RENEWAL, check_options, survey, unread_hosts
from .readers import stale_plugins

COMMAND = "renew_certs"


def plan_renewal(model: Model, options: Options, csr_files: outside.CsrFiles) -> Plan:
    check_options(model, options)
    found = survey(model, options)
    answers = {str(file): (file, outside.answer_for(file, csr_files)) for file in leaf_files(model.clusters)}
    work: list[tuple[LeafFile, Remedy]] = []
    for file, chain in answers.values():
        if chain:
            outside.check_gain(file, chain[0], options.renew_days)
            work.append((file, outside.installation(file, chain)))
    signers = {authority.certificate.key_id for authority in model.authorities}
    signers |= {private_key_id(options.ca_key)} if options.ca_key else set()
    to_request = []
    for due in (due for due in found.due if not answers[str(due.file)][1]):
        if due.issuer.key_id in signers:
            remedy = Reissue(due.file.identity, due.issuer, new_key=options.renew_keys, template=due.template)
            work.append((due.file, remedy))
        elif due.file.host.changeable:
            to_request.append(outside.with_pending_names(due, csr_files))
        else:
            host = due.file.host.name
            found.refusals.append(Refusal(RENEWAL, host, f"{due.file} is due, and {host} {OUTSIDE_LIMIT}"))
    if to_request and (unread := [name for name in unread_hosts(model) if name in model.etcd_hosts]):
        found.notes.append(f"The CA's key may be on {listed(unread)}. Once that is back, no outside CA is needed.")
    if to_request and options.renew_keys:
        raise RaftmendError(
            f"raftmend_renew_keys needs the key of {to_request[0].issuer.subject}, which no host that was read has. "
            "Give it as raftmend_ca_key, or ask the outside CA to sign the present keys."
        )
    plan = make_plan(model, [*_requests(work), *unfinished_restarts(model, commands=[COMMAND])], options)
    notes = (*found.notes, *plan.notes, *stale_plugins(model))
    steps = (*outside.request_steps(to_request), *plan.steps)
    return replace(plan, steps=steps, refusals=(*found.refusals, *plan.refusals), notes=notes)


def _requests(work: list[tuple[LeafFile, Remedy]]) -> Iterator[Request]:
    """An old kube-apiserver must restart for its certificate. If it may not, the host's others are still renewed."""
    for host in dict.fromkeys(file.host for file, _unused in work):
        own = [(file, remedy) for file, remedy in work if file.host is host]
        names = listed(posixpath.basename(file.identity.cert.path) for file, _unused in own)
        for apart in (False, True):
            remedies = tuple(remedy for file, remedy in own if (file.identity.role == "apiserver") is apart)
            yield Request(RENEWAL, f"{counted(len(own), 'certificate')}, {names}.", remedies)
