"""Which member a name stands for, and the steps that take it out of its cluster."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass

from .....module_utils._host.protocol import MarkMember
from ...common.errors import RaftmendError
from ...common.wording import listed
from ...diagnosis.by_hand.service import has_own_files
from ...diagnosis.checks.member.members import host_of
from ...diagnosis.checks.member.rebuilding import own_entry
from ...discovery.installers.known import INSTALLERS
from ...model.cluster import Cluster, Model, StoredMember
from ...model.marks import RETIRED, Mark, mark_name
from ...model.services import Member
from ..types import OUTSIDE_LIMIT, Step
from .obstacles import NO_QUORUM, is_up, why_not_its_id
from .roster import Roster, parked_manifest, stopping


@dataclass(frozen=True)
class Leaver:
    cluster: Cluster
    # None once it is out of the member list.
    entry: StoredMember | None
    # None where its host was not read, or has no etcd any more.
    member: Member | None
    # The inventory's name for its host, if that has one.
    host: str | None

    @property
    def label(self) -> str:
        return self.host or (self.entry and (self.entry.name or self.entry.id)) or ""

    @property
    def staying(self) -> list[StoredMember]:
        return [entry for entry in self.cluster.stored if entry != self.entry and not entry.is_learner]

    @property
    def voters(self) -> list[Member]:
        """Those that stay. The leader comes first."""
        found = (member for member in self.cluster.members if member.votes and member.stored in self.staying)
        return sorted(found, key=lambda member: not member.is_leader)

    def is_called(self, word: str) -> bool:
        if self.entry:
            names, own_id = (self.entry.name,), self.entry.id
        else:
            names, own_id = (
                (self.member.name if self.member else "",),
                (self.member and self.member.storage.member_id) or "",
            )
        # etcdctl prints an ID in hex, and as JSON in decimal.
        return word in names or (bool(own_id) and word.lower().lstrip("0") in (own_id, str(int(own_id, 16))))

    def __str__(self) -> str:
        who = f"{self.entry.name or 'an unstarted entry'} ({self.entry.id})" if self.entry else "an unlisted etcd"
        return f"{who} on {self.host}" if self.host else who


def everyone(model: Model) -> list[Leaver]:
    found = []
    for cluster in model.clusters:
        read = [Leaver(cluster, own_entry(member), member, member.host.name) for member in cluster.members]
        unread = (entry for entry in cluster.stored if entry not in {each.entry for each in read})
        found += [*read, *(Leaver(cluster, entry, None, host_of(model, entry)) for entry in unread)]
    return found


def find_leavers(model: Model, word: str) -> list[Leaver]:
    """A host stands for its member in each cluster, such as the main one and that for events."""
    candidates = everyone(model)
    on_host = [each for each in candidates if each.host == model.aliases.get(word, word)]
    named = [each for each in candidates if each.is_called(word)]
    found = list(dict.fromkeys([*on_host, *named]))
    if len(found) > 1 and (found != on_host or len({each.cluster for each in found}) < len(found)):
        raise RaftmendError(
            f"raftmend_member={word} fits {listed(map(str, found))}. Give the ID of the one to remove. "
            "Nothing was changed."
        )
    if found and not on_host and word in (*model.inventory, *model.aliases):
        raise RaftmendError(
            f"{word} is a host of the inventory, and also the name of {found[0]}. Give the ID of the one to remove. "
            f"Nothing was changed. The members are {listed(map(str, candidates), most=12)}."
        )
    return found


def why_it_stays(leaver: Leaver) -> Iterator[str]:
    """No consent lifts these."""
    cluster, member, staying = leaver.cluster, leaver.member, leaver.staying
    keepers = (INSTALLERS[each.installer] for each in cluster.members)
    if keeper := next((installer for installer in keepers if not installer.repairs), None):
        yield keeper.removal(leaver.label)
    elif leaver.entry and not staying:
        yield "It is the cluster's only voter."
    elif not cluster.has_quorum or not cluster.stored:
        yield NO_QUORUM
    elif member and (why := why_not_its_id(member, leaver.entry)):
        yield why
    elif down := _down_beyond_quorum(leaver):
        yield (
            f"Without it, {len(staying) - len(down)} of {len(staying)} voters would be up, which is no quorum. "
            f"First mend or remove {listed(entry.name or entry.id for entry in down)}."
        )
    elif leaver.entry and not any(voter.host.changeable for voter in leaver.voters):
        yield "A member that stays must make the request. Put one into the inventory, and within --limit."
    elif member and not member.host.changeable:
        yield f"It could not be stopped, since {member.host.name} {OUTSIDE_LIMIT} Add that host to it."


def _down_beyond_quorum(leaver: Leaver) -> list[StoredMember]:
    down = [entry for entry in leaver.staying if not is_up(leaver.cluster, entry)]
    return down if len(leaver.staying) - len(down) <= len(leaver.staying) // 2 else []


def removal_steps(leaver: Leaver, roster: Roster, reason: str, run_id: str) -> Iterator[Step]:
    """A stop before the removal lets its clients move on at once. But the last of two voters has no quorum alone."""
    cluster, member, reasons = leaver.cluster, leaver.member, (reason,)
    stops_first = bool(member and has_own_files(member) and cluster.up - member.votes >= cluster.quorum)
    removal = [roster.remove(leaver.entry, leaver.voters, reasons, stops_first)] if leaver.entry else []
    if not member or not has_own_files(member):
        yield from removal
        return
    host, title = member.host.name, f"stop {member.unit or 'etcd'}, and keep it stopped"
    mark = Mark(RETIRED, manifest=parked_manifest(member, run_id))
    retiring = MarkMember(mark_name(member.unit, member.pod), asdict(mark))
    if removal and stops_first:
        stop = stopping(member, [voter.stored.id for voter in leaver.voters if voter.stored])
        yield Step(host, title, (stop,), reasons, availability=roster.availability(member))
        yield from removal
        yield Step(host, "note on this host that its member was removed", (retiring,), reasons)
    else:
        yield from removal
        yield Step(host, title, (stopping(member, (), is_listed=False), retiring), reasons)
