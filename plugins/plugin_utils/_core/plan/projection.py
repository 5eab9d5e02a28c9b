"""The cluster as a plan would leave it, built and judged as the real one is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from ....module_utils._host.protocol import readdressed
from ..common.finding_kinds import Severity
from ..common.json_type import Json
from ..diagnosis import capabilities as abilities
from ..diagnosis.checks.member.members import incoming, listens_at, quota_of
from ..diagnosis.diagnose import run_checks
from ..diagnosis.findings import Finding
from ..diagnosis.folding import fold
from ..diagnosis.policy.waivers import waive
from ..discovery.build import build_model
from ..formats.etcd_config.types import Config
from ..formats.etcd_config.urls import Url
from ..inventory.options import Options
from ..model.addresses import ADVERTISE, LISTEN, accepts, apiserver_urls, dialable, network_urls, owner, urls_of
from ..model.cluster import Gap, Model
from ..model.host import Host
from ..model.links import Failure, Link, Stage
from ..model.services import ApiServer, Member, Service
from .drafts import Draft, Drafts
from .effects import Effect

# A certificate or a key that the run has yet to make.
_NOT_KNOWN = {"text": None, "public_key": None, "error": "is made during the run", "missing": False, "unchecked": True}


class Projection:
    def __init__(self, model: Model, drafts: Drafts, effects: Sequence[Effect], options: Options) -> None:
        self._model, self._drafts, self._options = model, drafts, options
        self._future = _rebuild(model, drafts, changed=True)
        self._services = {(service.host.name, service.key): service for service in self._future.services}
        _forget_failures_of_moves(effects, self._future)
        for effect in effects:
            if service := self._counterpart(effect):
                _carry_out(effect, service, self._future)
        for effect in effects:
            if service := self._counterpart(effect):
                _forget_rejections(effect, service)
            if isinstance(service, Member):
                _forget_former_urls(effect.before.live_config, service)
                _close_listeners(effect.before.live_config, service)
        self._results = run_checks(self._future, options)
        members = [effect for effect in effects if isinstance(effect.before, Member)]
        self._lowers_quota = any(quota_of(each.after.config) < quota_of(each.before.live_config) for each in members)

    def obstacles(self, service: Service) -> list[Finding]:
        """What its host or its data has against a start. The plan's own repairs of the host are not foreseen."""
        ability = abilities.can_run(self._services.get((service.host.name, service.key), service))
        return [finding for finding in _findings(self._results) if ability in finding.breaks]

    def _counterpart(self, effect: Effect) -> Service | None:
        return self._services.get((effect.after.host.name, effect.after.key))

    def why_not_back(self, effect: Effect) -> str | None:
        """What would keep this service from starting."""
        service = self._counterpart(effect)
        fatal = (
            finding for finding in _findings(self._results) if service and abilities.starts(service) in finding.breaks
        )
        return next((finding.summary for finding in fatal), None)

    @cached_property
    def added(self) -> list[Finding]:
        """The findings above info that the cluster does not have now. Symptoms are joined to their causes."""
        candidates = _findings(self._results)
        # Compare before folding, since repairing a cause would otherwise make its old symptoms look new.
        known = (
            Counter(key for finding in _findings(self._present) for key in _keys(finding)) if candidates else Counter()
        )
        added = []
        for finding in sorted(candidates, key=lambda finding: finding.summary not in self._present_summaries):
            keys = Counter(_keys(finding))
            if keys - known:
                added.append(finding)
            known -= keys
        return fold(waive(added, self._future, self._options))

    @cached_property
    def changed(self) -> list[Finding]:
        """The findings that the cluster has now, and would still have at the same severity, with other facts."""
        candidates = [finding for finding in _findings(self._results) if finding.summary not in self._present_summaries]
        present = {(old.id, host, old.severity) for old in _findings(self._present) for host in old.hosts}
        kept = (new for new in candidates if any((new.id, host, new.severity) in present for host in new.hosts))
        # More room never does harm, even where it is not yet enough.
        kept = (finding for finding in kept if self._lowers_quota or not finding.id.startswith("storage."))
        return [finding for finding in waive(kept, self._future, self._options) if not finding.waived]

    @property
    def broken_checks(self) -> list[Gap]:
        """What can be judged now, and could not be afterwards."""
        failed = [result for result in self._results if isinstance(result, Gap) and result.fails]
        return [gap for gap in failed if gap not in self._present]

    @cached_property
    def _present(self) -> list[Finding | Gap]:
        """Today's cluster, with as little known of it as of the future one, so that the two can be compared."""
        return run_checks(_rebuild(self._model, self._drafts, changed=False), self._options)

    @cached_property
    def _present_summaries(self) -> set[str]:
        return {finding.summary for finding in _findings(self._present)}


def _findings(results: Sequence[Finding | Gap]) -> list[Finding]:
    return [result for result in results if isinstance(result, Finding) and result.severity is not Severity.INFO]


def _keys(finding: Finding) -> Iterator[tuple[str, str, Severity]]:
    """A critical finding counts as a warning too, so that one which grows milder is not new."""
    for host in finding.hosts or ("",):
        yield from ((finding.id, host, severity) for severity in dict.fromkeys((finding.severity, Severity.WARNING)))


def _rebuild(model: Model, drafts: Drafts, changed: bool) -> Model:
    hosts = {name: _evidence_of(host, drafts.on(host), changed) for name, host in model.hosts.items()}
    rebuilt = build_model({"collected_at": model.collected_at, "hosts": hosts})
    for link in (link for service in rebuilt.services for link in service.links if link.target):
        # The probe saw today's certificate. The checks of files judge the one that the plan leaves.
        link.served = ()
        if link.failure in (Failure.SERVER_UNTRUSTED, Failure.SERVER_MISNAMED):
            link.failure = link.stage = None
    return rebuilt


def _evidence_of(host: Host, drafts: Sequence[Draft], changed: bool) -> Json:
    found = dict(host.found)
    files = {**found["files"], **host.inspected.get("files", {})}
    for draft in drafts:
        for path in {draft.path, *filter(draft.is_named, files)}:
            files[path] = {**(files.get(path) or {}), **_facts_of(draft, changed)}
        if changed and draft.content.get("remove"):
            found |= {
                name: [path for path in found[name] if path != draft.path] for name in ("manifests", "parked_manifests")
            }
    if changed:
        found["units"] = [_with_new_drop_ins(unit, drafts) for unit in found["units"]]
    if changed and any(draft.access for draft in drafts):
        files = {path: facts and {**facts, "denied": {}} for path, facts in files.items()}
    inspected = {**host.inspected, "files": files}
    entry = {"roles": host.roles, "changeable": host.changeable, "variables": host.variables, "visit": host.visit}
    return {**entry, "found": found, "inspected": inspected}


def _facts_of(draft: Draft, changed: bool) -> Json:
    restores_key = "backup" in draft.content and (draft.file.public_key or draft.file.key_error or not draft.text)
    if "text" in draft.content or "key" in draft.content or restores_key:
        return _NOT_KNOWN
    if not changed:
        return {} if draft.path in draft.host.files else {"error": "does not exist", "missing": True}
    if draft.content.get("remove"):
        return {"text": None, "public_key": None, "sha256": None, "error": "does not exist", "missing": True}
    written = {"text": draft.text, "error": None, "missing": False} if draft.changes_content else {}
    return {**written, **draft.access}


def _with_new_drop_ins(unit: Json, drafts: Sequence[Draft]) -> Json:
    added = [draft.path for draft in drafts if f"/{unit['name']}.d/" in draft.path and draft.path not in unit["files"]]
    return {**unit, "files": [*unit["files"][:1], *sorted([*unit["files"][1:], *added], key=_file_name)]}


def _file_name(path: str) -> str:
    return path.rpartition("/")[2]


def _carry_out(effect: Effect, service: Service, model: Model) -> None:
    """Settings that wait for somebody's next restart count as they will then."""
    if effect.drafts or effect.restarts:
        service.running_config = None
        if process := service.process:
            inherited = process.env.keys() - {variable.name for variable in effect.before.launch.env}
            env = {name: process.env[name] for name in inherited}
            env |= {variable.name: variable.value for variable in service.launch.env}
            service.process = replace(process, started=service.host.now.timestamp(), env=env)
            service.host.sockets = tuple(socket for socket in service.host.sockets if socket.pid != process.pid)
    if isinstance(service, ApiServer):
        tried = {link.url: link for link in service.links}
        urls = apiserver_urls(service.config)
        links = (tried.get(str(url)) or _expected_link(service, url, model) for url in urls)
        # A failure that a move has made us forget must not come back as a new one.
        forgotten = {link.url for link in effect.before.links if not link.works} - tried.keys()
        service.links = [link for link in links if link.works or link.url not in forgotten]
    if isinstance(service, Member) and service.stored and (effect.peer_urls or effect.addresses):
        cluster, old = service.cluster, service.stored
        moved = tuple(readdressed(url, effect.addresses) for url in old.peer_urls)
        service.stored = replace(old, peer_urls=effect.peer_urls or moved)
        cluster.stored = tuple(service.stored if entry == old else entry for entry in cluster.stored)
        for member in cluster.members:
            member.links = [link for link in member.links if link.url not in old.peer_urls]


def _forget_failures_of_moves(effects: Sequence[Effect], model: Model) -> None:
    """Whom these probes blame changes with the addresses, which would make an old fault look new."""
    hosts = {effect.before.host.name for effect in effects if effect.addresses}
    old = {address for effect in effects for address in effect.addresses}
    for service in model.services if hosts else ():
        service.links = [
            link
            for link in service.links
            if link.works
            or not (link.address in old or hosts & {service.host.name, link.target and link.target.host.name})
        ]


def _forget_rejections(effect: Effect, service: Service) -> None:
    """A refusal ends with the process that gave it, or the certificate that got it. The checks of files judge anew."""
    old, new = ([identity.chain for identity in state.identities.values()] for state in (effect.before, service))
    given = incoming(service) if effect.restarts and isinstance(service, Member) else []
    for link in (*given, *(service.links if old != new else ())):
        if link.failure is Failure.CLIENT_REJECTED:
            link.failure = link.stage = None


def _forget_former_urls(old: Config, member: Member) -> None:
    """A URL was tried because the member advertised it. That ends where it advertises another scheme there."""
    former = {
        str(dialable(url))
        for name in ADVERTISE.values()
        for url in urls_of(old, name)
        if url not in (new := urls_of(member.config, name))
        and any((other.host, other.port) == (url.host, url.port) for other in new)
    }
    former -= set(member.stored.peer_urls if member.stored else ())
    for peer in member.cluster.members:
        peer.links = [link for link in peer.links if link.target is not member or link.url not in former]


def _close_listeners(old: Config, member: Member) -> None:
    """The probes reached today's listeners. Whatever arrives at one that the plan takes away will be refused."""
    for link in incoming(member):
        (url,) = network_urls([link.url])
        arrives_now, will_arrive = (
            any(accepts(listener, url, link.source.host) for listener in urls_of(config, LISTEN[link.port]))
            for config in (old, member.config)
        )
        if arrives_now and not will_arrive:
            link.stage, link.failure = Stage.TCP, Failure.REFUSED


def _expected_link(apiserver: ApiServer, url: Url, model: Model) -> Link:
    """An endpoint that is no member's is taken to work. The host tries it before the restart."""
    member = owner(url, apiserver.host, model.members, "client")
    link = Link(apiserver, str(url), "client", member, cluster_id=member.cluster.id if member else None)
    if member and not listens_at(member, "client", url, apiserver.host):
        link.stage, link.failure = Stage.TCP, Failure.REFUSED
    return link
