"""What is wrong with one member when the operation begins. A new fault is a row of FAULTS."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cryptography import x509

from tests.lab import Cluster, Host, days_from_now, wait_until
from tests.lab.renumbering import new_address, renumber

Act = Callable[[Cluster, Host], object]


def nothing(cluster: Cluster, host: Host) -> None:
    pass


@dataclass(frozen=True)
class Fault:
    name: str
    weight: int
    inject: Act
    # Takes away what the operation has left of the fault.
    mend: Act
    # The member serves in spite of it, so no operation may take it down.
    still_serves: bool = False
    # The member must stay down until it is mended, so its host is never rebooted.
    stays_down: bool = False
    # The member makes and takes no new connection. If it leads, a peer that was killed cannot join again.
    shuts_peers_out: bool = False
    # It is on every member, so none serves.
    is_everywhere: bool = False
    layouts: tuple[str, ...] = ("kubespray", "kubeadm")


def spoil_certificate(cluster: Cluster, host: Host, path: str, **changes: Any) -> None:
    host.run(["cp", path, "/root/sound.crt"])
    cluster.reissue(host, path, **changes)
    host.run(["cp", path, "/root/spoilt.crt"])


def mend_certificate(cluster: Cluster, host: Host) -> None:
    """Byte for byte, or a rollback would go on refusing a file that has changed since its run."""
    paths = cluster.paths(host)
    for path in (paths.server_cert, paths.peer_cert):
        if host.read(path) == host.read("/root/spoilt.crt"):
            host.write(path, host.read("/root/sound.crt"))


def drop_address(cluster: Cluster, host: Host) -> None:
    spoil_certificate(cluster, host, cluster.paths(host).server_cert, sans=["localhost", host.name, "127.0.0.1"])
    assert cluster.etcdctl(host, "--command-timeout=1s", "get", "health", check=False).returncode


def give_address_back(cluster: Cluster, host: Host) -> None:
    """A renewal keeps a certificate's names, so its new one lacks the address too."""
    mend_certificate(cluster, host)
    path = cluster.paths(host).server_cert
    names = cluster.certificate(host, path).extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    if host.address not in [str(name.value) for name in names]:
        cluster.reissue(host, path, sans=[*(str(name.value) for name in names), host.address])


def let_fall_due(cluster: Cluster, host: Host) -> None:
    spoil_certificate(cluster, host, cluster.paths(host).peer_cert, not_after=days_from_now(3))


def lose_key(cluster: Cluster, host: Host) -> None:
    host.run(["mv", cluster.paths(host).server_key, "/root/lost.key"])


def find_key(cluster: Cluster, host: Host) -> None:
    if not host.exists(key := cluster.paths(host).server_key):
        host.run(["mv", "/root/lost.key", key])
        cluster.restart_etcd(host)


def spoil_setting(cluster: Cluster, host: Host) -> None:
    """etcd refuses a URL that ends in a slash."""
    path = cluster.paths(host).config
    spoilt, count = re.subn(r"(?i)(listen.peer.urls=\S+:2380)", r"\1/", host.read(path))
    assert count == 1
    host.write(path, spoilt)


def crash_on_setting(cluster: Cluster, host: Host) -> None:
    spoil_setting(cluster, host)
    cluster.restart_etcd(host)
    wait_until(lambda: "must not contain a path" in cluster.etcd_log(host), f"etcd on {host} to refuse its setting")


def mend_setting(cluster: Cluster, host: Host) -> None:
    if ":2380/" in host.read(path := cluster.paths(host).config):
        host.replace(path, ":2380/", ":2380")
        cluster.restart_etcd(host)


def unmount_data(cluster: Cluster, host: Host) -> None:
    cluster.stop_etcd(host)
    host.run(["mv", f"{cluster.paths(host).data_dir}/member", "/root/member"])


def mount_data(cluster: Cluster, host: Host) -> None:
    data = f"{cluster.paths(host).data_dir}/member"
    assert not host.exists(data), f"etcd on {host} was started without its data"
    host.run(["mv", "/root/member", data])
    cluster.start_etcd(host)


def lose_disk(cluster: Cluster, host: Host) -> None:
    cluster.stop_etcd(host)
    host.run(["rm", "-r", f"{cluster.paths(host).data_dir}/member"])


def lose_other_disks(cluster: Cluster, host: Host) -> None:
    for other in (other for other in cluster.members if other is not host):
        lose_disk(cluster, other)


def move_host(cluster: Cluster, host: Host) -> None:
    renumber(cluster, {host.name: new_address(host.number)})


def move_every_host(cluster: Cluster, host: Host) -> None:
    """Each takes the address of the next, and this one a new address."""
    taken = {each.name: cluster.members[each.number % len(cluster.members)].address for each in cluster.members}
    renumber(cluster, {**taken, host.name: new_address(host.number)})


NO_FAULT = Fault("no fault", 6, nothing, nothing, still_serves=True)
FAULTS = [
    NO_FAULT,
    Fault("a certificate without its address", 3, drop_address, give_address_back),
    Fault("a certificate that is due", 3, let_fall_due, mend_certificate, still_serves=True),
    Fault("a lost key", 1, lose_key, find_key, shuts_peers_out=True),
    Fault("a crash on a bad setting", 2, crash_on_setting, mend_setting),
    # kubelet applies an edit at once.
    Fault("a pending bad setting", 1, spoil_setting, mend_setting, still_serves=True, layouts=("kubespray",)),
    Fault("a stopped member", 1, Cluster.stop_etcd, Cluster.start_etcd, stays_down=True),
    Fault("a member without its data", 1, unmount_data, mount_data, stays_down=True),
    # Only a rebuild or a recovery takes these away, so no other operation draws them.
    Fault("a lost disk", 0, lose_disk, nothing, stays_down=True),
    Fault("the only disk that is left", 0, lose_other_disks, nothing),
    Fault("a new address", 0, move_host, nothing),
    Fault("new addresses for all", 0, move_every_host, nothing, is_everywhere=True),
]
