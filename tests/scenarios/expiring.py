"""Steps for the recovery after expiry. No clock is touched: the certificates are backdated."""

import base64
import json
import re
from contextlib import contextmanager

from cryptography import x509

from tests.lab import days_from_now, wait_until
from tests.lab.layouts.base import KUBERNETES_PKI
from tests.lab.pki import to_pem
from tests.lab.shell import in_parallel

from .observing import accepts, assert_clean, credentials, identity, is_kubeadm, leaves, refuse, succeed

KUBECTL = "kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 20s get namespace default"


def _ids(cluster):
    """The cluster's and each member's."""
    headers = [
        json.loads(cluster.etcdctl(host, "get", "kept", "-w", "json").stdout)["header"] for host in cluster.members
    ]
    return [(header["cluster_id"], header["member_id"]) for header in headers]


@contextmanager
def _staying_intact(cluster, mark):
    cluster.etcdctl("node1", "put", "kept", mark)
    ids = _ids(cluster)
    yield
    cluster.wait_healthy()
    assert _ids(cluster) == ids
    for host in cluster.members:
        assert cluster.etcdctl(host, "get", "kept", "--print-value-only").stdout.strip() == mark


def _restart_into_the_outage(cluster):
    # kube-apiserver stops first, or it would sit out its grace period, and starts first, or its unit would wait.
    in_parallel(cluster.stop_apiserver, cluster.control_plane)
    in_parallel(cluster.stop_etcd, cluster.members)
    in_parallel(cluster.start_apiserver, cluster.control_plane)
    in_parallel(cluster.start_etcd, cluster.members)
    for host in cluster.members:
        wait_until(lambda host=host: cluster.etcd_pid(host), f"etcd on {host.name}")
    wait_until(lambda: "certificate has expired" in cluster.etcd_log("node1"), "etcd to refuse its peers")
    assert not cluster.etcd_works("node1")
    assert not cluster.api_works("node1")


def _expire_kubeadms_own(cluster, host):
    for name in ("apiserver", "apiserver-kubelet-client", "front-proxy-client"):
        cluster.reissue(host, f"{KUBERNETES_PKI}/{name}.crt", not_after=days_from_now(-1))
    for name in ("admin", "super-admin", "controller-manager", "scheduler"):
        path = f"/etc/kubernetes/{name}.conf"
        data = re.search(r"client-certificate-data: (\S+)", host.read(path))[1]
        old = x509.load_pem_x509_certificate(base64.b64decode(data))
        expired = cluster.issuer_of(old).resign(old, not_after=days_from_now(-1))
        host.replace(path, data, base64.b64encode(to_pem(expired).encode()).decode())


def assert_kubeadm_is_content(cluster):
    for host in cluster.members if is_kubeadm(cluster) else ():
        report = json.loads(host.run("kubeadm certs check-expiration -o json").stdout)
        listed = [*report["certificates"], *report["certificateAuthorities"]]
        assert {"etcd-ca", "etcd-server", "admin.conf"} <= {each["name"] for each in listed}
        unhappy = [
            each for each in listed if each["missing"] or each["externallyManaged"] or each["residualTime"] < 3e6
        ]
        assert unhappy == []


def recover_from_expired_leaves(cluster):
    before = leaves(cluster)
    with _staying_intact(cluster, "before the leaves expired"):
        for place in before:
            cluster.reissue(*place, not_after=days_from_now(-1))
        if is_kubeadm(cluster):
            in_parallel(lambda host: _expire_kubeadms_own(cluster, host), cluster.members)
        _restart_into_the_outage(cluster)
        found = cluster.playbook("diagnose").report["findings"]
        expected = {"cert.expired": "automatic"} | (
            {"apiserver.cert_expiry": "on_request"} if is_kubeadm(cluster) else {}
        )
        assert {each["id"]: each["fix"]["mode"] for each in found if each["severity"] != "info"} == expected, found
        assert_clean(succeed(cluster, "repair", workers=True, allow=["apiserver.cert_expiry"]))
    for place, new in leaves(cluster).items():
        assert identity(new) == identity(before[place])
        assert new.not_valid_after_utc > days_from_now(300), place
    assert_kubeadm_is_content(cluster)
    for host in cluster.members if is_kubeadm(cluster) else ():
        wait_until(lambda host=host: host.run(KUBECTL.replace("admin", "super-admin")), "kubectl to work")


def _end_the_ca(cluster, end):
    ca = cluster.ca()
    text = to_pem(ca.resign(ca.certificate, not_after=end))
    for host in cluster.hosts:
        host.write(cluster.paths(host).ca, text)
    return ca


def recover_from_an_expired_ca(cluster):
    untouched = credentials(cluster, cluster["node1"])
    with _staying_intact(cluster, "before the CA expired"):
        old = _end_the_ca(cluster, days_from_now(-1))
        # A leaf that never outlives its CA ends with it.
        cluster.reissue("node2", cluster.paths("node2").peer_cert, not_after=days_from_now(-1))
        _restart_into_the_outage(cluster)
        run = refuse(cluster, "repair", "raftmend_allow=cert.ca_expiry")
        assert [each["id"] for each in run.report["findings"] if each["severity"] != "info"] == ["cert.ca_expiry"], (
            run.output
        )
        assert_clean(succeed(cluster, "repair", workers=True, allow=["cert.ca_expiry"]))
    _assert_extended(cluster, old)
    assert all(accepts(cluster, host, untouched) for host in cluster.members)


def recover_from_a_ca_that_expired_in_use(cluster):
    """The members keep their quorum over old connections, and one that restarted alone could never rejoin."""
    with _staying_intact(cluster, "while the CA expired"):
        old = _end_the_ca(cluster, days_from_now(60 / 86400))
        in_parallel(cluster.restart_etcd, cluster.members)
        wait_until(lambda: all(map(cluster.etcd_works, cluster.members)), "a quorum before the CA expires")
        wait_until(
            lambda: not cluster.etcd_works("node1") and days_from_now(0) > cluster.ca().certificate.not_valid_after_utc,
            "the CA to expire",
        )
        assert_clean(succeed(cluster, "repair", workers=True, allow=["cert.ca_expiry"], allow_downtime=True))
    _assert_extended(cluster, old)


def _assert_extended(cluster, old):
    (new,) = {cluster.certificate(host, cluster.paths(host).ca) for host in cluster.hosts}
    assert (new.subject, new.public_key()) == (old.certificate.subject, old.certificate.public_key())
    assert new.not_valid_after_utc > days_from_now(3000)
