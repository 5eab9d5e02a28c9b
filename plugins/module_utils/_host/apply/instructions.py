"""Which function carries out each instruction. `backup/` and `restore/` each have such a file of their own."""

from typing import Any, Callable, Dict

from .. import protocol
from . import (
    addresses,
    agreement,
    callers,
    changes,
    copies,
    data,
    defragment,
    gates,
    host_repairs,
    join,
    journal_reading,
    keys,
    kubeadm,
    members,
    membership,
    reclaim,
    restart,
    snapshot,
    start,
    stop,
    survey,
)
from .context import Context

Handlers = Dict[type, Callable[[Context, Any], object]]


def _write_files(context: Context, instruction: protocol.WriteFiles) -> None:
    for target in instruction.may_start:
        start.check_may_start(context, target)
    changes.write(context, instruction.changes)


def _update_peer_urls(context: Context, instruction: protocol.UpdatePeerUrls) -> None:
    cluster, target = members.ClusterClient(context, instruction.access), instruction.gate
    if target is not None:
        # A working member may be cut off by its new peer URL, so the gate must be able to spare it.
        gates.retry_until(lambda: gates.check_quorum(cluster, cluster.own(), target, downtime=False))
    members.change_peer_urls(context, cluster, instruction.change)


CHANGING: Handlers = {
    protocol.AddMember: membership.add,
    protocol.AddUser: copies.add_user,
    protocol.ChangeUnit: host_repairs.change_unit,
    protocol.Compact: reclaim.compact,
    protocol.CompareHashes: agreement.compare,
    protocol.Defragment: defragment.defragment,
    protocol.DisarmAlarm: reclaim.disarm,
    protocol.EndProcess: host_repairs.end_process,
    protocol.FollowAddresses: addresses.follow,
    protocol.GiveDirectories: host_repairs.give_directories,
    protocol.InstallCopies: copies.install,
    protocol.JoinCluster: join.join,
    protocol.KubeadmRenew: kubeadm.renew,
    protocol.MakeKey: keys.make_key,
    protocol.MakeRecipient: keys.make_recipient,
    protocol.MarkMember: membership.mark,
    protocol.MoveDataAside: data.move_aside,
    protocol.PromoteLearner: membership.promote,
    protocol.RemoveMember: membership.remove,
    protocol.RestartService: restart.restart,
    protocol.SealKey: keys.seal,
    protocol.SendFile: copies.send,
    protocol.Sign: keys.sign,
    protocol.StopService: stop.stop,
    protocol.TakeSnapshot: snapshot.take,
    protocol.UpdatePeerUrls: _update_peer_urls,
    protocol.VerifyStart: restart.verify_start,
    protocol.WaitJoined: restart.wait_joined,
    protocol.WriteFiles: _write_files,
}
READ_ONLY: Handlers = {
    protocol.ListCallers: callers.list_callers,
    protocol.ReadJournal: journal_reading.read_journal,
    protocol.SurveyHost: survey.survey,
}
