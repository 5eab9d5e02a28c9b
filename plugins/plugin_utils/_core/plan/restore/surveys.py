"""What each member's host has for a restore: a tool of the right release, and room."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .....module_utils._host.apply.etcd_programs import tool_names
from .....module_utils._host.protocol import Programs, Setup, SurveyMember
from ...common.json_type import Json
from ...diagnosis.by_hand.service import has_own_files
from ...diagnosis.checks.storage.database import size_text
from ...model.restorations import name_of
from ...model.services import Member
from ..membership.obstacles import RESERVE
from ..targets import target
from ..types import Step


def setup_of(member: Member) -> Setup:
    return target(member, member, member.cluster).after


def programs_of(member: Member) -> Programs:
    process, launch = member.process, member.launch
    etcd = launch.program if launch.mounts is None and launch.program.startswith("/") else ""
    if process and process.program == "etcd" and process.exe and (process.in_container or not etcd):
        etcd = f"/proc/{process.pid}/root{process.exe}"
    return Programs(etcd, launch.image, member.version[:2] if member.version else None)


def _output(member: Member) -> str:
    return f"survey of {name_of(member)} on {member.host.name}"


def survey_steps(members: Iterable[Member], backup_dir: str) -> Iterator[Step]:
    for member in members:
        if has_own_files(member) and member.storage.path:
            survey = SurveyMember(_output(member), setup_of(member), programs_of(member), backup_dir)
            yield Step(member.host.name, "look for a restore tool, and for room", (survey,))


class Surveys:
    def __init__(self, members: Iterable[Member], outputs: Mapping[str, Any]) -> None:
        self.of: dict[Member, Json] = {member: outputs[_output(member)] for member in members}
        self.releases = [(each["release"][0], each["release"][1]) for each in self.of.values() if each["release"]]
        lenders = [self.lender(member) for member in self.of]
        # All members must come to one revision.
        self.can_bump = all(lender and self.of[lender]["can_bump"] for lender in lenders)

    def lender(self, member: Member) -> Member | None:
        """The member whose restore tool it uses. That is its own, unless another's can do more."""
        same = (
            other for other, each in self.of.items() if each["tool"] and each["release"] == self.of[member]["release"]
        )
        return max(same, key=lambda other: (self.of[other]["can_bump"], other is member), default=None)

    def obstacles(self, size: int, holder: str | None) -> Iterator[tuple[str, str]]:
        """`holder` is the host that has the snapshot already."""
        for member, survey in self.of.items():
            reasons = [self._why_no_tool(member), *why_no_room(survey, self._needs(member, size, holder))]
            if survey["member_is_mount_point"]:
                reasons.append(f"{member.storage.path}/member is a mount point, and so cannot be moved aside.")
            yield from ((member.host.name, why) for why in reasons if why)

    def _why_no_tool(self, member: Member) -> str | None:
        release = self.of[member]["release"]
        if not release:
            return f"The release of {member} is not known, since its program or its image was not found."
        if self.lender(member):
            return None
        return (
            f"A restore needs the {' or '.join(tool_names(release))} of etcd {release[0]}.{release[1]}. No member has "
            "one beside etcd, in its image or on its PATH. Install it on one of their hosts, such as in /usr/local/bin."
        )

    def _needs(self, member: Member, size: int, holder: str | None) -> dict[str, int]:
        """The pieces of a transfer go as the file grows, and the file goes when it has been restored."""
        disks, receives = self.of[member]["disks"], member.host.name != holder
        shares = disks["spool"]["device"] == disks["data"]["device"]
        has_pieces = not shares if receives else len(self.of) > 1
        wal = 0 if disks["wal"]["device"] == disks["data"]["device"] else RESERVE
        return {"data": size * (1 + receives) + RESERVE, "spool": size * has_pieces, "wal": wal}


def why_no_room(survey: Json, needs: Mapping[str, int]) -> Iterator[str]:
    """`needs` has bytes by the names of the survey's disks, of which several may be one."""
    disks, totals = survey["disks"], Counter[int]()
    for name, size in needs.items():
        totals[disks[name]["device"]] += size
    for name in (name for name, size in needs.items() if size):
        disk = disks[name]
        if (needed := totals.pop(disk["device"], 0)) > disk["free"]:
            yield (
                f"The disk of {disk['path']} has {size_text(disk['free'])} free to write, and {size_text(needed)} "
                "are needed there. Make room first."
            )
