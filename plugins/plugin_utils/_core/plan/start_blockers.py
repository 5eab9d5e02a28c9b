"""Reasons not to start a service. Each function gives one as a sentence, or None."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..common.versions import find_version
from ..diagnosis.checks.member.crash_causes import why_start_fails_again
from ..discovery.find_services import sources
from ..formats.etcd_config.types import Config
from ..formats.etcd_config.urls import Url
from ..formats.launch.paths import host_path
from ..formats.launch.types import Origin
from ..formats.x509.pem import read_chain, read_trust
from ..formats.x509.verify import verify
from ..model.addresses import LISTEN, accepts, network_urls, urls_of
from ..model.host import File
from ..model.services import ApiServer, Member, Service, State
from .drafts import Drafts
from .history import unloaded_changes

_PKI_SETTING = re.compile(r"(cert|key|ca)-?file$")


def differences(one: Config, other: Config) -> set[str]:
    return {name for name in {*one.settings, *other.settings} if one.value(name) != other.value(name)}


def in_effect(names: set[str]) -> set[str]:
    """With a WAL, etcd ignores how the cluster began."""
    return {name for name in names if not name.startswith("initial-cluster")}


def is_joining(before: Service, after: Service) -> bool:
    """Added to a working cluster and not started yet. With state "existing" it cannot form a cluster of its own."""
    if not isinstance(before, Member) or before.storage.has_wal is not False or not before.cluster.has_quorum:
        return False
    awaited = before.stored is not None and not before.stored.name
    joins = after.config.text("initial-cluster-state") == "existing" and not after.config.enabled("force-new-cluster")
    return awaited and joins


def why_start_would_fail(before: Service, after: Service, drafts: Drafts | None) -> str | None:
    """By our own checks. With `drafts`, its certificates are judged too."""
    reasons = [problem.summary for problem in after.config.problems if problem.fatal]
    reasons += [*after.launch.errors, *(f"{each.place}: {each.why}" for each in after.launch.mangled if each.fatal)]
    if drafts and before.state is State.CRASHED and (why := why_start_fails_again(before)):
        reasons.append(why)
    if drafts and before.state is State.RUNNING:
        reasons += [*_program_faults(before, after), *_file_faults(before, after, drafts)]
    return reasons[0].rstrip(".") + "." if reasons else None


def _program_faults(before: Service, after: Service) -> Iterator[str]:
    program, running = after.launch.program, before.process.exe if before.process else None
    if program != before.launch.program or before.launch.mounts is not None or not program.startswith("/"):
        return
    if running not in (None, program) and program not in before.host.found["banners"]:
        yield f"its program {program} is missing, or does not run"


def why_clients_lose(before: Service, after: Service) -> str | None:
    """Members restart before kube-apiservers do, so this holds even where the plan moves those as well."""
    if not isinstance(before, Member):
        return None

    def serves(config: Config, url: Url) -> bool:
        return any(accepts(listener, url, before.host) for listener in urls_of(config, LISTEN["client"]))

    for link in (link for apiserver in before.cluster.apiservers for link in apiserver.links):
        (url,) = network_urls([link.url])
        if link.target is before and link.works and serves(before.config, url) and not serves(after.config, url):
            return (
                f"{link.source} dials {link.url}, and {before} would no longer listen there. "
                "Add the new address first, then move the clients to it, and only then take the old one away."
            )
    return None


def why_unproven(before: Service, after: Service) -> str | None:
    """A running process would get a certificate, key or CA file that was never read, and so never judged."""
    renamed = sorted(name for name in differences(before.config, after.config) if _PKI_SETTING.search(name))
    if before.state is not State.RUNNING or not renamed:
        return None
    return f"{renamed[0]} goes back to {after.config.text(renamed[0]) or 'nothing'}, which may be the old fault."


def _file_faults(before: Service, after: Service, drafts: Drafts) -> Iterator[str]:
    """A running process may live on files that have gone bad since it read them."""
    host, edited = before.host, differences(before.config, after.config)
    repointed = {before.config.origin(name) for name in edited} - {None}

    def text(file: File, origin: Origin | None) -> str | None:
        """None where the plan replaces it with something that is not known yet."""
        draft = drafts.find(host, file)
        if origin in repointed or file.unchecked or (draft and ("text" in draft.content or "key" in draft.content)):
            return None
        return (draft.text if draft else file.text) or ""

    for identity in before.identities.values():
        chain = text(identity.cert, identity.cert_origin)
        if chain is None or text(identity.key, identity.key_origin) is None:
            continue
        leaves = read_chain(chain).certificates
        if not leaves or not (drafts.find(host, identity.cert) or identity.key_matches):
            yield f"{identity.cert.path} and {identity.key.path} do not load as a pair"
        elif leaves[0].not_after < host.now:
            yield f"{identity.cert.path} has expired"
        elif (identity.key.denied or identity.cert.denied) and not any(pending.access for pending in drafts.on(host)):
            yield f"its user cannot read {identity.key.path if identity.key.denied else identity.cert.path}"
    for trust in before.trusts.values():
        roots = text(trust.file, trust.origin)
        if roots is not None and (why := _distrust(before, trust.role, roots, drafts)):
            yield f"{trust.file.path} {why}"


def _distrust(service: Service, role: str, roots: str, drafts: Drafts) -> str | None:
    bundle = read_trust(roots)
    if bundle.error or not bundle.certificates:
        return f"does not load: {bundle.error or 'it holds no certificate'}"
    if isinstance(service, Member) and role == "peer":
        shown = [each.identities.get("peer") for each in service.cluster.members if each is not service and each.is_up]
    elif isinstance(service, ApiServer):
        shown = [link.target.identities.get("server") for link in service.links if link.target and link.target.is_up]
    else:
        return None
    staying = [each for each in shown if each and each.chain and not drafts.find(each.host, each.cert)]
    verdicts = [verify(each.chain, bundle.certificates, "serverAuth", service.host.now, service.go) for each in staying]
    if staying and len(staying) == len(shown) and not any(verdict.ok for verdict in verdicts):
        return f"would accept none of the members: {verdicts[0].defects[0].text}"
    return None


def pending_edits(before: Service, after: Service) -> list[str]:
    """The settings that the files already give otherwise than the process has them, through no change of ours."""
    if before.state is not State.RUNNING or before.process is None:
        return []
    host, started = before.host, before.process.started
    ours = {change["path"] for change in unloaded_changes(before)}
    newer = [file for file in map(host.file, sources(before)) if (file.modified or 0) > started]
    theirs = [file.path for file in newer if (file.real_path or file.path) not in ours]
    if newer and not theirs:
        return _pending_release(before)
    pending = differences(before.live_config, before.config) & differences(before.live_config, after.config)
    pending -= differences(before.config, after.config)
    names = sorted(in_effect(pending)) + _pending_release(before)
    # Nothing records what a config file held when the process read it, so its date has to do.
    return names + [
        path for path in theirs if before.config.file and path == host_path(before.launch, before.config.file)
    ]


def _pending_release(service: Service) -> list[str]:
    if not isinstance(service, Member) or service.launch.mounts is not None:
        return []
    running = find_version(service.answers.get("version"))
    # An older release may not start on the data at all, which no consent changes.
    is_upgrade = running and service.version and service.version > running
    return [f"etcd {service.version} in place of {running}"] if is_upgrade else []
