"""A setting of the operator's own is judged before it is made, and proven after each restart."""

from pathlib import Path

import pytest

from tests.integration.repairing import ENV, fails, files, no_write_lost, pids, planned_hosts, running_with, succeeds
from tests.lab import Spec, agreement, pki

THREE = Spec("kubespray", apiservers=0)
LARGE_VALUE = "x" * 4096

pytestmark = pytest.mark.minutes(3)


def revision(cluster):
    return agreement.ask(cluster, cluster["node1"], "get", "health")["header"]["revision"]


@pytest.mark.parametrize(
    "settings, why",
    [
        ({"quota-backend-bytes": 4096}, "storage.near_quota"),
        ({"listen-client-urls": "https://127.0.0.1:2379"}, "The change is not made"),
        ({"listen-client-urls": "https://0.0.0.0:2379,http://0.0.0.0:4001"}, "config.tls_not_in_force"),
        ({"trusted-ca-file": "/root/public-roots.pem"}, "would no longer trust CN=etcd-ca"),
        ({"cert-file": "/root/absent.pem"}, "cert.unusable"),
    ],
    ids=["quota", "loopback", "plain HTTP", "foreign roots", "no such file"],
)
def test_a_harmful_setting_reaches_no_member(lab, settings, why):
    cluster = lab(THREE, reset=False)
    for host in cluster.members:
        host.write("/root/public-roots.pem", pki.new_ca("a public root").cert_pem)
    before = pids(cluster), files(cluster, ENV)
    run = fails(cluster, "repair", raftmend_etcd_settings=settings)
    assert why in run.output, run.output
    assert (pids(cluster), files(cluster, ENV)) == before


def test_a_setting_that_no_check_knows_is_undone_when_clients_cannot_write(lab):
    cluster = lab(THREE)
    before, old_pids = files(cluster, ENV), pids(cluster)
    with no_write_lost(cluster):
        run = fails(cluster, "repair", raftmend_etcd_settings={"max-request-bytes": 2048})
    first, *others = planned_hosts(run.output, "restart etcd")
    assert "could not write at" in run.output and "The step was undone" in run.output, run.output
    assert (files(cluster, ENV), pids(cluster, *others)) == (before, {name: old_pids[name] for name in others})
    cluster.etcdctl(first, "put", "large", LARGE_VALUE)

    # The setting does refuse such a write.
    cluster[first].write(ENV, cluster[first].read(ENV) + "ETCD_MAX_REQUEST_BYTES=2048\n")
    cluster.restart_etcd(first)
    cluster.wait_healthy()
    assert "request is too large" in cluster.etcdctl(first, "put", "large", LARGE_VALUE, check=False).stderr


def test_the_module_judges_a_certificate_that_a_setting_names_and_its_proofs_write_nothing(lab, tmp_path):
    cluster = lab(THREE)
    node2, before = cluster["node2"], revision(cluster)
    node2.run(["cp", cluster.paths(node2).server_cert, "/root/sound.pem"])
    node2.run(["cp", cluster.paths(node2).server_cert, "/root/foreign.pem"])
    cluster.reissue(node2, "/root/foreign.pem", ca=pki.new_ca("another"))
    playbook = Path(tmp_path, "setting.yml")
    task = {"raftmend.etcd.setting": {"name": "cert-file", "value": "{{ file }}", "restart": True}}
    playbook.write_text(str([{"hosts": "node2", "gather_facts": False, "tasks": [task]}]))

    assert "The change is not made" in fails(cluster, playbook, file="/root/foreign.pem").output
    succeeds(cluster, playbook, file="/root/sound.pem")
    assert running_with(cluster, node2, "ETCD_CERT_FILE=/root/sound.pem")
    assert revision(cluster) == before
