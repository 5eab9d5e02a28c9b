"""enable_tls on real clusters, under a writer that follows the change."""

import re

import pytest

from tests.lab import ApiWriter, Spec, SteadyWriter, new_ca, wait_until
from tests.lab.layouts.base import JUDGE
from tests.lab.plain import make_plain
from tests.lab.watching import files
from tests.scenarios.backing_up import SERVICE, back_up, saved
from tests.scenarios.securing import admits_strangers, enable_tls, identities, ports_of_etcd, see_only_mutual_tls
from tests.tools.installing import CHECKOUT

pytestmark = [pytest.mark.long, pytest.mark.minutes(20)]
PKI = "/etc/etcd/pki"


def above_info(done):
    return [(each["id"], each["summary"]) for each in done.report["findings"] if each["severity"] != "info"]


def start_watching(host, *flags):
    """A client that the inventory does not know of."""
    host.run("systemctl stop watcher; systemctl reset-failed watcher", check=False)
    host.run(["systemd-run", "--unit=watcher", "--property=Restart=always", JUDGE, *flags, "watch", "watched"])


def see_it_watch(cluster, host, value):
    def is_told():
        cluster.etcdctl("node2", "put", "watched", value)
        return value in host.run("journalctl --output=cat --unit=watcher").stdout

    wait_until(is_told, f"the watcher to see {value}")


def test_units_move_under_both_writers_and_wait_for_a_foreign_client(lab):
    cluster = lab(Spec("debian-env", apiservers=2))
    make_plain(cluster)
    node1, node3 = cluster["node1"], cluster["node3"]
    assert admits_strangers(node1, 2379) == admits_strangers(node1, 2380) == ["http"]
    before = identities(cluster)
    start_watching(node3, f"--endpoints=http://{node1.address}:2379")

    with SteadyWriter(cluster) as writer, ApiWriter(cluster) as api_writer:
        stopped = enable_tls(cluster, succeeds=False)
        assert f"These clients still use plain HTTP: {node3.address} (node3, port 2379)." in stopped.output
        assert not re.search("(?m)^REFUSED  node[23]", stopped.output)
        see_it_watch(cluster, node3, "still plain")

        # The manual's commands make its certificate.
        recipe = re.search(r"```sh\n([^`]*openssl req[^`]*)```", (CHECKOUT / "docs/tls.md").read_text())[1]
        node1.run(f"set -e; cd /root; {recipe}")
        for name in ("myapp.crt", "myapp.key"):
            node3.write(f"/root/{name}", node1.read(f"/root/{name}"))
        node3.write("/root/ca.pem", (stopped.output_dir / "etcd-ca.pem").read_text())
        tls = ("--cacert=/root/ca.pem", "--cert=/root/myapp.crt", "--key=/root/myapp.key")
        start_watching(node3, f"--endpoints=https://{node1.address}:7379", *tls)
        stopped = enable_tls(cluster, succeeds=False)
        assert f"These clients still use the temporary port: {node3.address} (node3, port 7379)." in stopped.output
        see_it_watch(cluster, node3, "on the temporary port")

        start_watching(node3, f"--endpoints=https://{node1.address}:2379", *tls)
        done = enable_tls(cluster)
        see_it_watch(cluster, node3, "on the first port")
    assert writer.lost() == api_writer.lost() == []
    see_only_mutual_tls(cluster)
    assert identities(cluster) == before and above_info(done) == []
    assert [host.name for host in cluster.members if host.exists(f"{PKI}/ca.key")] == ["node1"]
    assert node3.run(f"stat -c '%U %a' {PKI}/server.key {PKI}/admin.key").stdout == "etcd 600\nroot 600\n"
    assert "started" in node1.run(re.search(r"(?s)run on node1: (.*?member list)", done.output)[1]).stdout


def test_a_config_file_on_etcd_3_4_moves(lab):
    cluster = lab(Spec("debian-yaml", etcd="3.4"))
    make_plain(cluster)
    before = identities(cluster)
    with SteadyWriter(cluster) as writer:
        done = enable_tls(cluster, allow_downtime=True)
    assert writer.lost() == [] and identities(cluster) == before and above_info(done) == []
    see_only_mutual_tls(cluster)


def test_a_paused_move_goes_back(lab):
    cluster = lab(Spec("kubespray", apiservers=0))
    make_plain(cluster)
    before = identities(cluster)
    configs = [host.read(cluster.paths(host).config) for host in cluster.members]
    with SteadyWriter(cluster) as writer:
        assert "PAUSED" in enable_tls(cluster, until="peers").output
        assert admits_strangers(cluster["node2"], 2380) == admits_strangers(cluster["node2"], 7379) == []
        back = cluster.playbook("rollback")
        assert back.rc == 0, back.output
        writer.wait_for_write()
    assert writer.lost() == [] and identities(cluster) == before
    assert [host.read(cluster.paths(host).config) for host in cluster.members] == configs
    assert all(ports_of_etcd(host) == {2379, 2380} for host in cluster.members)
    assert admits_strangers(cluster["node2"], 2380) == ["http"]


def test_flags_that_somebody_left_halfway_are_finished_and_the_backup_timer_follows(lab):
    cluster = lab(Spec("debian-flags", apiservers=0))
    make_plain(cluster, but=["node2"])
    node1, before, ca = cluster["node1"], identities(cluster), cluster.ca()
    assert admits_strangers(node1, 2380) == ["http"] and admits_strangers(cluster["node2"], 2380) == []
    back_up(cluster, schedule="daily", copies=3, now=False)
    kept = cluster.etcd_pid("node2")
    with SteadyWriter(cluster) as writer:
        done = enable_tls(cluster)
    assert writer.lost() == [] and identities(cluster) == before and above_info(done) == []
    see_only_mutual_tls(cluster)
    assert cluster.ca().cert_pem == ca.cert_pem and cluster.etcd_pid("node2") == kept
    node1.run(["systemctl", "start", SERVICE])
    assert saved(node1)


@pytest.mark.parametrize("spec", [Spec("kubeadm", etcd="3.4", members=1), Spec("kubeadm", apiservers=0)], ids=str)
def test_static_pods_move_with_the_users_ca(lab, spec):
    cluster = lab(spec)
    make_plain(cluster)
    before, ca = identities(cluster), new_ca("company", days=3650)
    with SteadyWriter(cluster) as writer:
        done = enable_tls(cluster, allow_downtime=spec.members == 1, ca_cert=ca.cert_pem, ca_key=ca.key_pem)
    assert writer.lost() == [] and identities(cluster) == before and above_info(done) == []
    see_only_mutual_tls(cluster)
    for host in cluster.members:
        paths = cluster.paths(host)
        assert host.read(paths.ca) == ca.cert_pem and not host.exists(paths.ca_key)
        assert not re.search(r"http://[\d.]+:23(79|80)", host.read(paths.config))


def test_what_would_stop_it_later_stops_it_before_the_first_change(lab):
    cluster = lab(Spec("debian-env", apiservers=2))
    make_plain(cluster)
    node1, node2, node3 = cluster.members
    node3.run("nft add table inet lab; nft add chain inet lab in '{ type filter hook input priority 0; }'")
    node3.run("nft add rule inet lab in tcp dport 7379 reject with icmpx admin-prohibited")
    node2.run("systemd-run python3 -m http.server --bind 127.0.0.1 --directory /var/empty 7379")
    node1.run("install -d -m 700 /etc/etcd")
    before = [files(host) for host in cluster.members]
    said = " ".join(enable_tls(cluster, succeeds=False).output.split())
    assert f"it cannot reach port 7379 of {node3.address}" in said
    assert "etcd on node2 cannot be moved to TLS: another program listens on port 7379" in said
    assert "its user etcd may not enter /etc/etcd" in said

    node1.run("chmod 755 /etc/etcd")
    preview = enable_tls(cluster, "--check", "--diff", tls_port_offset=6000)
    assert "PHASE prepare" in preview.output and "port 8379" in preview.output
    node1.run("chmod 700 /etc/etcd")
    changed = [line for host, old in zip(cluster.members, before, strict=True) for line in files(host) - old]
    assert [line for line in changed if "/etc/" in line] == []
