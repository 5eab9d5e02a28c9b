"""kubelet's probes of the etcd pod: those that can never pass, and those that fail for other members' trouble."""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterator
from dataclasses import replace

from ....common.finding_kinds import FixMode, Kind, Severity
from ....common.wording import listed
from ....discovery.installers.known import INSTALLERS
from ....discovery.probes.exec_probe import read_call
from ....discovery.probes.kubelet import LISTENERS, listeners, page_of, shown_by, why_failing, why_refused
from ....discovery.running import age
from ....formats.launch.pod import Probe
from ....inventory.options import Options
from ....model.cluster import Gap, Model
from ....model.services import Member, State
from ... import capabilities
from ...findings import Finding, Fix, advice
from ...registry import check
from ...remedies import Restart
from ..cert.certificates import reissue
from ..config.listeners import readable
from .best_probe import LIVENESS, best_probes, has_local_page

CANNOT_PASS = Kind(
    "probe.cannot_pass",
    symptom="kubelet kills etcd again and again, and etcd's log ends in an orderly shutdown.",
    cause="A probe has the wrong scheme, host, port or path, or lacks the client certificate that the port demands.",
    fix="It is pointed at a metrics listener on loopback. Before etcd 3.3, or with raftmend_probe_style=exec, "
    "it runs etcdctl with a client certificate of its own.",
    errors=(
        "failed liveness probe, will be restarted",
        "malformed HTTP response",
        "first record does not look like a TLS handshake",
        "client didn't provide a certificate",
    ),
)
CLUSTER_WIDE = Kind(
    "probe.cluster_wide",
    symptom="When the quorum is lost or an alarm is raised, kubelet kills the healthy members too.",
    cause="The liveness probe asks about the whole cluster, as those of kubeadm before 1.25 do.",
    fix="On request, it is replaced by one that asks about this member alone.",
    errors=("HTTP probe failed with statuscode: 503", "/health error"),
)
# How long a member that has just been restarted may take to find its leader.
_STARTING = 30
_READINESS = "readinessProbe"


@check
def probes(model: Model, options: Options) -> Iterator[Finding | Gap]:
    for member in readable(model.members):
        every = member.pod.probes if member.pod else ()
        if every and (unjudged := set(LISTENERS).intersection(member.config.unjudged)):
            yield Gap("etcd's probes", (member.host.name,), f"only a run can tell {listed(sorted(unjudged))}")
            continue
        failing = [(probe, why) for probe in every if (why := why_failing(member, probe))]
        if failing:
            yield _cannot_pass(model, member, failing, options)
        for probe in (other for other in every if other not in (probe for probe, _unused in failing)):
            if "exec" in probe.handler and not read_call(probe, member):
                yield Gap(f"etcd's {probe.name}", (member.host.name,), "only a run can tell what its command does")
            elif probe.name == LIVENESS and _asks_the_cluster(member, probe):
                yield _cluster_wide(model, member, probe, options)


def _cannot_pass(model: Model, member: Member, failing: list[tuple[Probe, str]], options: Options) -> Finding:
    broken = [probe for probe, _unused in failing]
    killer = next((probe for probe in broken if probe.name != _READINESS), None)
    result = "so kubelet keeps killing etcd" if killer else "so its pod is never ready"
    evidence = [_shown(probe) for probe in broken]
    evidence += [("listens", ", ".join(str(listener.url) for listener in listeners(member)))]
    if killer:
        evidence += [("kills", f"about {_seconds_until_kill(killer)} s after each start")]
    return Finding(
        CANNOT_PASS,
        Severity.CRITICAL if killer else Severity.WARNING,
        (member.host.name,),
        f"etcd's {listed(probe.name for probe in broken)} cannot pass, {result}: "
        f"{'; '.join(dict.fromkeys(why for _unused, why in failing))}.",
        _fix(model, member, broken, options),
        tuple(evidence),
        breaks=capabilities.all_of(*_killed(member)) if killer else frozenset(),
        needs=capabilities.all_of(*_needs(member, broken)),
    )


def _shown(probe: Probe) -> tuple[str, str]:
    return "probe", f"{json.dumps(probe.handler, default=str)}  ({probe.name}, {probe.place})"


def _fix(model: Model, member: Member, broken: list[Probe], options: Options) -> Fix:
    """Where all that is wrong is the probe's own certificate, the manifest stays and nothing restarts."""
    if fix := _left_to_product(member, CANNOT_PASS):
        return fix
    calls = [read_call(probe, member) for probe in broken]
    if calls[0] and all(call and call.cert == calls[0].cert for call in calls):
        identity = shown_by(member, calls[0])
        why = why_refused(member, identity)
        if why and identity.key_matches and all(str(why_failing(member, probe)).endswith(why) for probe in broken):
            fix = reissue(model, member.cluster, identity, f"Reissue {identity.cert.path}.", add_usages=("clientAuth",))
            if fix.mode is FixMode.AUTOMATIC:
                return fix
    fix = best_probes(model, member, broken, options)
    if fix.remedies and any(_is_about_to_kill(member, probe) for probe in broken):
        return replace(fix, remedies=(*fix.remedies, Restart(member, failing=True)))
    return fix


def _left_to_product(member: Member, kind: Kind) -> Fix | None:
    """A product that rewrites its own manifest would overwrite a better probe."""
    installer = INSTALLERS[member.installer]
    return None if installer.repairs else advice(installer.advice(kind.id))


def _seconds_until_kill(probe: Probe) -> int:
    return probe.initial_delay + probe.period * probe.failure_threshold


def _is_about_to_kill(member: Member, probe: Probe) -> bool:
    """A process that has outlived the probe by far is not being killed, perhaps because kubelet is down."""
    return probe.name != _READINESS and (age(member) or 0) < _seconds_until_kill(probe) + _STARTING


def _killed(member: Member) -> Iterator[Hashable]:
    if member.state is State.STOPPED:
        return
    yield from (capabilities.starts(member), capabilities.runs(member))
    if member.process and not member.is_up and (age(member) or 0) < _STARTING:
        yield capabilities.belongs(member)


def _needs(member: Member, broken: list[Probe]) -> Iterator[Hashable]:
    yield from (capabilities.chooses(member, setting) for setting in (*LISTENERS, "manifest"))
    yield capabilities.unedited(member, "manifest")
    for call in filter(None, (read_call(probe, member) for probe in broken)):
        yield capabilities.presents(shown_by(member, call))
        if server := member.identities.get("server"):
            yield from (capabilities.presents(server), capabilities.covers(server))
        if trust := member.trusts.get("client"):
            yield capabilities.trusts(trust)


def _asks_the_cluster(member: Member, probe: Probe) -> bool:
    call = read_call(probe, member)
    path = str(probe.handler.get("httpGet", {}).get("path", ""))
    if page_of(path) == "health":
        return not (has_local_page(member.version) and "serializable=true" in path and "exclude=NOSPACE" in path)
    return call.needs_quorum if call else page_of(path) == "readyz"


def _cluster_wide(model: Model, member: Member, probe: Probe, options: Options) -> Finding:
    by_exec = not has_local_page(member.version)
    fix = _left_to_product(member, CLUSTER_WIDE) or best_probes(model, member, [probe], options, by_exec)
    return Finding(
        CLUSTER_WIDE,
        Severity.INFO,
        (member.host.name,),
        "etcd's livenessProbe also fails for trouble of the whole cluster, which no restart cures.",
        replace(fix, mode=FixMode.ON_REQUEST) if fix.remedies else advice(fix.text),
        (_shown(probe),),
    )
