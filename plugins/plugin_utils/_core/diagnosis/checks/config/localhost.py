"""A listener at `localhost`, where that name leads elsewhere or nowhere.

etcd's resolver may ask DNS first where the host's does not, so only etcd's own last words tell.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from ....common.finding_kinds import Kind
from ....formats.etcd_config.urls import Url
from ....formats.logs.explain import telling_text
from ....inventory.options import Options
from ....model.cluster import Model
from ....model.services import Member, State
from ...findings import Finding, automatic
from ...registry import check
from ..member.crash_causes import is_since_last_edit
from ..member.fatal_lines import cause_of_death
from .listeners import cannot_bind, listeners_of, readable, rewritten
from .settings import change

LOCALHOST = Kind(
    "config.localhost_elsewhere",
    symptom="etcd exits at start, and names an address that is in none of its files.",
    cause="It listens on localhost, and DNS answers for that name, often through a search domain. "
    "/etc/hosts lacks the name, or is not asked first.",
    fix="It is made to listen on 127.0.0.1.",
    errors=("bind: cannot assign requested address", "lookup localhost"),
)
_UNBOUND = re.compile(r"listen tcp \[?([\da-f.:]+?)\]?:(\d+): bind: cannot assign")
_UNRESOLVED = "listen tcp: lookup localhost"


@check
def localhost_elsewhere(model: Model, _options: Options) -> Iterator[Finding]:
    for member in readable(model.members):
        named = [(name, url) for name, url in listeners_of(member) if url.host == "localhost"]
        cause = cause_of_death(member) if named and member.state is not State.RUNNING else None
        if not cause or not is_since_last_edit(member, cause):
            continue
        if how := _how_it_resolves(member, named, telling_text(cause.line)):
            loopback = {url: [replace(url, host="127.0.0.1")] for _name, url in named}
            settings = {name: rewritten(member, name, loopback) for name, _url in named}
            fix = automatic("Make it listen on 127.0.0.1 instead.", change(member, settings))
            summary = f"{member} is set to listen on localhost, and there that name {how}."
            yield cannot_bind(LOCALHOST, member, list(settings), summary, fix)


def _how_it_resolves(member: Member, named: list[tuple[str, Url]], last_words: str) -> str | None:
    if _UNRESOLVED in last_words:
        return "does not resolve"
    if not (found := _UNBOUND.search(last_words)):
        return None
    address, port = found[1], int(found[2])
    is_written = any(url.host == address for _name, url in listeners_of(member))
    is_loopback = address == "::1" or address.startswith("127.")
    is_its_port = any(url.port == port for _name, url in named)
    return f"resolves to {address}, which the host lacks" if is_its_port and not (is_written or is_loopback) else None
