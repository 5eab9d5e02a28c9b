"""Steps for rotate_ca."""

import re

from cryptography import x509

from tests.lab import wait_until
from tests.lab.shell import in_parallel

from .expiring import assert_kubeadm_is_content
from .observing import (
    accepts,
    assert_clean,
    assert_no_key_leaked,
    credentials,
    identity,
    is_kubeadm,
    leaves,
    losing_no_write,
    never_two_members_down,
    refuse,
    succeed,
)
from .renewing import assert_installer_agrees

# For each phase, the step at whose beginning the controller dies.
KILLS = {
    "prepare": r"\[2/\d+\] \S+  sign the new CA",
    "trust": r"\[\d+/\d+\] \S+  change .* and restart etcd(?s:.*?)\[\d+/\d+\] (\S+)  change .* and restart etcd",
    "leaves": r"\[\d+/\d+\] \S+  change (?s:.*)\[\d+/\d+\] \S+  change ",
    "drop": r"\[\d+/\d+\] \S+  change .* and restart etcd(?s:.*?)\[\d+/\d+\] (\S+)  change .* and restart etcd",
    "tidy": r"\[1/1\] ",
}


def _authorities(cluster, host):
    return x509.load_pem_x509_certificates(host.read_bytes(cluster.paths(host).ca))


def _kill_in(cluster, phase):
    # Read before the run: by the time that its line is seen, a step may have restarted its member.
    pids = {host.name: cluster.etcd_pid(host) for host in cluster.members}
    playbook = cluster.start_playbook("rotate_ca")

    def has_got_there():
        return re.search(KILLS[phase], playbook.output.partition(f"PHASE {phase}")[2]) or playbook.poll() is not None

    try:
        wait_until(has_got_there, f"the phase {phase}", 1500, interval=0.05)
        assert playbook.poll() is None, playbook.output
        if phase in ("trust", "drop"):
            # So that the step outlives its controller.
            host = has_got_there()[1]
            wait_until(lambda: cluster.etcd_pid(host) != pids[host] or playbook.poll() is not None, "the restart", 300)
    finally:
        playbook.kill()


def rotate_with_a_kill_in_each_phase(cluster):
    old, before, old_client = cluster.ca(), leaves(cluster), credentials(cluster, cluster["node1"])
    if cluster.workers:
        refuse(cluster, "rotate_ca", "leaves out 1 worker", workers=False)
    with losing_no_write(cluster), never_two_members_down(cluster):
        for phase in KILLS:
            _kill_in(cluster, phase)
        run = succeed(cluster, "rotate_ca")
    assert "PHASE prepare" not in run.output
    _assert_rotated(cluster, run, old, before, old_client)


def _assert_rotated(cluster, run, old, before, old_client):
    assert_clean(run)
    new = cluster.ca()
    assert new.key.public_key() != old.key.public_key()
    for host in cluster.hosts:
        assert _authorities(cluster, host) == [new.certificate]
        assert host.run("find /etc -name 'next-*-ca.*'").stdout == ""
    for place, leaf in leaves(cluster).items():
        leaf.verify_directly_issued_by(new.certificate)
        assert identity(leaf) == identity(before[place])
    for host in cluster.members:
        assert host.run(["openssl", "pkey", "-in", cluster.paths(host).ca_key]).stdout == new.key_pem
        assert accepts(cluster, host, credentials(cluster, host))
        assert not accepts(cluster, host, old_client)
    assert not any(host.exists(cluster.paths(host).ca_key) for host in cluster.workers)
    assert_no_key_leaked(run, new.key_pem, old.key_pem)
    assert_installer_agrees(cluster)


def survive_a_restart(cluster):
    in_parallel(cluster.stop_apiserver, cluster.control_plane)
    in_parallel(cluster.restart_etcd, cluster.members)
    in_parallel(cluster.start_apiserver, cluster.control_plane)
    cluster.wait_healthy()
    assert_kubeadm_is_content(cluster)
    if is_kubeadm(cluster):
        # As a joining node does: kubeadm signs with what it finds.
        cluster["node3"].run("kubeadm certs renew etcd-healthcheck-client")
        assert accepts(cluster, cluster["node1"], credentials(cluster, cluster["node3"]))


def rotate(cluster):
    old, before, old_client = cluster.ca(), leaves(cluster), credentials(cluster, cluster["node1"])
    with losing_no_write(cluster), never_two_members_down(cluster):
        run = succeed(cluster, "rotate_ca")
    _assert_rotated(cluster, run, old, before, old_client)
    assert_kubeadm_is_content(cluster)


def rotate_and_go_back(cluster):
    old, before, old_client = cluster.ca(), leaves(cluster), credentials(cluster, cluster["node1"])
    with losing_no_write(cluster), never_two_members_down(cluster):
        _assert_rotated(cluster, succeed(cluster, "rotate_ca"), old, before, old_client)
        new_client = credentials(cluster, cluster["node1"])
        assert_clean(succeed(cluster, "rollback"))
    assert leaves(cluster) == before
    assert cluster.ca().key_pem == old.key_pem
    for host in cluster.hosts:
        assert _authorities(cluster, host) == [old.certificate]
        assert host.run("find /etc -name 'next-*-ca.*'").stdout == ""
    assert all(
        accepts(cluster, host, old_client) and not accepts(cluster, host, new_client) for host in cluster.members
    )
    assert_installer_agrees(cluster)
