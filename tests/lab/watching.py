"""What a run may not leave behind on a host: a changed file, or a warning in etcd's log."""

import re
from collections import Counter

from .cluster import Cluster
from .host import Host

# The data directory, logs and the container runtime's state change by themselves.
# Programs are hard links into the cache, whose ctime moves whenever another lab links them, so those get their mtime.
FILES = """
find /etc /usr/local /opt /root /home /tmp /var/tmp /var/backups /var/lib -xdev \
    \\( -path /var/lib/kubelet -o -path /var/lib/containerd -o -path /var/lib/systemd -o -name member \
        -o -name .ansible \\) -prune -o -type d -printf '%p %m %u\\n' \
    -o -links +1 -perm -u=x -printf '%p %m %u %s %T@\\n' -o -printf '%p %m %u %s %C@\\n'
"""
_WARNING = re.compile(r'"level":"(warn|error|fatal|panic)"| [WEC] \| |^WARNING|rejected connection|TLS handshake error')
# A busy machine causes these by itself.
_SLOW = re.compile(
    r"took too long|request stats|slow fdatasync|sync duration|overloaded|heartbeat|ReadIndex|read index"
    r"|clock (drift|difference)"
)
# A member reports on its peers every few seconds, so one that booted later can still show up once all of them serve.
_LATE_PEER = re.compile(
    r"(prober detected unhealthy status|health check for peer).*(connection refused|no route to host)"
)


def files(host: Host) -> set[str]:
    """Each file with its mode, owner, size and time of change."""
    return set(host.run(FILES).stdout.splitlines())


def warnings(cluster: Cluster, host: Host) -> Counter[str]:
    lines = [line for line in cluster.etcd_log(host).splitlines() if _WARNING.search(line)]
    # Under systemd, etcd before 3.4 gives the journal a line's level, and leaves it out of the text.
    lines += host.run("journalctl --quiet --output=cat --priority=warning _COMM=etcd").stdout.splitlines()
    return Counter(line for line in lines if not _SLOW.search(line) and not _LATE_PEER.search(line))
