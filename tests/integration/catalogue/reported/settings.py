"""Settings of etcd, of the firewall and in certificates that keep members apart or down."""

from tests.integration.catalogue.harness import KUBESPRAY
from tests.lab import network
from tests.lab.layouts.kubeadm import MANIFEST

from .case import DEBIAN, KUBEADM, Case, fails_with

# What firewalld's default zone comes to.
FIREWALL = """\
table inet firewalld {
    chain filter_INPUT {
        type filter hook input priority 10; policy accept;
        ct state established,related accept
        iifname "lo" accept
        tcp dport 22 accept
        reject with icmpx admin-prohibited
    }
}
"""
SECOND_ADDRESS = f"{network.PREFIX}.112"


def start_behind_firewalls(cluster):
    for host in cluster.members:
        cluster.stop_etcd(host)
        host.run("nft --file -", stdin=FIREWALL)
    for host in cluster.members:
        cluster.start_etcd(host)


def open_peer_port(cluster, _finding):
    for host in cluster.members:
        host.run("nft insert rule inet firewalld filter_INPUT tcp dport 2380 accept")


def none_reaches_a_peer(cluster):
    return all(fails_with(host, "no route to host")(cluster) for host in cluster.members)


def repeat_name_as_flag(cluster):
    host, config = cluster["node2"], cluster.paths("node2").config
    host.write(config, host.read(config) + 'DAEMON_ARGS="--name node2"\n')
    cluster.restart_etcd(host)


def dial_from_second_address(cluster):
    host = cluster["node2"]
    host.run(f"ip address add {SECOND_ADDRESS}/24 dev eth0")
    host.run(f"ip route replace {network.PREFIX}.0/24 dev eth0 src {SECOND_ADDRESS}")
    cluster.restart_etcd(host)


def peers_reject_second_address(cluster):
    refusal = f'{SECOND_ADDRESS}\\" does not match any of DNSNames'
    return all(refusal in cluster.etcd_log(host) for host in ("node1", "node3"))


def resolve_localhost_elsewhere(cluster):
    host = cluster["node1"]
    host.write("/etc/hosts", f"{host.address} node1\n{network.address_of(9)} localhost\n")
    host.replace(MANIFEST, "--listen-client-urls=https://127.0.0.1", "--listen-client-urls=https://localhost")


CASES = [
    Case(
        "default_firewall",
        "https://github.com/etcd-io/etcd/issues/8377",
        KUBESPRAY,
        "The default firewall of every host lets only ssh in, so no member reaches another on port 2380.",
        ["node1", "node2", "node3"],
        start_behind_firewalls,
        none_reaches_a_peer,
        "network.blocked",
        "A firewall most likely blocks port 2380",
        mend=open_peer_port,
    ),
    Case(
        "flag_and_variable",
        "https://github.com/flatcar/Flatcar/issues/547",
        DEBIAN,
        "The name is given both as --name and as ETCD_NAME, which etcd refuses from 3.4 on.",
        ["node2"],
        repeat_name_as_flag,
        fails_with("node2", "conflicting environment variable"),
        "config.flag_and_variable",
        "--name beside ETCD_NAME",
        mode="automatic",
    ),
    Case(
        "source_address_not_in_certificate",
        "https://github.com/etcd-io/etcd/issues/13044",
        DEBIAN,
        "The host dials its peers from a second address that its peer certificate lacks, so they reject it.",
        ["node2"],
        dial_from_second_address,
        peers_reject_second_address,
        "cert.peer_source",
        f"they come from {SECOND_ADDRESS}",
        mode="automatic",
    ),
    Case(
        "localhost_elsewhere",
        "https://github.com/kubernetes/kubernetes/issues/57709",
        KUBEADM,
        "The name localhost leads to another machine, so etcd cannot listen there.",
        ["node1"],
        resolve_localhost_elsewhere,
        fails_with("node1", "cannot assign requested address"),
        "config.localhost_elsewhere",
        "localhost, and there that name resolves to",
        mode="automatic",
    ),
]
