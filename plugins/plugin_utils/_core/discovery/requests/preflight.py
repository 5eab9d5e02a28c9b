"""What each visit of a preflight asks of a host."""

from __future__ import annotations

import posixpath

from ...common.json_type import Json
from ...evidence.document import Evidence
from ...inventory.options import Options
from ...model.candidates import CLIENT_PORT, PORTS, Candidate, Site
from ..read_candidates import read_site

_LONGEST_LIFE = 600


def preflight_request(visit: str, evidence: Evidence, name: str, options: Options) -> Json | None:
    """None where the host is left alone. A machine with several names is visited under one."""
    site = read_site(evidence)
    own = next((each for each in site.candidates if each.host and each.host.reached_as == name), None)
    if not own or not (own.will_be_member or own.will_be_client):
        return None
    if visit == "close":
        pid = own.examined.get("listener", {}).get("pid")
        return {"visit": visit, "pid": pid, "ports": PORTS} if pid and not own.answers.get("is_gone") else None
    if not own.can_be_tried:
        return None
    request = _examination(own, site, options) if visit == "examine" else _dialling(own, site)
    return request and {"visit": visit, "timeout": options.timeout, **request}


def listener_seconds(site: Site, options: Options) -> int:
    """Long enough where the hosts are visited one after another, and each waits for a path that is blocked."""
    hosts = sum(each.will_be_member or each.will_be_client for each in site.candidates)
    return min(_LONGEST_LIFE, 20 + hosts * 3 * (options.timeout + 1))


def _examination(own: Candidate, site: Site, options: Options) -> Json:
    # An inventory that says nothing of families may be one for hosts that have only IPv6.
    request: Json = {"families": own.families[:1] if "ipv4_stack" in own.variables else [4, 6]}
    if own.will_be_member:
        request["member"] = {
            "ports": PORTS,
            "client_port": CLIENT_PORT,
            "seconds": listener_seconds(site, options),
            "data_dir": own.data_dir if posixpath.isabs(own.data_dir or "") else None,
        }
        if at := own.listens_on:
            request["member"]["address"] = at.address if at.is_wildcard or own.has(at.address) else None
        elif own.main_variables[0] in own.variables:
            request["member"]["address"] = None
    return request


def _dialling(own: Candidate, site: Site) -> Json | None:
    """Only our own listeners are dialled, and never a program that was there before."""
    paths = [
        {"host": member.name, "port": port, "url": str(url)}
        for member in site.members
        for port in own.ports_on(member)
        if port in member.tokens and (url := member.url(port, "http"))
    ]
    return {"paths": paths} if paths else None
