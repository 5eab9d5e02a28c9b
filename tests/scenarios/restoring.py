"""A restore and a recovery, as molecule runs them. etcdctl judges the cluster."""

from tests.integration.membership import assert_voters
from tests.integration.restoring import ALL, assert_state, backed_up, put


def back_up_and_write(cluster):
    backed_up(cluster)


def lose_two_disks(cluster):
    put(cluster, "state", "saved")
    for host in ALL[1:]:
        cluster.stop_etcd(host)
        cluster[host].run(["rm", "-r", cluster.paths(host).data_dir])


def see_the_saved_state(cluster):
    assert_state(cluster, "saved")
    assert_voters(cluster, *ALL)
