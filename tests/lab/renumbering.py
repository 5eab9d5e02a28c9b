"""Give hosts other addresses, as a new DHCP lease does. They keep them through a reboot, and until a reset."""

import re
from collections.abc import Mapping

from . import network
from .cluster import Cluster
from .shell import in_parallel, run


def renumber(cluster: Cluster, addresses: Mapping[str, str], kill: bool = True) -> None:
    """By host name. The inventory follows. With `kill`, etcd finds its address gone as it starts again."""
    hosts = [cluster[name] for name in addresses]
    changes = {host.address: addresses[host.name] for host in hosts}
    pids = {host: cluster.etcd_pid(host) for host in hosts if kill}
    for socket in cluster.controller.directory.glob("*@*"):
        run("ssh", "-F", "none", "-S", socket, "-O", "exit", "lab", check=False)
    in_parallel(lambda host: host.run(f"ip address del {host.address}/24 dev eth0"), hosts)
    for host in hosts:
        host.address = addresses[host.name]
        host.run(f"ip address add {host.address}/24 dev eth0 && ip route replace default via {network.CONTROLLER}")
        if pids.get(host):
            host.run(f"kill -KILL {pids[host]}")
    for namespace in (cluster.lab.namespace, *(host.namespace for host in cluster.hosts)):
        run("ip", "-netns", namespace, "neighbour", "flush", "all")

    def follow(text: str) -> str:
        return re.sub(r"[\d.]{7,}", lambda found: changes.get(found[0], found[0]), text)

    cluster.inventory.write_text(follow(cluster.inventory.read_text()))
    for host in cluster.hosts:
        host.write("/etc/hosts", follow(host.read("/etc/hosts")))


def new_address(number: int) -> str:
    return f"{network.PREFIX}.{50 + number}"
