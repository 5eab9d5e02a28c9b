"""rotate_ca with the user's own CA, on real clusters."""

import json

import pytest
from cryptography import x509

from tests.lab import Spec, SteadyWriter, wait_until
from tests.lab.pki import new_ca
from tests.scenarios.expiring import assert_kubeadm_is_content
from tests.scenarios.observing import (
    accepts,
    assert_clean,
    assert_no_key_leaked,
    credentials,
    identity,
    leaves,
    losing_no_write,
    never_two_members_down,
    succeed,
)
from tests.scenarios.renewing import assert_installer_agrees

pytestmark = [pytest.mark.long, pytest.mark.minutes(8)]


def own(*chain):
    return {"ca_cert": "".join(each.cert_pem for each in chain), "ca_key": chain[0].key_pem, "allow_downtime": True}


def client_of(ca):
    pair = ca.issue("outsider", eku=["client"])
    return pair.cert_pem + ca.cert_pem + pair.key_pem


def copies_of_key(host, ca):
    line = ca.key_pem.splitlines()[5]
    return host.run(
        ["grep", "-rlsF", "-D", "skip", "--", line, "/etc", "/root", "/tmp", "/run/raftmend", "/var/lib/raftmend"],
        check=False,
    ).stdout.split()


def assert_only_its_clients_get_in(cluster, ca, *others):
    for host in cluster.members:
        assert x509.load_pem_x509_certificates(host.read_bytes(cluster.paths(host).ca)) == [ca.certificate]
        assert accepts(cluster, host, client_of(ca))
        assert not any(accepts(cluster, host, client_of(other)) for other in others)
        assert host.run("find /etc -name 'next-*-ca.*'").stdout == ""


def test_kubespray_moves_to_an_intermediate_under_writes_through_a_kill(lab):
    cluster = lab(Spec("kubespray"))
    root = new_ca("corporate root")
    # The same name as the old CA's.
    middle, old, before = new_ca("etcd-ca", 900, issuer=root), cluster.ca(), leaves(cluster)
    with losing_no_write(cluster), never_two_members_down(cluster):
        variables = {f"raftmend_{name}": value for name, value in own(middle, root).items()}
        playbook = cluster.start_playbook("rotate_ca", vars=variables)
        wait_until(lambda: "[2/" in playbook.output.partition("PHASE leaves")[2] or playbook.poll(), "the leaves", 600)
        assert playbook.poll() is None, playbook.output
        playbook.kill()
        assert not any(copies_of_key(host, middle) for host in cluster.hosts)
        run = succeed(cluster, "rotate_ca", "-vvv", "--diff", **own(middle, root))
    assert_clean(run)
    assert_no_key_leaked(run, middle.key_pem)
    assert_only_its_clients_get_in(cluster, middle, old, root, new_ca("sibling", issuer=root))
    assert {place: identity(leaf) for place, leaf in leaves(cluster).items()} == {
        place: identity(leaf) for place, leaf in before.items()
    }
    assert_installer_agrees(cluster)
    for host in cluster.members:
        paths = cluster.paths(host)
        assert copies_of_key(host, middle) == [paths.ca_key]
        host.write("/root/root.pem", root.cert_pem)
        host.run(["openssl", "verify", "-CAfile", "/root/root.pem", "-untrusted", paths.server_cert, paths.server_cert])


def test_kubeadm_signs_with_the_intermediate_afterwards(lab):
    cluster = lab(Spec("kubeadm", members=1))
    host, root, old = cluster["node1"], new_ca("corporate root"), cluster.ca()
    middle = new_ca("corporate etcd", issuer=root)
    with losing_no_write(cluster):
        assert_clean(succeed(cluster, "rotate_ca", **own(middle, root)))
    assert_only_its_clients_get_in(cluster, middle, old, root)
    assert_kubeadm_is_content(cluster)
    earlier = credentials(cluster, host)
    host.run("kubeadm certs renew etcd-healthcheck-client")
    assert credentials(cluster, host) != earlier
    assert accepts(cluster, host, credentials(cluster, host))


def test_the_key_reaches_no_host_of_a_plain_cluster_whose_leaves_come_from_an_intermediate(lab, tmp_path):
    cluster = lab(Spec("debian-env", members=1, apiservers=0))
    host, root = cluster["node1"], cluster.ca()
    first, second = (new_ca(name, issuer=root) for name in ("first", "second"))
    paths = cluster.paths(host)
    for path in (paths.server_cert, paths.peer_cert):
        cluster.reissue(host, path, ca=first)
        host.write(path, host.read(path) + first.cert_pem)
    preview = succeed(cluster, "rotate_ca", "--check", allow_downtime=True)
    assert "as raftmend_ca_cert and raftmend_ca_key" in " ".join(preview.output.split())

    # As the manual has it.
    (tmp_path / "chain.pem").write_text(second.cert_pem + root.cert_pem)
    (tmp_path / "ca.key").write_text(second.key_pem)
    lookups = {"raftmend_ca_cert": ("file", "chain.pem"), "raftmend_ca_key": ("unvault", "ca.key")}
    texts = {name: f"{{{{ lookup('{kind}', '{tmp_path / file}') }}}}" for name, (kind, file) in lookups.items()}
    (tmp_path / "own-ca.yml").write_text(json.dumps(texts))
    given = ("-e", f"@{tmp_path}/own-ca.yml")
    with SteadyWriter(cluster, rate=10) as writer:
        paused = succeed(cluster, "rotate_ca", *given, allow_downtime=True, until="trust")
        assert (paused.output_dir / "new-ca.pem").read_text() == second.cert_pem + root.cert_pem
        # No setting names the writer's certificate, so it is a client that the operator has to move.
        cluster.reissue(host, paths.client_cert, ca=second)
        assert_clean(succeed(cluster, "rotate_ca", *given, allow_downtime=True))
        assert_clean(succeed(cluster, "renew_certs", *given, renew_all=True))
        writer.wait_for_write()
    assert writer.lost() == []
    assert_only_its_clients_get_in(cluster, second, first, root)
    assert copies_of_key(host, second) == []
    assert "nothing to do" in succeed(cluster, "rotate_ca", *given).output


def test_leaves_from_an_intermediate_move_to_a_new_root_where_no_ca_is_given(lab):
    cluster = lab(Spec("kubespray", members=1))
    host, root = cluster["node1"], cluster.ca()
    middle, paths = new_ca("middle", issuer=root), cluster.paths(host)
    cluster.reissue(host, paths.server_cert, ca=middle)
    host.write(paths.server_cert, host.read(paths.server_cert) + middle.cert_pem)
    with losing_no_write(cluster):
        assert_clean(succeed(cluster, "rotate_ca", allow_downtime=True))
    assert_only_its_clients_get_in(cluster, cluster.ca(), middle, root)
