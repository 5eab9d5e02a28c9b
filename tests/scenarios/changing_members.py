"""A removal and an addition, as molecule runs them. etcdctl judges the cluster."""

from tests.integration.membership import assert_voters, change_members, member_list, strip


def empty_the_third_host(cluster):
    change_members(cluster, "remove", f"{member_list(cluster)['node3']['ID']:x}")
    cluster.stop_etcd("node3")
    strip(cluster, "node3")


def see_two_voters(cluster):
    assert_voters(cluster, "node1", "node2")
    assert not cluster.etcd_pid("node3")


def see_three_voters(cluster):
    assert_voters(cluster, "node1", "node2", "node3")
