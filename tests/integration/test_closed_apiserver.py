"""kube-apiservers that turn strangers away, and have no certificate to be asked with."""

import pytest

from tests.integration.repairing import ROLL, fails, running_with, succeeds
from tests.lab import Spec, wait_until

pytestmark = pytest.mark.long


def test_etcd_rolls_beside_them_and_their_refusal_opens_no_gate(lab):
    cluster = lab(Spec("kubespray", apiservers=2))
    for host in cluster.control_plane:
        host.replace(cluster.paths(host).apiserver_config, "--secure-port", "--anonymous-auth=false --secure-port")
        cluster.restart_apiserver(host)
    wait_until(lambda: all(map(cluster.api_works, cluster.control_plane)), "both to serve")

    succeeds(cluster, "repair", **ROLL)
    assert all(running_with(cluster, host, "4321") for host in cluster.members)
    assert all(map(cluster.api_works, cluster.control_plane))

    before = list(map(cluster.apiserver_pid, cluster.control_plane))
    run = fails(cluster, "repair", raftmend_apiserver_settings={"etcd-compaction-interval": "7m"})
    assert "whether it is ready. raftmend_allow_downtime=true" in " ".join(run.output.split()), run.output
    assert list(map(cluster.apiserver_pid, cluster.control_plane)) == before
