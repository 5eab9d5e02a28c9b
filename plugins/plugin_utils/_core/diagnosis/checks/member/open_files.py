"""A member that is out of file descriptors, and who holds them."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterator

from ....common.finding_kinds import Kind, Severity
from ....common.json_type import Json
from ....common.steps import on_host
from ....inventory.options import Options
from ....model.addresses import LISTEN, urls_of
from ....model.cluster import Model
from ....model.services import Member
from ... import capabilities
from ...findings import Finding, advice
from ...registry import check
from .members import incoming

OUT_OF_FILES = Kind(
    "member.file_descriptors",
    symptom="New connections to a member hang, while those that are open still work.",
    cause="It has used up its limit on open files, or nearly. Each client listener stops 150 short of that limit.",
    fix="End the client that holds the connections, and raise the limit.",
    errors=("too many open files", "80% of the file descriptor limit is used"),
)
# Both are etcd's own: what it keeps from each client listener, and the share at which it warns.
_RESERVED = 150
_HIGH = 0.8
# Connections come and go while they are counted.
_SLACK = 5
_AMPLE = 65536


@check
def open_files(model: Model, _options: Options) -> Iterator[Finding]:
    for member in model.members:
        facts = (member.host.inspected.get("vitals", {}).get(member.key) or {}).get("open_files")
        if not facts or not member.process:
            continue
        full = _full_listener(member, facts)
        if full or facts["open"] >= _HIGH * facts["limit"]:
            yield _finding(model, member, facts, full)


def _full_listener(member: Member, facts: Json) -> str | None:
    ports = {url.port for url in urls_of(member.live_config, LISTEN["client"])}
    for each in facts.get("accepted", ()):
        address, port = each["listener"]
        if port in ports and each["count"] >= max(facts["limit"] - _RESERVED - _SLACK, _SLACK):
            return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
    return None


def _finding(model: Model, member: Member, facts: Json, full: str | None) -> Finding:
    is_out = bool(full) or facts["open"] >= facts["limit"] - _SLACK
    holder, count, step = _main_holder(model, member, facts)
    state = "is out of file descriptors" if is_out else "is nearly out of file descriptors"
    effect = f", so {full} takes no new connection" if full else ""
    who = f"{holder} holds {count} connections to it" if holder else f"it has {facts['open']} open"
    lost = (capabilities.runs(member), capabilities.serves(member), capabilities.belongs(member))
    return Finding(
        OUT_OF_FILES,
        Severity.CRITICAL if is_out else Severity.WARNING,
        (member.host.name,),
        f"{member} {state}{effect}: its limit is {facts['limit']}, and {who}.",
        advice(" ".join(filter(None, (step, _raising(member, facts["limit"]))))),
        (("open", f"{facts['open']} of {facts['limit']}"),),
        breaks=capabilities.all_of(*lost, *map(capabilities.reaches, incoming(member))) if is_out else frozenset(),
    )


def _main_holder(model: Model, member: Member, facts: Json) -> tuple[str | None, int, str]:
    """Who holds the most connections, how many, and the step that frees them."""
    groups = [group for group in facts.get("connections", ()) if group["listener"]]
    counts: Counter[object] = Counter()
    for group in groups:
        counts[group.get("pid") or group["remote"]] += group["count"]
    key, count = counts.most_common(1)[0] if counts else (None, 0)
    if count < facts["open"] / 4:
        pid = member.process.pid if member.process else 0
        look = on_host(member.host.name, ("see what is open", f"ls -l /proc/{pid}/fd; ss -tn"))
        return None, 0, f"No one client holds most of them. {look}"
    group = next(group for group in groups if key == (group.get("pid") or group["remote"]))
    if pid := group.get("pid"):
        unit = f" in {group['unit']}" if group["unit"] else ""
        step = on_host(
            member.host.name,
            ("look at that client", f"ps -fp {pid}"),
            ("end it if it can be spared, which frees its connections", f"kill {pid}"),
        )
        return f"{group['program']} (process {pid}{unit})", count, step
    address = group["remote"]
    host = next((host.name for host in model.hosts.values() if address in host.addresses), None)
    step = on_host(host or address, ("find that client, and restart it", f"ss -tnp dport = :{group['listener'][1]}"))
    return f"a client on {f'{host} ({address})' if host else address}", count, step


def _raising(member: Member, limit: int) -> str:
    if limit >= _AMPLE:
        return ""
    if member.launch.image or not member.unit:
        return f"Then raise the limit to {_AMPLE} in what starts it: for a container, in the runtime. Restart etcd."
    unit, directory = shlex.quote(member.unit), f"/etc/systemd/system/{member.unit}.d"
    write = f"printf '[Service]\\nLimitNOFILE={_AMPLE}\\n' >{shlex.quote(f'{directory}/zz-open-files.conf')}"
    return on_host(
        member.host.name,
        ("raise the limit", f"mkdir -p {shlex.quote(directory)} && {write} && systemctl daemon-reload"),
        ("then restart etcd, while the other members work", f"systemctl restart {unit}"),
    )
