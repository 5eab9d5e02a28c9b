"""What `preflight` finds. Every playbook knows these ids, since all of them read the same raftmend_ignore."""

from __future__ import annotations

from ....common.finding_kinds import Kind

UNREACHABLE = Kind(
    "preflight.host_unreachable",
    symptom="The installer would stop at this host.",
    cause="The host is off, or Ansible cannot log in, become root or run Python there.",
    fix="Start the host, or correct its connection variables in the inventory. Then run preflight again.",
)
ETCD_PRESENT = Kind(
    "preflight.etcd_present",
    symptom="preflight tries neither the ports nor the disk of a host.",
    cause="etcd runs there, or a unit or a manifest is there to start it.",
    fix="Check that etcd with `diagnose`. If it is a leftover, remove it and run preflight again.",
)
INVALID_VALUE = Kind(
    "preflight.invalid_value",
    symptom="The installer would stop, or write settings that etcd refuses.",
    cause="An address, a range, a member's name, the quota or the data directory is written wrongly in the inventory.",
    fix="Correct the variable in the inventory.",
)
ADDRESS_ABSENT = Kind(
    "preflight.address_absent",
    symptom="etcd would exit at its start, because it cannot listen.",
    cause="No interface of the host has the address in `ip`, `ip6` or `etcd_address`, or none of them is set and the "
    "host has no default route.",
    fix="Set the variable to an address that the host has. An address that a NAT forwards belongs into `access_ip`.",
    errors=("bind: cannot assign requested address",),
)
ACCESS_ADDRESS = Kind(
    "preflight.access_address",
    symptom="etcd would start, and nobody would reach it.",
    cause="The others dial `access_ip` or `etcd_access_address`. That is not where etcd listens, and nothing forwards "
    "the connections.",
    fix="Correct or remove the variable. If a NAT is meant to forward that address, open ports 2379 and 2380 in it.",
)
DUPLICATE_ADDRESS = Kind(
    "preflight.duplicate_address",
    symptom="Two members would have the same URL, and the cluster would not form.",
    cause="Two hosts have one address in the inventory or on their default routes, or two names lead to one machine.",
    fix="Give each host an address of its own, and set it as `ip` in the inventory.",
    errors=("has duplicate url",),
)
RANGE_OVERLAP = Kind(
    "preflight.range_overlap",
    symptom="The cluster would form, and lose hosts once pods or services get their addresses.",
    cause="The pod or service range holds a host's address, or overlaps its network or the other range.",
    fix="Choose a range that no host and no other range uses. That is hard to change after the installation.",
)
DUPLICATE_NAME = Kind(
    "preflight.duplicate_name",
    symptom="Two members would be taken for one.",
    cause="They have the same `etcd_member_name`, or the same hostname, after which kubeadm names them.",
    fix="Give each host a name of its own.",
)
DNS = Kind(
    "preflight.dns",
    symptom="A host would not find a member that it dials by name.",
    cause="Its resolver does not know the name in `etcd_access_address`, or gives another address for it.",
    fix="Correct the DNS record, or /etc/hosts or /etc/resolv.conf on the hosts that are named.",
)
PORT_TAKEN = Kind(
    "preflight.port_taken",
    symptom="etcd would exit at its start, because it cannot listen.",
    cause="Another program holds port 2379 or 2380, or the host does not let root listen there.",
    fix="Stop that program and keep it from starting at boot, or move it to another port.",
    errors=("bind: address already in use",),
)
BLOCKED = Kind(
    "preflight.blocked",
    symptom="The cluster would not form, or kube-apiserver would not reach a member.",
    cause="A firewall drops or rejects connections to port 2379 or 2380, or a route is missing.",
    fix="Open the ports between these hosts, or add the route.",
)
LARGE_PACKETS = Kind(
    "preflight.large_packets",
    symptom="ping and `nc` work, and etcd's TLS handshakes would hang.",
    cause="Something on the path has a smaller MTU than the hosts, and silently drops what does not fit.",
    fix="Find the limit with `ping -M do -s 1472 HOST`. Lower the hosts' MTU to it, or raise the MTU of the path.",
)
WRONG_ANSWER = Kind(
    "preflight.wrong_answer",
    symptom="Connections would open, and reach something other than the member.",
    cause="A port forward, a transparent proxy or another machine with the same address takes the connections.",
    fix="Look for NAT rules with `nft list ruleset` or `iptables -t nat -S`, and for a second holder of the address.",
)
CLOCK_SKEW = Kind(
    "preflight.clock_skew",
    symptom="A host would take new certificates for not yet valid, and members would warn of clock drift.",
    cause="A host's clock differs from the others' by more than raftmend_clock_skew_ms.",
    fix="Synchronise it, and make sure with `timedatectl` that it stays so.",
)
PROXY = Kind(
    "preflight.proxy",
    symptom="curl may work, while etcd, etcdctl or kube-apiserver would dial a proxy instead of the members.",
    cause="systemd's default environment or /etc/environment sets a proxy, and NO_PROXY does not cover the members.",
    fix="Add the members' addresses to NO_PROXY in the same place.",
)
LEFTOVER_DATA = Kind(
    "preflight.leftover_data",
    symptom="The new etcd would start as a member of an old cluster, and refuse its new peers.",
    cause="The data directory holds the WAL or the database of an earlier etcd.",
    fix="Make sure that no cluster needs that data, and move it away.",
    errors=("cluster ID mismatch",),
)
DATA_DIR = Kind(
    "preflight.data_dir",
    symptom="etcd would not start, or would lose its data at each reboot.",
    cause="The data directory cannot be written, does not answer, or lies in memory.",
    fix="Mount a disk that can be written there, or set `etcd_data_dir` to a directory on one.",
)
DISK_SPACE = Kind(
    "preflight.disk_space",
    symptom="etcd would crash once it cannot extend its WAL or its database.",
    cause="The disk has no room for a database as large as the quota and for the WAL, or is fuller than "
    "raftmend_full_percent.",
    fix="Free space on that disk, grow it, or set `etcd_data_dir` to a directory on another.",
)
SLOW_DISK = Kind(
    "preflight.slow_disk",
    symptom="Requests would take long or time out, and the leader would change often.",
    cause="Most fsyncs in the data directory took longer than raftmend_slow_disk_ms.",
    fix="Give etcd a faster disk, or one of its own. `iostat -x 1` shows who else uses it.",
)
