"""The evidence of a preflight as a Site."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from ..evidence.document import Evidence
from ..model.candidates import Candidate, Path, Site
from ..model.cluster import Model
from ..model.host import Host
from .build import build_model
from .read_host import read_processes


def read_site(evidence: Evidence) -> Site:
    model, entries = build_model(evidence), evidence["hosts"]
    is_stacked = not any("etcd" in entry["roles"] for entry in entries.values())
    role = "control_plane" if is_stacked else "etcd"
    site = Site(replace(model, clusters=[], apiservers=[], gaps=[]), [], is_stacked)
    site.is_anonymized = bool(evidence.get("anonymized"))
    for name in (name for name in entries if name not in model.aliases):
        names, host = model.names_of(name), model.hosts.get(name)
        as_member = [each for each in names if role in entries[each]["roles"]]
        site.twins += [as_member] if len(as_member) > 1 else []
        answers = entries[host.reached_as].get("preflight", {}) if host else {}
        site.candidates.append(
            Candidate(
                name,
                host,
                entries[name].get("preflight", {}).get("intended", {}),
                will_be_member=bool(as_member),
                will_be_client=any("control_plane" in entries[each]["roles"] for each in names),
                error=answers.get("error") if host else next(gap.why for gap in model.gaps if name in gap.hosts),
                etcd=next(_signs_of_etcd(host, model), None) if host else None,
                answers=answers,
            )
        )
    site.paths = list(_paths(site))
    return site


def _signs_of_etcd(host: Host, model: Model) -> Iterator[str]:
    """One that is down counts too: it may start at any moment, and must find its ports free."""
    members = [member for member in model.members if member.host is host]
    yield from (f"it runs as process {each.pid}" for each in read_processes(host) if each.program == "etcd")
    yield from (f"it runs as process {each.process.pid}" for each in members if each.process)
    files = [member.key for member in members]
    files += [each.path for each in model.garbled if each.host is host and "etcd" in posixpath.basename(each.path)]
    if not host.is_retired:
        files += [unit["name"] for unit in host.found["units"] if re.match(r"etcd\d?[.@]", unit["name"])]
    yield from (f"{file} defines it, and it is not running" for file in files)


def _paths(site: Site) -> Iterator[Path]:
    """A failure proves nothing unless the listener was there to the end."""
    by_name = {candidate.name: candidate for candidate in site.candidates}
    for source in (candidate for candidate in site.candidates if not candidate.error):
        for facts in source.answers.get("dial", {}).get("paths", ()):
            path = Path(source, by_name[facts["host"]], facts["port"], facts)
            if path.works or path.target.answers.get("close", {}).get("lasted"):
                yield path
