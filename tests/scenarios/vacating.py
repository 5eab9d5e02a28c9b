"""Hosts as they are before an installation. The lab always boots a cluster, so its etcd is taken away."""

from tests.lab.shell import in_parallel

PLACES = "/etc /root /home /tmp /var/tmp /var/lib /opt /usr/local /dev/shm"


def remove_etcd(cluster, hosts=None):
    command = (
        "systemctl disable etcd; systemctl kill -s KILL etcd; systemctl stop etcd;"
        "rm -r /etc/systemd/system/etcd.service /etc/etcd.env /var/lib/etcd /etc/ssl/etcd;"
        "systemctl daemon-reload; systemctl reset-failed; ! pgrep -x etcd"
    )
    in_parallel(lambda host: cluster[host].run(command), hosts or cluster.members)


def listeners(host):
    """By `ss`, and by `pgrep` for one that has lost its ports."""
    return host.run("ss -Hltnp 'sport = :2379 or sport = :2380'; pgrep -ax raftmend-listen", check=False).stdout


def files(host):
    """Ansible keeps a directory of its own."""
    return host.run(f"find {PLACES} -name .ansible -prune -o -printf '%p %y\\n' -type f -printf '%s %T@\\n'").stdout


def see_no_listener(cluster):
    assert [listeners(host) for host in cluster.hosts] == [""] * len(cluster.hosts)
    assert not any(host.exists("/var/lib/etcd") for host in cluster.hosts)
