"""What runs when the kill comes. A new operation is a row of OPERATIONS; the slower it is, the lower its weight."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

# For each step that has begun: how many plans are done once it ends, such as 1.25, and its host.
Steps = list[tuple[float, str]]


def numbered_steps(output: str) -> Steps:
    steps, plans = [], 0
    for number, count, host in re.findall(r"^\[(\d+)/(\d+)\] (\S+)  ", output, re.MULTILINE):
        plans += number == "1"
        steps.append((plans - 1 + int(number) / int(count), host))
    return steps


def turns_of_hosts(output: str) -> Steps:
    """A module prints no steps. One host's turn begins when that of the host before has ended."""
    ended = re.findall(r"^(?:changed|ok): \[(\S+)\]", output, re.MULTILINE)
    waiting = [host for host in ("node1", "node2", "node3") if host not in ended]
    begun = [*ended, *waiting[:1]] if "TASK [" in output else []
    return [(number / 3, host) for number, host in enumerate(begun, 1)]


@dataclass(frozen=True)
class Operation:
    name: str
    weight: int
    playbook: str | Path
    vars: Mapping[str, object] = field(default_factory=dict)
    # How many plans it carries out, one after the other.
    plans: int = 1
    steps: Callable[[str], Steps] = numbered_steps
    # Runs to its end before the fault comes.
    after: "Operation | None" = None
    # Its only steps are those that mend the fault, so it needs one that it can mend.
    needs_fault: bool = False
    # The only fault that it is drawn with. Variables with "{faulty}" get that fault's host.
    only_fault: str | None = None
    # It changes the member list. The next run must then end well, and this one follows to make the cluster whole.
    changes_members: bool = False
    then: "Operation | None" = None
    # It stops the cluster, and starts one with a new ID. The next run must then end well.
    replaces_cluster: bool = False
    # The writes since the operation before it began must be gone afterwards.
    goes_back: bool = False
    # The cluster begins without TLS, and the next run must leave it with TLS alone.
    begins_plain: bool = False
    # Nothing else takes its fault away, so the next run must end well.
    must_finish: bool = False


ROLL = Operation("a rolled setting", 11, "repair", {"raftmend_etcd_settings": {"snapshot-count": 4321}})
RENEW = Operation("renew_certs", 10, "renew_certs", {"raftmend_renew_all": True, "raftmend_renew_keys": True})
MEMBER = {"raftmend_member": "{faulty}"}
REMOVE = Operation("remove_member", 3, "remove_member", MEMBER, only_fault="no fault", changes_members=True)
ADD = replace(REMOVE, name="add_member", playbook="add_member", after=REMOVE, plans=2)
REBUILD = {"raftmend_allow": "member.data_lost"}
CONSENT = {"raftmend_allow_data_loss": True, "raftmend_allow_downtime": True}
RECOVER = Operation("recover", 5, "recover", CONSENT, 4, only_fault="the only disk that is left", replaces_cluster=True)
RESTORE = Operation(
    "restore",
    5,
    "restore",
    {**CONSENT, "raftmend_restore_from": "latest"},
    plans=2,
    after=Operation("backup", 0, "backup"),
    only_fault="no fault",
    replaces_cluster=True,
    goes_back=True,
)
MOVE = {"raftmend_allow": "config.address_absent", "raftmend_allow_downtime": True}
OPERATIONS = [
    Operation("repair", 12, "repair", needs_fault=True),
    ROLL,
    Operation("the setting module", 6, Path(__file__).with_name("setting.yml"), steps=turns_of_hosts),
    RENEW,
    Operation("backup", 4, "backup", {"raftmend_backup_schedule": "daily", "raftmend_backup_keep": 1}),
    Operation("defrag", 4, "defrag", {"raftmend_defrag_percent": 0, "raftmend_defrag_min_mb": 0}),
    Operation("rotate_ca", 3, "rotate_ca", plans=5),
    Operation("enable_tls", 3, "enable_tls", plans=6, only_fault="no fault", begins_plain=True),
    Operation("rollback of a rolled setting", 4, "rollback", after=ROLL),
    Operation("rollback of a renewal", 4, "rollback", after=RENEW),
    Operation("a rebuild", 5, "repair", REBUILD, only_fault="a lost disk", changes_members=True),
    Operation("a move of one host", 2, "repair", MOVE, only_fault="a new address", must_finish=True),
    Operation("a move of every host", 4, "repair", MOVE, only_fault="new addresses for all", must_finish=True),
    replace(REMOVE, then=ADD),
    ADD,
    RESTORE,
    RECOVER,
]
