"""Move a cluster from plain HTTP to mutual TLS."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial

from ...common.errors import RaftmendError
from ...common.steps import WITH_KUBECTL, laid_out, on_host
from ...common.wording import listed
from ...diagnosis.by_hand.etcdctl import etcdctl
from ...discovery.apiserver_files import CA, CERT, KEY
from ...discovery.tls_files import tls_files
from ...formats.etcd_config.apiserver import OVERRIDES, SERVERS
from ...model.cluster import Model
from ...plan.history import past_runs
from ...plan.types import Plan, Step
from ..engine.intent import intent_of
from ..engine.types import Blockers, Files, Operation, Phase, Round, Situation
from ..renewal.due import check_options
from . import blockers, callers
from .move import Move
from .phases import COMMAND, TlsPhase
from .planning import outlook, plan_phase

_CA_FILE = "etcd-ca.pem"
_SURVEYED = (TlsPhase.PREPARE, TlsPhase.LEAVES, TlsPhase.OPEN)
_CUTTING = (TlsPhase.CLOSE, TlsPhase.TIDY)
_CONSENT = "To go on and cut them off, add -e raftmend_cut_off_clients=true."
_CONSENT_IS_SPENT = (
    "In this run, raftmend_cut_off_clients covered only the phase close. To cut these off too, run again with it."
)


@lru_cache(maxsize=1)
def _move(situation: Situation) -> Move:
    return Move(situation.model, situation.options)


def _phase(phase: TlsPhase) -> Phase:
    return Phase(
        phase.id,
        phase.value,
        plan=partial(_plan, phase),
        is_done=partial(_is_done, phase),
        blockers=partial(_blockers, phase),
        transient_blockers=lambda situation: blockers.unhealthy(_move(situation)),
        reads=partial(_reads, phase) if phase in (*_SURVEYED, *_CUTTING) else None,
    )


def _is_done(phase: TlsPhase, situation: Situation) -> bool:
    """A host that was not read may still be plain, so the move does not end without it."""
    move = _move(situation)
    return move.is_done(phase) and not (phase is TlsPhase.TIDY and any(blockers.unseen(move)))


def _reads(phase: TlsPhase, situation: Situation) -> list[Step]:
    if phase in _CUTTING:
        return callers.listing_steps(_move(situation), phase)
    return [] if situation.run.plans else list(blockers.survey_steps(_move(situation)))


def _blockers(phase: TlsPhase, situation: Situation) -> Blockers:
    move, outputs = _move(situation), situation.run.step_outputs.outputs
    found = [*blockers.unhealthy(move)] or [*blockers.against_any_phase(move)]
    if not found and not situation.run.plans:
        found = [*blockers.against_beginning(move, situation.diagnosis, outputs)]
    if not found and phase in _CUTTING and not _may_cut_off(phase, situation):
        way_on = _CONSENT_IS_SPENT if situation.options.cut_off_clients else _CONSENT
        connected = callers.still_connected(move, phase, outputs)
        found = [(host, f"{each.who} {each.advice} {way_on}") for host, each in connected]
    return found


def _may_cut_off(phase: TlsPhase, situation: Situation) -> bool:
    """One consent covers one stop: the clients on the temporary ports are those that the user took care to move."""
    run = situation.run
    # A run that was killed goes on under its id, and only its journals tell how far it came.
    journalled = (name for past in past_runs(situation.model) if past.id == run.id for name in past.findings)
    is_spent = phase is TlsPhase.TIDY and TlsPhase.CLOSE.id in (*run.planned_phases, *journalled)
    return situation.options.cut_off_clients and not is_spent


def _plan(phase: TlsPhase, situation: Situation) -> Plan:
    plan = plan_phase(_move(situation), phase)
    if plan.steps and phase in _CUTTING:
        connected = callers.still_connected(_move(situation), phase, situation.run.step_outputs.outputs)
        cut_off = (
            f"{host}: {each.who} raftmend_cut_off_clients lets this phase cut them off." for host, each in connected
        )
        plan = replace(plan, notes=(*plan.notes, *cut_off))
    is_first = plan.steps and not situation.run.plans
    return replace(plan, notes=(*plan.notes, *outlook(_move(situation), phase))) if is_first else plan


def _check_options(situation: Situation) -> None:
    model, options = situation.model, situation.options
    # The key may be that of a CA that no setting names yet, so it is judged here.
    check_options(model, replace(options, ca_key=None))
    roots = _move(situation).credentials.roots
    if options.ca_key and not options.ca_cert and not roots and _move(situation).moving:
        raise RaftmendError("raftmend_ca_key needs raftmend_ca_cert, since the cluster has no CA yet.")
    for name, days in (("cert_days", options.cert_days), ("ca_days", options.ca_days)):
        if days and days <= max(options.warning_days, options.critical_days):
            raise RaftmendError(f"raftmend_{name} must exceed raftmend_warning_days, or the new files would be due.")
    _check_same_offset(situation)


def _check_same_offset(situation: Situation) -> None:
    """With another one, the temporary ports would pass for the user's own, and stay open."""
    runs = [run for run in past_runs(situation.model) if run.command == COMMAND]
    runs = [run for run in runs if any(summary.get("in_force") for summary in run.summaries.values())]
    opened = [run for run in runs if TlsPhase.OPEN.id in run.findings]
    is_open = opened and not any(TlsPhase.TIDY.id in run.findings for run in runs)
    if is_open and opened[-1].intent != intent_of(ENABLE_TLS, situation.options):
        raise RaftmendError(
            f"Run {opened[-1].id} opened the temporary ports with another raftmend_tls_port_offset. "
            "Run again with the value that it had."
        )


def _ca_file(situation: Situation) -> Files | None:
    """For clients outside the inventory."""
    clusters = situation.model.clusters
    trusts = (trust for cluster in clusters for trust in cluster.trusts if trust.service and trust.role != "peer")
    roots, given = [root for trust in trusts for root in trust.roots], _move(situation).given_ca
    # Unlike Go, OpenSSL by default accepts only a chain that ends in a root.
    chain = given.chain if given and given.certificate in roots else ()
    bundle = "".join(dict.fromkeys(each.pem for each in (*roots, *chain)))
    announcement = f"The CA for etcd's clients is in {situation.output_dir}{_CA_FILE}."
    return Files({_CA_FILE: bundle}, announcement=announcement, required=False) if bundle else None


def _finish(situation: Situation) -> Round:
    notes = _closing_notes(situation) if situation.run.changes else ()
    headline = "TLS  complete: every peer port and every client port demands a certificate"
    return Round("\n".join([headline, *("NOTE  " + "\n  ".join(laid_out(note)) for note in notes)]))


def _closing_notes(situation: Situation) -> Iterator[str]:
    model = situation.model
    member = model.members[0]
    yield on_host(member.host.name, ("you can try it", etcdctl(member, "member", "list")))
    if ends := [each.leaf.not_after for cluster in model.clusters for each in cluster.identities if each.leaf]:
        yield f"The first certificate expires on {min(ends):%Y-%m-%d}. raftmend.etcd.renew_certs renews them."
    yield from _kubeadm_notes(model)
    installers = {service.installer for service in model.services}
    if installers & {"kubeadm", "kubespray-kubeadm"}:
        yield "If kubeadm's ClusterConfiguration or its patches have http:// URLs for etcd, change them there too."
    if "kubespray" in installers:
        yield "If kubespray's variables have http:// URLs for etcd, change them there too."
        if all(each.key.path.rpartition("/")[2] != "ca-key.pem" for each in model.authorities):
            yield "kubespray makes a CA of its own if it has to issue a certificate and finds no ca-key.pem."


def _kubeadm_notes(model: Model) -> Iterator[str]:
    """kubeadm never makes a plain etcd itself, so it most likely knows this one as external."""
    hosts: dict[str, list[str]] = {}
    for apiserver in (each for each in model.apiservers if each.installer == "kubeadm"):
        files = tls_files(model, apiserver, "client")
        values = [f"endpoints: {json.dumps(apiserver.config.items(SERVERS))}"]
        values += [f"{key}: {files[flag].path}" for key, flag in (("caFile", CA), ("certFile", CERT), ("keyFile", KEY))]
        text = f"Under etcd.external, set {', '.join(values)}."
        if overrides := apiserver.config.text(OVERRIDES):
            text += f" Under apiServer.extraArgs, set {OVERRIDES} to {overrides}."
        hosts.setdefault(text, []).append(apiserver.host.name)
    if hosts:
        yield (
            "If kubeadm's ClusterConfiguration has etcd.external, the next kubeadm upgrade would cut kube-apiserver "
            "off from etcd. "
            + on_host(WITH_KUBECTL, ("change it now", "kubectl -n kube-system edit configmap kubeadm-config"))
        )
        yield from (f"{text} These are the values of {listed(names)}." for text, names in hosts.items())
        yield "A control-plane host that joins later needs those three files before kubeadm join."


ENABLE_TLS = Operation(
    COMMAND,
    [_phase(phase) for phase in TlsPhase],
    intent=("tls_port_offset",),
    check_options=_check_options,
    files=_ca_file,
    finish=_finish,
)
