"""The etcd controls of the CIS Kubernetes Benchmark, numbered as in its release 1.9."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ...common.finding_kinds import Kind, Severity
from ...common.json_type import Json
from ...discovery.credentials import file_of
from ...formats.x509.pem import read_trust
from ...inventory.options import Options
from ...model.cluster import Gap, Model
from ...model.services import Member, Service
from ..findings import Finding, advice


class Outcome(NamedTuple):
    status: Literal["pass", "fail", "unknown", "not_applicable"]
    detail: str = ""


Judge = Callable[[Service], Outcome]
_PASS = Outcome("pass")


@dataclass(frozen=True)
class Control:
    number: str
    title: str
    program: str
    judge: Judge
    kind: Kind


def _control(number: str, title: str, judge: Judge, fix: str, program: str = "etcd") -> Control:
    symptom, cause = f"With `raftmend_profile=cis`, control {number} fails.", f"The benchmark asks that {title}."
    return Control(number, title, program, judge, Kind(f"config.cis_{number.replace('.', '_')}", symptom, cause, fix))


def _settings(*names: str, wanted: bool = True) -> Judge:
    """Both the files and the running process have to comply."""

    def judge(service: Service) -> Outcome:
        if not service.live_config.starts:
            return Outcome("unknown", "its configuration does not load")
        for config, whose in ((service.config, ""), (service.live_config, " in the running process")):
            for name in names:
                if name in config.unjudged:
                    return Outcome("unknown", f"only a run can tell the value of {name}")
                if bool(config.value(name)) != wanted:
                    origin = config.origin(name)
                    place = f" ({origin.place.path}:{origin.place.line})" if origin and not whose else whose
                    return Outcome("fail", f"{name} is {config.text(name) or 'not set'}{place}")
        return _PASS

    return judge


def _access(what: str, path: str | None, facts: Json, wanted: int | str) -> Outcome:
    """`wanted` is the widest mode, or the owner."""
    if isinstance(wanted, int) and facts.get("mode") is not None:
        return Outcome("fail", f"{path} has mode {facts['mode']:04o}") if facts["mode"] & 0o777 & ~wanted else _PASS
    if isinstance(wanted, str) and facts.get("owner") is not None:
        owner = f"{facts['owner']}:{facts.get('group')}"
        return _PASS if owner == wanted else Outcome("fail", f"{path} belongs to {owner}")
    return Outcome("unknown", f"the owner and mode of {what} could not be read")


def _manifest(wanted: int | str) -> Judge:
    def judge(service: Service) -> Outcome:
        if not service.manifest:
            return Outcome("not_applicable", "etcd is not a static pod")
        return _access("the manifest", service.manifest, vars(service.host.file(service.manifest)), wanted)

    return judge


def _data_directory(wanted: int | str) -> Judge:
    def judge(service: Service) -> Outcome:
        path = service.storage.path if isinstance(service, Member) else None
        facts = service.host.inspected.get("storage", {}).get(service.key) or {}
        return _access("the data directory", path, facts, wanted)

    return judge


def _own_authority(service: Service) -> Outcome:
    if not service.trusts:
        return Outcome("fail", "trusted-ca-file is not set")
    apiservers = service.cluster.apiservers if isinstance(service, Member) else []
    files = [file_of(each, "client-ca-file") for each in apiservers if each.config.text("client-ca-file")]
    theirs = {root.key_id: file.path for file in files for root in read_trust(file.text or "").certificates}
    for trust in service.trusts.values():
        for root in (root for root in trust.roots if root.key_id in theirs):
            return Outcome("fail", f"{trust.file.path} and {theirs[root.key_id]} both hold {root.subject}")
    if not apiservers:
        return Outcome("unknown", "no kube-apiserver of this cluster was read, so there is no CA to compare with")
    if any(file.text is None for file in (*files, *(trust.file for trust in service.trusts.values()))):
        return Outcome("unknown", "a CA file of etcd or kube-apiserver was not read")
    return _PASS


_API = "kube-apiserver"
CONTROLS = (
    _control("1.1.7", "etcd's pod manifest has mode 0600 or less", _manifest(0o600), "Give the manifest the mode 600."),
    _control("1.1.8", "etcd's pod manifest belongs to root:root", _manifest("root:root"), "Give it to root:root."),
    _control("1.1.11", "the data directory has mode 0700 or less", _data_directory(0o700), "Give it the mode 700."),
    _control(
        "1.1.12",
        "the data directory belongs to etcd:etcd",
        _data_directory("etcd:etcd"),
        "Make the user etcd and give it the directory. An etcd that runs as root without capabilities then cannot"
        " open it, so try one member first.",
    ),
    _control(
        "1.2.23",
        "kube-apiserver shows etcd a client certificate",
        _settings("etcd-certfile", "etcd-keyfile"),
        "Set --etcd-certfile and --etcd-keyfile.",
        _API,
    ),
    _control("1.2.26", "kube-apiserver verifies etcd", _settings("etcd-cafile"), "Set --etcd-cafile.", _API),
    _control(
        "2.1",
        "the client port has a certificate and a key",
        _settings("cert-file", "key-file"),
        "Set cert-file and key-file, and move the clients to https. raftmend.etcd.enable_tls does that.",
    ),
    _control(
        "2.2",
        "clients must show a certificate",
        _settings("client-cert-auth"),
        "Give every client a certificate, then set client-cert-auth to true. raftmend.etcd.enable_tls does that.",
    ),
    _control("2.3", "auto-tls is off", _settings("auto-tls", wanted=False), "Issue certificates, and remove auto-tls."),
    _control(
        "2.4",
        "the peer port has a certificate and a key",
        _settings("peer-cert-file", "peer-key-file"),
        "Set peer-cert-file and peer-key-file, and move the peer URLs to https. raftmend.etcd.enable_tls does that.",
    ),
    _control(
        "2.5", "peers must show a certificate", _settings("peer-client-cert-auth"), "Set peer-client-cert-auth to true."
    ),
    _control(
        "2.6",
        "peer-auto-tls is off",
        _settings("peer-auto-tls", wanted=False),
        "Issue peer certificates, and remove peer-auto-tls.",
    ),
    _control(
        "2.7",
        "etcd trusts another CA than Kubernetes does",
        _own_authority,
        "Give etcd a CA of its own: until then, any kubelet's certificate opens etcd.",
    ),
)


def outcomes(control: Control, model: Model) -> list[tuple[str, Outcome]]:
    """For each host that runs the control's program."""
    return [(each.host.name, control.judge(each)) for each in model.services if each.program == control.program]


def apply_profile(model: Model, options: Options) -> Iterator[Finding | Gap]:
    for control in CONTROLS if options.profile == "cis" else ():
        results = outcomes(control, model)
        unknown: dict[str, list[str]] = {} if results else {f"no {control.program} was found": []}
        for host, outcome in results:
            if outcome.status == "fail":
                summary, evidence = f"CIS {control.number} asks that {control.title}.", f"{host}: {outcome.detail}"
                fix = advice(control.kind.fix)
                yield Finding(control.kind, Severity.WARNING, (host,), summary, fix, (("found", evidence),))
            elif outcome.status == "unknown":
                unknown.setdefault(outcome.detail, []).append(host)
        yield from (Gap(f"CIS {control.number}", tuple(hosts), why) for why, hosts in unknown.items())


def controls_json(model: Model) -> list[Json]:
    """Every control with its worst outcome, so that an auditor sees the passes too."""
    described = []
    for control in CONTROLS:
        results = outcomes(control, model)
        seen = {outcome.status for _unused, outcome in results}
        status = next((each for each in ("fail", "unknown", "pass", "not_applicable") if each in seen), "unknown")
        hosts = [host for host, outcome in results if outcome.status == status]
        described.append(
            {"control": control.number, "id": control.kind.id, "title": control.title, "status": status, "hosts": hosts}
        )
    return described
