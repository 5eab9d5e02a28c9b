"""Which members hold different data, and which of them are the minority. Members go by their IDs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from ....model.cluster import Cluster
from ....model.contents import KeyHash, Progress, contents_of
from ....model.services import Member

Pair = frozenset[str]
Round = Mapping[str, KeyHash]


@dataclass(frozen=True)
class Comparison:
    rounds: tuple[Round, ...]
    progress: Mapping[str, Progress]
    # The pairs whose hashes are equal, those whose hashes are not, and those whose revisions cannot both be right.
    equal: frozenset[Pair]
    unequal: frozenset[Pair]
    drifted: frozenset[Pair]

    @property
    def involved(self) -> frozenset[str]:
        return frozenset(member for pair in self.unequal | self.drifted for member in pair)

    @property
    def hashed(self) -> frozenset[str]:
        return frozenset(member for pair in self.unequal | self.equal for member in pair)

    def differ(self, one: str, other: str) -> bool:
        return Pair((one, other)) in self.unequal | self.drifted

    def majority(self, cluster: Cluster) -> frozenset[str]:
        """The members on the side of more than half the voters, counting those that are down. Empty for no side."""
        voters = {entry.id for entry in cluster.stored if not entry.is_learner}
        for member in sorted(self.involved & voters):
            side = {other for other in self.involved if not self.differ(member, other)}
            if len(side & voters) >= cluster.quorum and not any(self.differ(*pair) for pair in combinations(side, 2)):
                return frozenset(side)
        return frozenset()

    def with_keys_outside_the_log(self, cluster: Cluster) -> frozenset[str]:
        """Their log begins empty and is too short for their revision. The others have only what it holds."""
        members = members_with(cluster, self.involved)
        if not self.involved <= set(self.progress) or any(member.data.began != "empty" for member in members):
            return frozenset()
        places = ((member, self.progress[member]) for member in self.involved)
        exceeding = frozenset(member for member, at in places if at.revision > at.last_index + 1)
        return exceeding if exceeding < self.involved else frozenset()


def members_with(cluster: Cluster, ids: Iterable[str]) -> list[Member]:
    wanted = set(ids)
    return [member for member in cluster.members if member.stored and member.stored.id in wanted]


def compare(cluster: Cluster) -> Comparison:
    # One with another member list has split off, and has a raft log of its own.
    listed = {entry.id for entry in cluster.stored}
    witnesses = {
        member.status.member_id: contents_of(member)
        for member in cluster.members
        if member.status.member_id and member.status.member_id in listed and not (member.is_stray or member.is_clone)
        if {entry.id for entry in member.status.members} in (listed, set())
    }
    rounds = tuple(answers for contents in witnesses.values() for answers in contents.rounds)
    progress = {member: contents.progress for member, contents in witnesses.items() if contents.progress}
    verdicts = {Pair(pair): _verdicts(rounds, *pair) for pair in combinations(listed, 2)}
    return Comparison(
        rounds,
        progress,
        equal=frozenset(pair for pair, said in verdicts.items() if said[-1:] == [True]),
        # While a compaction deletes the last keys, the hashes of sound members can differ for a moment.
        unequal=frozenset(pair for pair, said in verdicts.items() if said[-2:] == [False, False]),
        drifted=frozenset(Pair((a, b)) for a, b in combinations(progress, 2) if have_drifted(progress[a], progress[b])),
    )


def _verdicts(rounds: Sequence[Round], one: str, other: str) -> list[bool]:
    """Whether their hashes were equal, in each round where they covered the same revisions."""
    both = ((answers[one], answers[other]) for answers in rounds if one in answers and other in answers)
    return [a.value == b.value for a, b in both if (a.compacted, a.revision) == (b.compacted, b.revision)]


def have_drifted(one: Progress, other: Progress) -> bool:
    """A raft entry raises the revision by one at most. That holds whenever each member was asked."""
    low, high = sorted((one, other), key=lambda progress: progress.revision)
    return high.revision - low.revision > max(0, high.last_index - low.first_index)
