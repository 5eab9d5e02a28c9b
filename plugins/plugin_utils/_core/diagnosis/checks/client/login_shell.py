"""What etcdctl gets in root's login shell, worked out from what the host read in its login files."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, field

from ......module_utils._host.redaction.profile_text import PROFILE
from ....common.json_type import Json
from ....model.host import Host
from .etcdctl_profile import takes_exports_back

V3_NAMES = {name: f"ETCDCTL_{name.upper()}" for name in ("endpoints", "cacert", "cert", "key")}
V2_NAMES = {
    "endpoints": "ETCDCTL_ENDPOINT",
    "cacert": "ETCDCTL_CA_FILE",
    "cert": "ETCDCTL_CERT_FILE",
    "key": "ETCDCTL_KEY_FILE",
}


@dataclass(frozen=True)
class Wrapper:
    """An alias, a function or a script that calls etcdctl."""

    place: str
    flags: tuple[str, ...]
    # It gives etcdctl TLS settings in some way.
    configures: bool
    missing: tuple[str, ...]

    @property
    def is_ours(self) -> bool:
        return self.place.startswith(f"{PROFILE}:")


@dataclass
class Login:
    program: str
    # The host's event for each variable, with its value and the place that exports it.
    exported: dict[str, Json] = field(default_factory=dict)
    # What the word `etcdctl` runs before the real program, and the scripts of other names.
    wrappers: list[Wrapper] = field(default_factory=list)
    scripts: list[Wrapper] = field(default_factory=list)

    def value(self, name: str) -> str:
        return str(self.exported.get(name, {}).get("value") or "")


def read_login(host: Host) -> Login | None:
    """None where there is no etcdctl."""
    facts = host.inspected.get("host", {}).get("login") if host.is_root else None
    if not facts:
        return None
    login = Login(facts["program"])
    for script in facts["scripts"]:
        is_etcdctl = posixpath.basename(script["path"]) == "etcdctl"
        (login.wrappers if is_etcdctl else login.scripts).append(_wrapper(script, script["path"]))
    assigned: dict[str, Json] = {}
    for event in facts["events"]:
        if event["kind"] == "wrapper":
            login.wrappers.append(_wrapper(event, event["place"]))
            for name in V3_NAMES.values() if login.wrappers[-1].is_ours and takes_exports_back(host) else ():
                login.exported.pop(name, None)
        elif event["kind"] == "unset":
            assigned.pop(event["name"], None)
            login.exported.pop(event["name"], None)
        else:
            name = event["name"]
            assigned[name] = event if event["value"] is not None else assigned.get(name, event)
            if assigned[name]["value"] and (event["kind"] == "export" or name in login.exported):
                login.exported[name] = {**assigned[name], "place": event["place"]}
    return login


def _wrapper(facts: Json, place: str) -> Wrapper:
    tls = {*V3_NAMES.values(), *V2_NAMES.values()}
    configures = bool(facts["flags"] or facts["sources"] or tls.intersection(facts["sets"]))
    # Our own function mentions the flags only to let the user's win.
    flags = () if place.startswith(f"{PROFILE}:") else tuple(facts["flags"])
    return Wrapper(place, flags, configures, tuple(facts["missing"]))
