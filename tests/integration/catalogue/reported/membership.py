"""Changes of membership that went wrong."""

from tests.integration.catalogue.harness import KUBESPRAY
from tests.integration.membership import change_members, member_list
from tests.lab import Spec, network, wait_until

from .case import DEBIAN_ALONE, Case, fails_with


def add_absent_member(cluster):
    # Whether etcdctl still gets its answer depends on when the quorum goes.
    cluster.etcdctl("node1", "member", "add", "node2", f"--peer-urls=https://{network.address_of(2)}:2380", check=False)
    wait_until(lambda: "added member" in cluster.etcd_log("node1") and not cluster.etcd_works("node1"), "the addition")
    cluster.restart_etcd("node1")


def add_with_client_port(cluster):
    host = cluster["node3"]
    members = cluster.etcdctl("node1", "member", "list").stdout.splitlines()
    (old,) = (line.partition(",")[0] for line in members if ", etcd3," in line)
    cluster.stop_etcd(host)
    # etcd refuses both changes until its members have been connected for five seconds.
    wait_until(lambda: cluster.etcdctl("node1", "member", "remove", old), "the removal", interval=1)
    host.run(["rm", "-r", f"{cluster.paths(host).data_dir}/member"])
    add = ("member", "add", "etcd3", f"--peer-urls={cluster.layout.client_url(host)}")
    wait_until(lambda: cluster.etcdctl("node1", *add), "the addition", interval=1)
    cluster.start_etcd(host)


def add_beside_a_voter_at_localhost(cluster):
    ids = {host: f"{entry['ID']:x}" for host, entry in member_list(cluster).items()}
    change_members(cluster, "remove", ids["node2"])
    cluster.stop_etcd("node2")
    cluster["node2"].run(["rm", "-r", f"{cluster.paths('node2').data_dir}/member"])
    change_members(cluster, "update", ids["node1"], "--peer-urls=http://localhost:2380")
    peer_url = cluster.layout.peer_url(cluster["node2"])
    cluster.etcdctl("node1", "member", "add", "etcd2", f"--peer-urls={peer_url}", check=False)
    cluster.start_etcd("node2")


CASES = [
    Case(
        "second_member_never_came",
        "https://github.com/etcd-io/etcd/issues/7820",
        DEBIAN_ALONE,
        "A second member was added to a cluster of one and never started, so the first has no quorum.",
        [network.address_of(2)],
        add_absent_member,
        fails_with("node1", "publish error"),
        "member.quorum_lost",
        "a voter was added for 203.0.113.12 that has never started",
    ),
    Case(
        "added_with_client_port",
        "https://github.com/etcd-io/etcd/issues/8298",
        KUBESPRAY,
        "The member was added with port 2379 in its peer URL, which does not match the 2380 that it is set up with.",
        ["node3"],
        add_with_client_port,
        fails_with("node3", "error validating peerURLs"),
        "member.unstarted",
        "added with the peer URL https://203.0.113.13:2379",
    ),
    Case(
        "voter_listed_at_localhost",
        "https://github.com/etcd-io/etcd/issues/7570",
        Spec("kubespray", members=2, apiservers=0),
        "The only member is in the member list at localhost, so the one that is added cannot join.",
        ["node2"],
        add_beside_a_voter_at_localhost,
        fails_with("node2", "error validating peerURLs"),
        "member.quorum_lost",
        "the member list has node1 only at http://localhost:2380",
    ),
]
