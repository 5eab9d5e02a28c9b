"""What dies in the middle of the operation."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.lab import Cluster, Host
from tests.lab.controller import Playbook


@dataclass(frozen=True)
class Kill:
    name: str
    weight: int
    strike: Callable[[Cluster, Playbook, Host], object]
    hits_member: bool = True


def kill_etcd(cluster: Cluster, playbook: Playbook, host: Host) -> None:
    """systemd or kubelet starts it again. In the middle of a restart there may be no process to kill."""
    if pid := cluster.etcd_pid(host):
        host.run(f"kill -KILL {pid}", check=False)


def cut_power(cluster: Cluster, playbook: Playbook, host: Host) -> None:
    host.kill()
    host.boot()


KILLS = [
    Kill("a kill of the controller", 5, lambda cluster, playbook, host: playbook.kill(), hits_member=False),
    Kill("a kill of etcd", 3, kill_etcd),
    Kill("a power cut", 2, cut_power),
]
