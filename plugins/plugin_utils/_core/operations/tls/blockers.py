"""Why the move must not begin, or go on. Each reason is a host's name and a sentence."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from .....module_utils._host.protocol import Setup, SurveyHost
from ...common.errors import RaftmendError
from ...common.finding_kinds import Severity
from ...common.json_type import Json
from ...common.wording import listed
from ...diagnosis.checks.member.start_rule import why_peer_url_stays
from ...diagnosis.findings import Diagnosis, Finding
from ...diagnosis.remedies import Restart
from ...discovery.probes.exec_probe import read_call
from ...discovery.tls_files import files_for_tls, lacks_mutual_tls
from ...formats.launch.paths import container_path, mount_root
from ...model.addresses import LISTEN, apiserver_urls, urls_of
from ...model.services import ApiServer, Member, Service, State
from ...model.unit_host import unit_state
from ...plan.edited_service import is_repairable
from ...plan.planner import make_plan
from ...plan.rolling import is_cut_off
from ...plan.start_blockers import pending_edits, why_start_would_fail
from ...plan.types import Refused, Request, Step
from ..renewal.due import unread_hosts
from .credentials import Reasons
from .move import Move, secure_peer_urls
from .phases import COMMAND, ROLLING, TlsPhase

# What a move that was left halfway causes.
_OF_PEERS = ("member.peer_url", "network.tls", "network.wrong_endpoint")
_OF_APISERVERS = ("apiserver.dead_endpoint", "apiserver.tls_flags")
_REPAIR = "Run raftmend.etcd.repair first."
_OTHER_PORT = "raftmend_tls_port_offset chooses another temporary port."


def unseen(move: Move) -> Reasons:
    for name in unread_hosts(move.model):
        yield name, "It could not be read, and may depend on plain HTTP. Bring it back, or take it off the inventory."
    for cluster in move.model.clusters:
        for entry in cluster.stored:
            if all(member.stored != entry for member in cluster.members):
                yield entry.name or entry.id, f"The member at {', '.join(entry.peer_urls)} is on no host that was read."


def unhealthy(move: Move) -> Reasons:
    """The blockers that come from probes, and so may be gone at the next collection."""
    yield from unseen(move)
    for member in move.model.members:
        if not member.is_up or member.is_stray:
            yield member.host.name, f"{member} is not known to be up. {_REPAIR}"
    for service in move.services:
        if service.state is State.CRASHED and not move.has_work(TlsPhase.CLIENTS, service):
            yield service.host.name, f"{service} does not run. {_REPAIR}"


def against_any_phase(move: Move) -> Reasons:
    unmovable = [(service.host.name, why) for service in move.moving for why in _why_unmovable(move, service)]
    yield from unmovable or move.credentials.flaws()


def _why_unmovable(move: Move, service: Service) -> Iterator[str]:
    if not service.host.changeable:
        yield "--limit leaves it out, and the move to TLS has to change it."
    if not is_repairable(service):
        yield f"{service.installer} writes the settings of {service}, so TLS has to be turned on there."
    elif not service.unit and not service.manifest:
        yield f"Neither a systemd unit nor a static pod starts {service}, so its settings cannot be changed."
    if unit_state(service).get("DynamicUser") == "yes":
        yield f"{service.unit} has DynamicUser=yes, so no user could own its private key. Give it a fixed user first."
    if pending := pending_edits(service, service):
        yield (
            f"{service} has edits that it has not loaded ({listed(pending)}). Take them back, "
            "or load them with raftmend.etcd.repair -e raftmend_allow=config.pending_restart."
        )
    if isinstance(service, Member):
        yield from _why_member_stays(move, service)
        return
    for url in (url for url in apiserver_urls(service.config) if not url.is_tls):
        if not move.goals.member_at(service, url):
            yield (
                f"{service} dials {url}, which is no member's own address. A balancer has no temporary port. "
                "Give it the members' URLs for the time of the move, with raftmend_apiserver_settings and repair."
            )


def _why_member_stays(move: Move, member: Member) -> Iterator[str]:
    for port, name in (("client", "auto-tls"), ("peer", "peer-auto-tls")):
        if member.config.enabled(name) and not member.config.text(name.replace("auto-tls", "cert-file")):
            yield (
                f"{member} has {name}, so its {port}s know no CA, and cannot be moved one at a time. "
                f"Put the {port} URLs back to http, remove {name}, and run again."
            )
    if secure_peer_urls(member) and (why := why_peer_url_stays(member)):
        yield why
    in_container = member.launch.mounts is not None
    if member.process and in_container and all(socket.pid != member.process.pid for socket in member.host.sockets):
        yield f"The container of {member} has a network of its own, so clients could not reach a temporary port."
    if any((url.port or 0) > 65_535 for url in move.goals.listeners_to_open(member)):
        yield f"The temporary port of {member} would be above 65535. {_OTHER_PORT}"
    for probe in member.pod.probes if member.pod and lacks_mutual_tls(member, "client") else ():
        if "exec" in probe.handler and not read_call(probe, member):
            yield (
                f"The {probe.name} of {member} runs a command that may need plain HTTP, and kubelet would then kill "
                "etcd. Point the probe at /health on a port in listen-metrics-urls first."
            )


def against_beginning(move: Move, diagnosis: Diagnosis, outputs: Json) -> Reasons:
    """What would stop a later phase. `outputs` are those of `survey_steps`."""
    for finding in diagnosis.findings:
        if finding.severity is Severity.CRITICAL and not finding.waived and not _is_of_a_half_move(move, finding):
            yield ", ".join(finding.hosts), f"{finding.id}: {finding.summary} {_REPAIR}"
    for service in move.moving:
        yield from ((service.host.name, why) for why in _rehearse(move, service))
        for fault in outputs.get(_survey_of(service), {}).get("faults", ()):
            hint = f" {_OTHER_PORT}" if " port " in fault else ""
            yield service.host.name, f"{service} cannot be moved to TLS: {fault}.{hint}"
    running = (service for service in move.moving if service.state is State.RUNNING)
    restarts = Request(COMMAND, "", tuple(map(Restart, running)))
    yield from ((each.host, each.why) for each in make_plan(move.model, [restarts], move.options).refusals)


def _is_of_a_half_move(move: Move, finding: Finding) -> bool:
    """Finishing the move ends such a finding."""
    if finding.id in _OF_PEERS:
        cut_off = {member.host.name for member in move.model.members if is_cut_off(member)}
        return set(finding.hosts) <= cut_off and not move.is_done(TlsPhase.PEERS)
    return finding.id in _OF_APISERVERS and not move.is_done(TlsPhase.CLIENTS)


def _rehearse(move: Move, service: Service) -> Iterator[str]:
    """Edit its files on paper, phase after phase."""
    try:
        for count in range(1, len(ROLLING) + 1):
            if why := why_start_would_fail(service, move.goals.after(service, ROLLING[:count]), None):
                yield f"{service} would not start after the phase {ROLLING[count - 1].word}: {why}"
                return
    except (RaftmendError, Refused) as error:
        yield str(error)


def survey_steps(move: Move) -> Iterator[Step]:
    """Whether the temporary ports are free and let through, and whether each service could read its new files."""
    for service in (service for service in move.moving if service.host.changeable):
        listeners = move.goals.listeners_to_open(service) if isinstance(service, Member) else []
        listeners = [url for url in listeners if (url.port or 0) <= 65_535]
        binds = [("0.0.0.0" if url.is_wildcard else url.bound_address, url.port or 0) for url in listeners]
        missing = (file.path for file in files_for_tls(move.model, service) if file.missing)
        directories = sorted(set(map(posixpath.dirname, missing)))
        survey = SurveyHost(
            _survey_of(service),
            list(_ports_to_reach(move, service)) if isinstance(service, ApiServer) else [],
            Setup(listeners=binds),
            programs=["openssl"],
            directories=directories,
            readers=[reader for directory in directories if (reader := _reader(service, directory))],
        )
        yield Step(service.host.name, f"check the ports and the directories for {service.program}", (survey,))


def _survey_of(service: Service) -> str:
    return f"survey {service.host.name} {service.key}"


def _ports_to_reach(move: Move, apiserver: ApiServer) -> Iterator[tuple[str, int]]:
    for url in (url for url in apiserver_urls(apiserver.config) if not url.is_tls):
        member, port = move.goals.member_at(apiserver, url), (url.port or 0) + move.goals.offset
        # A bare connection to a port that is open would leave a warning in etcd's log.
        if member and port <= 65_535 and all(own.port != port for own in urls_of(member.config, LISTEN["client"])):
            yield url.host, port


def _reader(service: Service, directory: str) -> tuple[str, str, str, str] | None:
    launch = service.launch
    mount = mount_root(launch, directory) if container_path(launch, directory) else directory
    return (directory, launch.user, launch.group or "", mount) if launch.user else None
