"""Why plain `etcdctl` fails in root's login shell although the member answers."""

from __future__ import annotations

from collections.abc import Iterator

from ......module_utils._host.redaction.profile_text import PROFILE
from ....common.errors import RaftmendError
from ....common.finding_kinds import Kind, Severity
from ....common.wording import listed
from ....discovery.credentials import demands_certificate
from ....inventory.options import Options
from ....model.addresses import LISTEN, urls_of
from ....model.cluster import Model
from ....model.services import Member
from ...findings import Finding, Fix, advice, on_request
from ...registry import check
from .etcdctl_profile import install, main_member, settings_for
from .login_shell import V2_NAMES, V3_NAMES, Login, read_login

_FUNCTION = f"On request, {PROFILE} gives root an etcdctl function that supplies the settings and exports nothing."
NO_SETTINGS = Kind(
    "client.etcdctl_no_tls",
    symptom="`etcdctl member list` times out on a healthy member. The 0x number in its warning means nothing.",
    cause="The shell lacks the TLS settings that etcd's unit has, so etcdctl speaks plain HTTP to 127.0.0.1:2379.",
    fix=f"{_FUNCTION} The role raftmend.etcd.etcdctl_shell does the same.",
    errors=(
        "etcd-endpoints://0xc000.../127.0.0.1:2379",
        "last connection error: connection closed",
        "error reading server preface: EOF",
        "Error: context deadline exceeded",
    ),
)
WRONG_NAMES = Kind(
    "client.etcdctl_wrong_names",
    symptom="etcdctl times out although the shell exports its certificates.",
    cause="The variables have the names of the other API: ETCDCTL_CA_FILE is v2's, and ETCDCTL_CACERT is v3's.",
    fix=_FUNCTION,
    errors=("unrecognized environment variable ETCDCTL_CA_FILE",),
)
CONFLICT = Kind(
    "client.etcdctl_conflict",
    symptom="Plain etcdctl works, and a script or alias that passes flags, such as kubespray's etcdctl.sh, does not.",
    cause="A login file exports ETCDCTL_ variables. From 3.4, etcdctl refuses a flag whose variable is set too.",
    fix=f"{_FUNCTION} It takes back exports made in /etc; those in root's own files are yours to remove.",
    errors=("conflicting environment variable is shadowed by corresponding command-line flag",),
)
_LEAVES = "Flags, your own variables and scripts such as etcdctl.sh keep working."


@check
def etcdctl_in_a_shell(model: Model, _options: Options) -> Iterator[Finding]:
    for host in model.hosts.values():
        member = main_member([member for member in model.members if member.host is host])
        # Where the member itself does not answer, the shell is not why etcdctl fails.
        if member and member.is_up and (login := read_login(host)):
            yield from _conflicts(member, login)
            yield from _lacks(member, login)


def _conflicts(member: Member, login: Login) -> Iterator[Finding]:
    # From 3.6 on, etcdctl has no v2 commands and ignores the variable.
    is_v2 = login.value("ETCDCTL_API") == "2" and not (member.version and member.version >= (3, 6))
    refuses = (not member.version or member.version >= (3, 4)) and not is_v2
    victims = {
        wrapper.place: names
        for wrapper in (*login.wrappers, *login.scripts)
        if (names := [V3_NAMES[flag] for flag in wrapper.flags if V3_NAMES.get(flag) in login.exported])
    }
    if not refuses or not victims:
        return
    exports = {name: login.exported[name]["place"] for names in victims.values() for name in names}
    early = all(_comes_before_ours(place) for place in exports.values())
    by_hand = advice(f"Remove the exports at {listed(exports.values())}. The role etcdctl_shell needs none.")
    text = f"Write {PROFILE}, which stops exporting them and hands them to plain etcdctl alone."
    can_mend = early and not any(wrapper.flags for wrapper in login.wrappers)
    yield Finding(
        CONFLICT,
        Severity.INFO,
        (member.host.name,),
        f"Root's login shell exports {listed(exports)}, so etcdctl refuses the same flags from {listed(victims)}.",
        _install(member, text, unexport=True) if can_mend else by_hand,
        tuple(("exported", place) for place in dict.fromkeys(exports.values())),
    )


def _comes_before_ours(place: str) -> bool:
    return place.startswith("/etc/") and not (place.startswith("/etc/profile.d/") and place > PROFILE)


def _lacks(member: Member, login: Login) -> Iterator[Finding]:
    named = [(wrapper.place, wrapper.missing) for wrapper in login.wrappers]
    named += [(variable["place"], variable["missing"]) for variable in login.exported.values()]
    if gone := [(place, path) for place, paths in named for path in paths]:
        yield _stale(member, gone)
        return
    if any(wrapper.configures for wrapper in login.wrappers):
        return
    default = "2" if member.version and member.version < (3, 4) else "3"
    api = "3" if member.version and member.version >= (3, 6) else login.value("ETCDCTL_API") or default
    # Both APIs read ETCDCTL_ENDPOINTS.
    own, other = (V2_NAMES, V3_NAMES) if api == "2" else (V3_NAMES, V2_NAMES)
    endpoints = login.value(V3_NAMES["endpoints"]) or login.value(own["endpoints"])
    lacking = [name for name in _needed(member, endpoints) if name == "endpoints" or not login.value(own[name])]
    if not lacking:
        return
    misnamed = {other[name]: login.exported[other[name]]["place"] for name in lacking if other[name] in login.exported}
    wanted = listed((V3_NAMES if name == "endpoints" else own)[name] for name in lacking)
    reason = f"API v{api} does not read {listed(misnamed)}" if misnamed else f"the shell has no {wanted}"
    yield Finding(
        WRONG_NAMES if misnamed else NO_SETTINGS,
        Severity.INFO,
        (member.host.name,),
        f"Plain `etcdctl` fails in root's login shell although etcd is up: {reason}.",
        _install(member, f"Write {PROFILE}, which gives root's etcdctl the settings. {_LEAVES}"),
        (*(("exported", place) for place in dict.fromkeys(misnamed.values())), *_where_settings_are(member)),
    )


def _needed(member: Member, endpoints: str) -> list[str]:
    """The settings without which etcdctl cannot talk to this member. Endpoints that the operator chose are kept."""
    urls = urls_of(member.live_config, LISTEN["client"])
    at_default = [url for url in urls if url.port == 2379 and (url.is_wildcard or url.is_local)]
    dialled = urls if endpoints else at_default or urls
    plain = not endpoints.startswith("https://") and any(not url.is_tls for url in dialled)
    tls = [] if plain or not urls else ["cacert", *(["cert", "key"] if demands_certificate(member, "client") else [])]
    return tls if endpoints or at_default else ["endpoints", *tls]


def _where_settings_are(member: Member) -> list[tuple[str, str]]:
    warns = not member.version or member.version >= (3, 4)
    rows = [("note", "the endpoint is not down, and the 0x number in etcdctl's warning means nothing")] if warns else []
    files = dict.fromkeys(variable.place.path for variable in member.launch.env if variable.name in V3_NAMES.values())
    return rows + [("settings", f"in {path}, which only etcd's unit reads") for path in files]


def _stale(member: Member, gone: list[tuple[str, str]]) -> Finding:
    places = listed(place for place, _unused in gone)
    ours = all(place.startswith(f"{PROFILE}:") for place, _unused in gone)
    return Finding(
        NO_SETTINGS,
        Severity.INFO,
        (member.host.name,),
        "Plain `etcdctl` fails in root's login shell although etcd is up: it is given files that do not exist.",
        _install(member, f"Write {PROFILE} anew.") if ours else advice(f"Correct or remove {places}."),
        tuple(("missing", f"{path}  ({place})") for place, path in gone),
    )


def _install(member: Member, text: str, unexport: bool = False) -> Fix:
    try:
        return on_request(text, install(member.host, settings_for(member), member, unexport))
    except RaftmendError as error:
        return advice(str(error))
