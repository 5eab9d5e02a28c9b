"""Turn a lab's cluster into one without TLS, as if it had been installed so. Its data is lost."""

import re
from collections.abc import Collection
from dataclasses import astuple
from pathlib import PurePosixPath

from .cluster import MAY_BE_PLAIN, Cluster
from .host import Host
from .shell import in_parallel

_PORTS = {"client": 2379, "peer": 2380}
_FILES = r"(?:cert.file|key.file|trusted.ca.file|client.cert.auth)"
_SETTINGS = {
    "client": rf"(?:ETCD_|--){_FILES}|--etcd-(?:ca|cert|key)file|ETCDCTL_(?:CACERT|CERT|KEY)",
    "peer": rf"(?:ETCD_|--)peer.{_FILES}",
}


def without_tls(text: str, sides: Collection[str]) -> str:
    """The text of an env file, a unit, a manifest or a config file of the kubespray, debian or kubeadm layouts."""
    for side in sides:
        text = re.sub(rf"https(://[\w.]+:{_PORTS[side]})", r"http\1", text)
        text = re.sub(rf"(?im)^[ -]*(?:{_SETTINGS[side]})=.*\n", "", text)
        text = re.sub(rf"(?m)^{side}-transport-security:\n(?: .*\n)+", "", text)
    return re.sub(r" \\\n\Z", "\n", text)


def make_plain(cluster: Cluster, sides: Collection[str] = ("client", "peer"), but: Collection[str] = ()) -> None:
    """The hosts in `but` keep their TLS. The CA goes too, unless some host or side still uses it."""
    plain = [host for host in cluster.members if host.name not in but]
    keeps_ca = bool(but) or len(sides) < len(_PORTS)
    members = cluster.layout.initial_cluster(cluster.members)
    for host in plain if "peer" in sides else ():
        members = members.replace(url := cluster.layout.peer_url(host), url.replace("https", "http"))

    def stop(host: Host) -> None:
        if host in cluster.control_plane:
            cluster.stop_apiserver(host)
        cluster.stop_etcd(host)

    def reinstall(host: Host) -> None:
        paths = cluster.paths(host)
        config, apiserver_config = (_parked(host, path) for path in (paths.config, paths.apiserver_config))
        text = without_tls(host.read(config), sides if host in plain else ())
        text = re.sub(r"""(?i)(initial.cluster(?:="?|: ))[^"\s]+""", rf"\g<1>{members}", text)
        host.write(config, re.sub(r"(?i)(initial.cluster.state=)existing", r"\1new", text))
        if host in cluster.control_plane:
            host.write(apiserver_config, without_tls(host.read(apiserver_config), sides))
        host.run(["rm", "-r", f"{paths.data_dir}/member"])
        if host in plain:
            _remove_certificates(cluster, host, sides, keeps_ca)
            host.write(MAY_BE_PLAIN, "")
        cluster.start_etcd(host)

    in_parallel(stop, cluster.members)
    in_parallel(reinstall, cluster.members)
    in_parallel(cluster.start_apiserver, cluster.control_plane)
    cluster.wait_healthy()


def _parked(host: Host, path: str) -> str:
    """The manifest of a stopped pod lies elsewhere."""
    return path if host.exists(path) else f"/root/{PurePosixPath(path).name}.stopped"


def _remove_certificates(cluster: Cluster, host: Host, sides: Collection[str], keeps_ca: bool) -> None:
    paths = cluster.paths(host)
    server, peer, client, apiserver = (set(astuple(paths)[start : start + 2]) for start in (0, 2, 4, 6))
    own = {"client": server | client | apiserver, "peer": peer}
    going = set().union(*own.values()) - set().union(*(own[side] for side in own if side not in sides))
    host.run(["rm", "-f", *going])
    if not keeps_ca:
        host.run(["rm", "-rf", str(PurePosixPath(paths.ca).parent)])
