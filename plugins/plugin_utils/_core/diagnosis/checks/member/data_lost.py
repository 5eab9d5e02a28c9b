"""A member that the cluster knows, and whose data is not where it looks."""

from __future__ import annotations

from collections.abc import Iterator

from ......module_utils._host.etcd.storage import IN_MEMORY
from ....common.finding_kinds import Kind
from ....formats.logs.explain import telling_text
from ....formats.logs.lines import parse_line
from ....inventory.options import Options
from ....model.cluster import Model
from ....model.data_verdict import BOOTSTRAPPED, FORGOTTEN, loss_line, verdict_on
from ....model.services import Member
from ... import capabilities
from ...findings import Finding, Fix, advice
from ...registry import check
from .best_data import best_database
from .members import outage
from .missing_data import described, has_lost_data, is_only_misplaced, own_old_data, place_of, unused_data, way_back
from .recovering import has_playbooks, recovery

DATA_LOST = Kind(
    "member.data_lost",
    symptom="A member that the cluster knows exits as it starts, or would.",
    cause="Its WAL is gone: the volume is not mounted, a symlink is broken, data-dir has changed, or the directory "
    "was emptied.",
    fix="Mount the volume. If the data is gone for good, the member is rebuilt on request. It is never started.",
    errors=(BOOTSTRAPPED, FORGOTTEN),
)


@check
def lost_data(model: Model, _options: Options) -> Iterator[Finding]:
    return (_lost(member, model) for member in model.members if has_lost_data(member))


def _lost(member: Member, model: Model) -> Finding:
    places = (capabilities.chooses(member, "data-dir"), capabilities.chooses(member, "wal-dir"))
    running, line = member.live_config.text("data-dir"), loss_line(member)
    moved = running != member.config.text("data-dir")
    return Finding(
        DATA_LOST,
        outage(member),
        (member.host.name,),
        _summary(member),
        advice(f"Set data-dir back to {running}, or move the data while etcd is stopped.")
        if moved
        else _from_its_database(member, model) or way_back(member),
        (
            ("setting", str(member.config.origin("data-dir") or "data-dir is not set")),
            *(("nearby", described(member, other)) for other in unused_data(member)),
            *([("log", telling_text(parse_line(line)))] if line else []),
        ),
        risk="it still runs, and will not survive a restart" if member.is_up else member.cluster.risk,
        breaks=capabilities.all_of(
            capabilities.belongs(member), capabilities.chooses(member, "initial-cluster"), *places
        ),
        needs=capabilities.all_of(*places),
    )


def _from_its_database(member: Member, model: Model) -> Fix | None:
    """For the only member. Among several, the finding of the lost quorum names the best database."""
    cluster = member.cluster
    # kubeadm's first node is set up as the only one, so its database must say so too.
    if cluster.size > 1 or cluster.unread or not set(model.etcd_hosts) <= set(model.hosts):
        return None
    if is_only_misplaced(member) or not has_playbooks(cluster) or not best_database(cluster):
        return None
    return advice(
        "Keep its data directory, and do not start it. If the WAL was only moved, put it back. "
        f"Otherwise go on from its database, which is at revision {member.data.revision} and likely newer than your "
        f"backup. It may lack the last few writes. {recovery(model, member)}"
    )


def _summary(member: Member) -> str:
    found = f"{member.storage.path or 'its data directory'} {verdict_on(member).how}"
    if unmounted := member.data.unmounted:
        return f"{member} lacks its data, since {unmounted.point} is not mounted: {found}."
    if link := member.data.broken_link:
        return f"{member} cannot reach its data: {link.path} is a symlink to {link.target}, which does not exist."
    if old := own_old_data(member):
        return f"{member} looks for its data in the wrong place: {found}, and its data is in {place_of(old)}."
    if member.storage.filesystem in IN_MEMORY:
        return f"{member} has lost its data, which lay on {member.storage.filesystem}: {found}."
    return f"{member} has lost its data: {found}."
