"""Check a new host, and put an existing member's program and files on it."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import asdict

from .....module_utils._host.protocol import (
    AddUser,
    Copy,
    InstallCopies,
    Instruction,
    MakeRecipient,
    MarkMember,
    SendFile,
    SurveyHost,
    renamed,
)
from ...common.json_type import Json
from ...diagnosis.checks.network.clock import lead_over
from ...discovery.credentials import file_of
from ...formats.launch.paths import host_path
from ...inventory.options import Options
from ...model.addresses import ADVERTISE, network_urls, urls_of
from ...model.marks import JOINING, Mark, mark_name, unfinished_join
from ...model.services import Member
from ..certificates.signing import Output
from ..diffs import file_diff
from ..drafts import pki_files
from ..start_blockers import why_start_would_fail
from ..targets import target
from ..types import Step
from .layout import Layout
from .obstacles import why_too_full

_TOOLS = ("etcdctl", "etcdutl")
_RECIPIENT = "recipient of copies"


def _programs(template: Member) -> list[str]:
    """etcd comes first. An image brings its own."""
    program = template.launch.program
    if template.launch.mounts is not None:
        return []
    program = program if program.startswith("/") else (template.process and template.process.exe) or program
    return [program, *(posixpath.join(posixpath.dirname(program), tool) for tool in _TOOLS)]


def _user(member: Member) -> str | None:
    """The one that must exist on the host."""
    user = member.launch.user
    return user if member.unit and user and user != "root" and not user.isdigit() else None


def _directories(layout: Layout) -> list[str]:
    member = layout.member
    files = [*layout.texts, *_programs(layout.template), *(file.path for file in pki_files(member))]
    own = [member.launch.working_directory] if member.unit else []
    return sorted({path for path in (*map(posixpath.dirname, files), *own) if path.startswith("/")})


def _name(layout: Layout) -> str:
    return mark_name(layout.member.unit, layout.member.pod)


def survey_steps(layout: Layout) -> Iterator[Step]:
    """The new host looks at itself and dials the members. One member dials the new host."""
    member, template = layout.member, layout.template
    setup = target(member, member, member.cluster).after
    peers = network_urls(url for entry in template.cluster.stored for url in entry.peer_urls)
    own = [url for name in ADVERTISE.values() for url in urls_of(member.config, name) if not url.is_local]
    is_resumed, program = bool(unfinished_join(member)), next(iter(_programs(template)), None)
    survey = SurveyHost(
        f"survey {_name(layout)}",
        [(url.host, url.port or 0) for url in peers],
        setup,
        programs=["openssl", *filter(None, ["systemctl" if member.unit else None, member.launch.engine])],
        new_files={} if is_resumed else {path: _checksum(layout, path) for path in layout.texts},
        directories=[*_directories(layout), setup.data_dir],
        program=program,
    )
    yield Step(member.host.name, "check its ports, paths and disk", (survey,))
    dialling = SurveyHost(f"dial {_name(layout)}", [(url.host, url.port or 0) for url in own], program=program)
    yield Step(template.host.name, f"try the ports of {member.host.name}", (dialling,))


def _checksum(layout: Layout, path: str) -> str | None:
    """It is known only of a file that is copied as it is, such as the unit of a package."""
    original = layout.template.host.file(layout.origins.get(path, ""))
    return original.sha256 if original.text == layout.texts[path] else None


def survey_of(layout: Layout, outputs: Json) -> Json:
    found: Json = outputs[f"survey {_name(layout)}"]
    return found


def why_unfit(layout: Layout, outputs: Json, options: Options) -> Iterator[str]:
    member, other, survey = layout.member, layout.template.host, survey_of(layout, outputs)
    host = member.host
    yield from (f"{host.name} cannot take a member: {fault}." for fault in survey["faults"])
    theirs = outputs[f"dial {_name(layout)}"]
    yield from (f"On {other.name}, {fault}." for fault in theirs["faults"])
    if survey["checksum"] not in (theirs["checksum"], None):
        yield f"{_programs(layout.template)[0]} is another program than the one on {other.name}. Move it away first."
    if why := why_too_full(member.cluster, member.storage.path, survey["free_bytes"]):
        yield why
    if abs(lead := lead_over(host, other)) * 1000 > options.clock_skew_ms:
        yield f"The clock of {host.name} differs from that of {other.name} by {abs(lead):.1f} s. Synchronise it first."
    if why := why_start_would_fail(member, member, None):
        yield f"etcd would not start with the settings of {other.name}: {why}"


def install_steps(layout: Layout, reason: str) -> Iterator[Step]:
    member, template, reasons = layout.member, layout.template, (reason,)
    host, user = member.host.name, _user(member)
    revoked = [file_of(template, f"{port}-crl-file") for port in ADVERTISE]
    origins = {renamed(file.path, layout.renames): file.path for file in revoked if not file.missing} | layout.origins
    # systemd reads a unit's files as root. etcd reads these itself.
    own = set(origins) - set(layout.origins) | {member.config.file and host_path(member.launch, member.config.file)}
    programs = _programs(template)
    sending = [SendFile(f"file {path}", path, Output(_RECIPIENT)) for path in (*programs, *origins.values())]
    files = [
        Copy(
            path,
            Output(f"file {origins[path]}") if path in origins else None,
            layout.texts.get(path),
            user if path in own else None,
        )
        for path in dict.fromkeys([*(path for path in origins if path not in layout.texts), *layout.texts])
    ]
    copies = [Copy(path, Output(f"file {path}")) for path in programs]
    instructions: list[Instruction] = [joining_mark(_name(layout), reason)]
    instructions += [AddUser(user, member.launch.group)] if user else []
    instructions.append(InstallCopies(copies, files, _directories(layout), layout.renames))
    what = "etcd and its files" if programs else "the files of etcd"
    yield Step(
        host, "make a one-time key, so that files can be sent here encrypted", (MakeRecipient(_RECIPIENT),), reasons
    )
    yield Step(template.host.name, f"send {what}, encrypted", tuple(sending), reasons)
    diffs = tuple(file_diff(path, None, text) for path, text in layout.texts.items())
    yield Step(host, f"install {what}, and leave it stopped", tuple(instructions), reasons, diffs)


def joining_mark(name: str, reason: str) -> MarkMember:
    return MarkMember(name, asdict(Mark(JOINING, reason)))
