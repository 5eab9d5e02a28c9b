"""The ports on which etcd could not listen."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...common.finding_kinds import Severity
from ...common.json_type import Json
from ...common.steps import Step, paragraphs
from ...common.wording import listed
from ...inventory.options import Options
from ...model.candidates import Candidate, Site
from ..checks.preflight.kinds import PORT_TAKEN
from ..findings import Finding, advice


def ports_text(ports: Iterable[int]) -> str:
    numbers = sorted(set(ports))
    return f"port{'s' if numbers[1:] else ''} {listed(numbers)}"


def taken(site: Site, _options: Options) -> Iterator[Finding]:
    for member in site.members:
        refusals = [each for each in member.examined.get("listener", {}).get("ports", ()) if "error" in each]
        # A host with only IPv6 has no 127.0.0.1, which is no fault.
        if (loopback := member.examined.get("loopback")) and loopback["is_taken"]:
            refusals.append(loopback)
        by_cause: dict[str, list[Json]] = {}
        for refusal in refusals:
            by_cause.setdefault(_cause(refusal), []).append(refusal)
        yield from (_finding(member, cause, each) for cause, each in by_cause.items())


def _cause(refusal: Json) -> str:
    if not refusal["is_taken"]:
        return f"the host refuses that ({refusal['error']})"
    programs = listed(holder["program"] for holder in refusal["holders"] if holder["program"])
    return f"{programs or 'another program'} is already there"


def _finding(member: Candidate, cause: str, refusals: list[Json]) -> Finding:
    ports = sorted({refusal["port"] for refusal in refusals})
    holders = (holder for refusal in refusals for holder in refusal["holders"] if holder["pid"])
    look = Step(member.name, "see what uses it", f"ss -tanp '{' or '.join(f'sport = :{port}' for port in ports)}'")
    is_taken = refusals[0]["is_taken"]
    return Finding(
        PORT_TAKEN,
        Severity.CRITICAL,
        (member.name,),
        f"etcd could not listen on {ports_text(ports)} of {member.name}, because {cause}.",
        advice(
            paragraphs([PORT_TAKEN.fix, str(look)])
            if is_taken
            else "Look for denials of SELinux or AppArmor in the host's journal. "
            + str(Step(member.name, "see which addresses it has", "ip address"))
        ),
        tuple(
            dict.fromkeys(
                ("holder", f"{each['program']}, process {each['pid']}, on {each['address']} port {each['port']}")
                for each in holders
            )
        ),
    )
