"""The variants of the classic failures that their molecule scenarios leave out."""

import pytest

from tests.integration.catalogue.harness import Fault, alarms, logs, run_faults
from tests.lab import Spec, wait_until
from tests.scenarios import classics
from tests.scenarios.classics import MANIFEST

pytestmark = pytest.mark.long

DEBIAN = Spec("debian-env", apiservers=0)


def test_https_without_a_certificate_gets_an_exec_probe_and_a_stray_copy_goes(lab):
    cluster = lab(Spec("kubeadm", members=1, apiservers=0))
    node, paths = cluster["node1"], cluster.paths("node1")
    broken = classics.probing_the_client_port(node.read(MANIFEST), "HTTPS")
    old_key = node.read(paths.client_key)
    node.run(["rm", paths.client_cert, paths.client_key])
    node.write(MANIFEST, broken)
    classics.wait_for_a_kill(cluster)
    assert "client didn't provide a certificate" in cluster.etcd_log(node)
    classics.the_finding(cluster, "probe.cannot_pass", ["node1"])

    run = cluster.playbook("repair", vars={"raftmend_probe_style": "exec"})
    assert (run.rc, alarms(run)) == (0, []), run.output
    assert f"--cert={paths.client_cert}" in node.read(MANIFEST)
    assert node.read(paths.client_key) not in (old_key, node.read(paths.apiserver_key))
    classics.restarts_have_stopped(cluster)

    pid = cluster.etcd_pid(node)
    node.write(f"{MANIFEST}.bak", broken)
    wait_until(lambda: cluster.etcd_pid(node) not in (pid, None), "kubelet to run the copy")
    classics.the_finding(cluster, "probe.stray_manifest", ["node1"], mode="on_request")
    run = cluster.playbook("repair", vars={"raftmend_allow": ["probe.stray_manifest"], "raftmend_allow_downtime": True})
    assert (run.rc, alarms(run)) == (0, []), run.output
    assert not node.exists(f"{MANIFEST}.bak")
    classics.restarts_have_stopped(cluster)


def dials_from(name, address, prefix, mode):
    def inject(cluster):
        host = cluster[name]
        device = host.run(f"ip -o address show to {host.address}").stdout.split()[1]
        host.run(f"ip address add {address}/{prefix} dev {device}")
        for peer in (each for each in cluster.members if each is not host):
            host.run(f"ip route add {peer.address} dev {device} src {address}")
        cluster.restart_etcd(host)

    def is_accepted(cluster):
        paths = cluster.paths(name)
        ask = f"curl -sf --http1.1 --cacert {paths.ca} --cert {paths.peer_cert} --key {paths.peer_key}"
        return cluster[name].run(f"{ask} https://203.0.113.11:2380/version")

    bites = logs("node1", f'{address}\\" does not match any of DNSNames')
    return Fault(f"from {address}", DEBIAN, inject, bites, "cert.peer_source", [name], mode=mode, healed=is_accepted)


def test_a_second_address_and_a_vip_as_the_source(lab):
    run_faults(
        lab, dials_from("node2", "203.0.113.32", 24, "automatic"), dials_from("node3", "203.0.113.99", 32, "on_request")
    )


def test_passing_thanks_to_a_ptr_record_is_info(lab):
    cluster = lab(DEBIAN)
    classics.use_wildcard_certificates(cluster, with_ptr=True)
    classics.serves(cluster)
    run = cluster.playbook("diagnose")
    assert alarms(run) == [], run.output
    assert "cert.peer_needs_ptr" in [each["id"] for each in run.report["findings"]], run.output


def test_the_dead_first_member_held_the_only_ca_key(lab):
    cluster = lab(Spec("debian-env", etcd="3.2", kubernetes="1.15.0"))
    node, paths = cluster["node1"], cluster.paths("node1")
    urls = [cluster.layout.client_url(host) for host in cluster.members]
    cluster["node3"].write(paths.ca_key, node.read(paths.ca_key), 0o600)
    node.run(["rm", paths.ca_key])
    node.replace(paths.apiserver_config, ",".join(urls), ",".join(reversed(urls)))
    cluster["node3"].kill()
    cluster.restart_apiserver(node)
    wait_until(
        lambda: "Unable to create storage backend" in cluster.apiserver_log(node), "kube-apiserver to give up", 180
    )

    absent = ("member.absent", ["node3"], "critical", "advice")
    found = cluster.playbook("diagnose")
    assert alarms(found) == [("apiserver.first_endpoint", ["node1"], "critical", "automatic"), absent], found.output
    assert "only limits the damage" in " ".join(found.output.split())

    run = cluster.playbook("repair")
    assert alarms(run) == [("apiserver.first_endpoint", ["node1"], "critical", "advice"), absent], run.output
    wait_until(lambda: cluster.api_works(node), "the API to serve")


def test_1_16_4_needs_no_first_member_and_gets_no_finding(lab):
    cluster = lab(Spec("debian-env", kubernetes="1.16.4"))
    run = cluster.playbook("diagnose")
    assert (run.rc, alarms(run)) == (0, []), run.output
    classics.outlive_the_first_member(cluster)
