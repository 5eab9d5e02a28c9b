"""What the host asks just before it starts or restarts a service, whichever playbook wants that."""

import errno
import functools
import os
import socket
from typing import Container, List, Optional, Sequence, Set, Tuple

from ..errors import StepFailed
from ..etcd.grpc import try_grpc
from ..etcd.start_rule import Candidate, Peer, start_blocker, superseded_by
from ..etcd.status import MemberStatus
from ..etcd.storage import has_wal, wal_directory, wal_identity
from ..protocol import Target
from ..system.commands import run, which
from ..system.network import listening
from ..system.parallel import gather
from ..system.units import find_units
from . import journal
from .context import Context
from .entries import in_force, state_of
from .members import ClusterClient
from .restore import records

# The name and the status of each peer that answers.
Statuses = List[Tuple[str, MemberStatus]]
# It exists only while a join waits for etcd.
JOINING_DROP_IN = "raftmend-joining.conf"


def check_may_start(
    context: Context, target: Target, is_undo: bool = False, is_running: bool = False, was_up: bool = False
) -> None:
    if not is_undo:
        _check_files_are_as_planned(context, target)
    if target.program != "etcd":
        return
    setup = target.before if is_undo else target.after
    member_id, cluster_id = wal_identity(wal_directory(setup.data_dir, setup.wal_dir))
    statuses = _ask_peers(ClusterClient(context, setup.access), target, context.timeout)
    # Without a member list, the plan knows the member's ID only from the data that is in question.
    own_urls = () if target.stored_members or target.is_moving else setup.access.get("peer_urls", ())
    listed_id = _listed_at(own_urls, statuses, cluster_id)
    candidate = Candidate(
        label="etcd",
        data_path=setup.wal_dir or setup.data_dir,
        has_wal=has_wal(setup.data_dir, setup.wal_dir),
        member_id=member_id or target.member_id,
        cluster_id=cluster_id,
        expected_cluster_id=target.cluster_id,
        expected_member_id=listed_id or target.member_id,
        forces_new_cluster=setup.forces_new_cluster,
        is_up=was_up,
        joins=setup.joins,
        supersedes=[*target.supersedes, *superseded_by(records.overview(), cluster_id or target.cluster_id)],
    )
    why = records.why_half_swapped(setup.data_dir) or start_blocker(
        candidate, [_peer(name, status, is_running) for name, status in statuses]
    )
    if why:
        raise StepFailed(why)


def _ask_peers(cluster: ClusterClient, target: Target, timeout: float) -> Statuses:
    jobs = {
        index: functools.partial(cluster.etcd_client(neighbour).state, quietly=True)
        for index, neighbour in enumerate(target.neighbours)
    }
    answers = {index: MemberStatus(state) for index, state in gather(jobs, 2 * timeout + 2).items() if state}
    return [(target.neighbours[index]["name"], status) for index, status in answers.items() if status.cluster_id]


def _peer(name: str, status: MemberStatus, own_is_running: bool) -> Peer:
    return Peer(
        name=name,
        is_running=True,
        # While our own member runs, a balancer may lead back to it.
        member_id=None if own_is_running else status.member_id,
        cluster_id=status.cluster_id,
        has_leader=status.is_up,
        listed_ids=[entry["id"] for entry in status.members],
        unstarted_ids=[entry["id"] for entry in status.members if not entry["name"]],
    )


def _listed_at(peer_urls: Sequence[str], statuses: Statuses, cluster_id: Optional[str]) -> Optional[str]:
    """The ID that the peers' member list has at these peer URLs. A module reads one host, and cannot know it."""
    entries = (entry for _name, status in statuses if status.cluster_id == cluster_id for entry in status.members)
    return next((entry["id"] for entry in entries if set(entry["peer_urls"]) & set(peer_urls)), None)


def _check_files_are_as_planned(context: Context, target: Target) -> None:
    """The controller judged the settings, force-new-cluster among them. That holds while nobody else edits them."""
    ours = [entry for entry in journal.Journal(context.run).entries if entry["kind"] == "file"]
    written = {entry["path"] for entry in ours if in_force(entry)}
    planned = target.sources
    units = find_units(()) if target.unit_files else []
    added = {path for unit in units if unit["name"] == target.key for path in unit["files"]}
    edited = [path for path in planned if (state_of(path) or {}).get("sha256") != planned[path]]
    added = {path for path in added if os.path.basename(path) != JOINING_DROP_IN}
    # /lib is a link to /usr/lib, and a masked unit's file is found under the other name.
    known = set(map(os.path.realpath, target.unit_files))
    for path in [*edited, *sorted(path for path in added if os.path.realpath(path) not in known)]:
        if os.path.realpath(path) not in written:
            raise StepFailed(f"{path} has changed since it was read. Run again, to plan from what it holds now.")


def check_would_come_back(context: Context, target: Target, written: Sequence[str]) -> None:
    """Before a working process is ended. `written` are the paths that the step is about to write."""
    fault = why_no_start(context, target, written)
    if fault:
        raise StepFailed(f"{target.program} must not restart, since it would not come back: {fault}.")


def why_no_start(context: Context, target: Target, written: Sequence[str]) -> Optional[str]:
    setup = target.after
    missing = [path for path in setup.needed_files if not os.path.exists(path) and path not in written]
    faults = [f"{path} does not exist" for path in missing] + _program_faults(setup.program)
    faults += _listener_faults(target) + _endpoint_faults(target, context.timeout)
    return faults[0] if faults else None


def _program_faults(program: str) -> List[str]:
    """`program` is empty for a container, whose image holds it."""
    if not program:
        return []
    path = which(program)
    if not path:
        return [f"its program {program} is missing, or may not be run"]
    # Run it as its owner, so that whoever can replace the file does not gain root.
    answer = run([path, "--version"], timeout=30, uid=os.stat(path).st_uid)
    return [] if answer.ok else [f"`{program} --version` fails ({answer.error[:200] or 'it gives no reason'})"]


def _listener_faults(target: Target) -> List[str]:
    wanted = target.after.listeners
    sockets = listening([port for _unused, port in wanted], [target.pid] if target.pid else [])
    # The old process gives its ports back as it ends.
    own_ports: Set[int] = {port for _unused, port in target.before.listeners}
    own_ports &= {held["port"] for held in sockets}
    return listener_faults(wanted, own_ports)


def listener_faults(wanted: Sequence[Tuple[str, int]], own_ports: Container[int] = ()) -> List[str]:
    faults = []
    for address, port in wanted:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as trial:
            trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                trial.bind((address, 0 if port in own_ports else port))
            except OSError as error:
                if error.errno == errno.EADDRINUSE:
                    faults.append(f"another program listens on port {port}")
                elif error.errno == errno.EADDRNOTAVAIL:
                    faults.append(f"it is set to listen on {address}, which this host does not have")
    return faults


def _endpoint_faults(target: Target, timeout: float) -> List[str]:
    """A kube-apiserver that is given other endpoints must find its own data behind each."""
    faults = []
    for endpoint in target.new_endpoints:
        answer = try_grpc(endpoint["url"], endpoint["credentials"], 2 * timeout)
        cluster_id, known = answer.get("cluster_id"), endpoint["cluster_ids"]
        if not answer["works"]:
            faults.append(f"no etcd answers it at {endpoint['url']}")
        elif known and cluster_id and cluster_id not in known:
            faults.append(f"another cluster ({cluster_id}) answers at {endpoint['url']}")
    return faults
