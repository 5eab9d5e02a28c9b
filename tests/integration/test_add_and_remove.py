"""`remove_member` and `add_member` on real clusters, under a writer."""

import re

import pytest

from tests.integration.membership import (
    RELEASES,
    age,
    assert_is_quiet,
    assert_voters,
    drop_from_inventory,
    kill_at,
    make_leader,
    member_list,
    strip,
)
from tests.integration.repairing import changed, fails, files, no_write_lost, pids, succeeds
from tests.lab import ApiWriter, Spec, SteadyWriter, wait_until

ALL = ("node1", "node2", "node3")
DOWNTIME = {"raftmend_allow_downtime": True}
pytestmark = pytest.mark.minutes(3)
long = pytest.mark.long


def endpoints(cluster, host):
    """Of the kube-apiserver that runs."""
    words = cluster[host].read(f"/proc/{cluster.apiserver_pid(host)}/cmdline")
    return sorted(re.search(r"--etcd-servers=([^\0]*)", words)[1].split(","))


def client_urls(cluster, *hosts):
    return sorted(cluster.layout.client_url(cluster[host]) for host in hosts)


def assert_settings_are_true(cluster, *hosts):
    everyone = {f"{entry['name']}={entry['peerURLs'][0]}" for entry in member_list(cluster, hosts[0]).values()}
    for host in hosts:
        text = cluster[host].read(cluster.paths(host).config)
        assert set(re.search(r"(?i)initial.cluster[=:] ?[\"']?([^\s\"']+)", text)[1].split(",")) == everyone, text
        assert "existing" in text


def test_a_dead_host_is_replaced_by_one_that_has_nothing(lab):
    cluster = lab(Spec("kubespray", workers=1))
    strip(cluster, "node4")
    cluster["node4"].run("rm -r /etc/calico")
    cluster["node3"].kill()
    drop_from_inventory(cluster, "node3")
    running = pids(cluster, "node1", "node2")
    assert "The member on etcd3 is down" in fails(cluster, "add_member", raftmend_member="node4").output
    assert not cluster["node4"].exists("/etc/etcd.env")

    with SteadyWriter(cluster) as writer:
        run = succeeds(cluster, "remove_member", raftmend_member="etcd3", **DOWNTIME)
        assert "Two voters will remain" in run.output
        assert endpoints(cluster, "node1") == client_urls(cluster, "node1", "node2")
        run = succeeds(cluster, "add_member", raftmend_member="node4", **DOWNTIME)
    assert writer.lost("node1", "node2", "node4") == []
    assert_voters(cluster, "node1", "node2", "node4")
    assert_settings_are_true(cluster, "node1", "node2", "node4")
    assert pids(cluster, "node1", "node2") == running
    assert endpoints(cluster, "node1") == client_urls(cluster, "node1", "node2", "node4") and cluster.api_works("node1")

    (group,) = run.output_dir.glob("lasting/*/by-hand/etcd-group-*.ini")
    cluster.inventory.write_text(cluster.inventory.read_text() + group.read_text())
    assert_is_quiet(cluster)


@long
def test_the_first_host_dies_and_comes_back_empty(lab):
    cluster = lab(Spec("kubespray", apiservers=3))
    strip(cluster, "node1")
    cluster["node1"].run("systemctl disable kube-apiserver; rm -r /etc/systemd/system/kube-api* /etc/kubernetes")
    cluster["node1"].kill()
    with no_write_lost(cluster, ApiWriter):
        succeeds(cluster, "remove_member", raftmend_member="node1")
        assert_voters(cluster, "node2", "node3")
        cluster["node1"].boot()
        succeeds(cluster, "add_member", raftmend_member="node1")
    assert_voters(cluster, *ALL)
    assert endpoints(cluster, "node2") == endpoints(cluster, "node3") == client_urls(cluster, *ALL)
    assert_is_quiet(cluster)


@long
@pytest.mark.parametrize("spec", RELEASES, ids=str)
def test_the_leader_is_removed_and_its_host_is_set_up_anew(lab, spec):
    cluster = lab(spec)
    make_leader(cluster, "node3")
    with no_write_lost(cluster):
        run = succeeds(cluster, "remove_member", raftmend_member=f"{member_list(cluster)['node3']['ID']:x}")
        assert "leadership moved" in run.output
        assert_voters(cluster, "node1", "node2")
        assert_settings_are_true(cluster, "node1", "node2")
        cluster["node3"].kill()
        cluster["node3"].boot()
        assert not cluster.etcd_pid("node3") and cluster["node3"].exists(f"{cluster.paths('node3').data_dir}/member")
        assert_is_quiet(cluster, "member.no_spare")

        admin = {path: cluster["node3"].read(path) for path in ("/etc/etcd/pki/client.crt", "/etc/etcd/pki/client.key")}
        strip(cluster, "node3")
        succeeds(cluster, "add_member", raftmend_member="node3")
        for path, text in admin.items():
            cluster["node3"].write(path, text)
    assert_voters(cluster, *ALL)
    assert_settings_are_true(cluster, *ALL)
    assert not cluster["node3"].exists(cluster.paths("node3").ca_key)
    assert not changed(succeeds(cluster, "add_member", raftmend_member="node3"))
    cluster["node3"].kill()
    cluster["node3"].boot()
    cluster.wait_healthy()
    assert_is_quiet(cluster)


@long
def test_a_kubeadm_node_leaves_and_joins_as_a_static_pod(lab):
    cluster = lab(Spec("kubeadm"))
    running = pids(cluster, "node2", "node3")
    with no_write_lost(cluster, ApiWriter):
        succeeds(cluster, "remove_member", raftmend_member="node1")
        assert endpoints(cluster, "node1") == client_urls(cluster, "node2", "node3") and cluster.api_works("node1")
        assert_is_quiet(cluster, "member.no_spare")

        cluster["node1"].run(
            "cd /etc/kubernetes; rm -r etcd.yaml* pki/etcd/{server,peer,health}* /var/lib/{etcd,raftmend}"
        )
        cluster["node1"].run("systemctl stop kubelet")
        assert "kubeadm join" in fails(cluster, "add_member", raftmend_member="node1").output
        cluster["node1"].run("systemctl start kubelet")
        succeeds(cluster, "add_member", raftmend_member="node1")
    assert_voters(cluster, *ALL)
    assert pids(cluster, "node2", "node3") == running
    assert_is_quiet(cluster)


@long
def test_an_aged_cluster_shrinks_to_one_and_grows_again_through_kills(lab):
    cluster = lab(Spec("kubespray", apiservers=0))
    age(cluster)
    with no_write_lost(cluster):
        kill_at(cluster, "remove_member", "] node3  stop", raftmend_member="node3")
        succeeds(cluster, "remove_member", raftmend_member="node3")
        make_leader(cluster, "node2")
        kill_at(cluster, "remove_member", "] node1  remove", raftmend_member="etcd2")
        succeeds(cluster, "remove_member", raftmend_member="etcd2")
        assert not changed(succeeds(cluster, "remove_member", raftmend_member="etcd2"))
        assert "only voter" in fails(cluster, "remove_member", raftmend_member="node1", **DOWNTIME).output
        assert_voters(cluster, "node1")

        succeeds(cluster, "add_member", raftmend_member="node2")
        strip(cluster, "node3")
        for moment in ("] node3  install", "  sign with", "] node3  add it as a learner"):
            kill_at(cluster, "add_member", moment, raftmend_member="node3")
        succeeds(cluster, "add_member", raftmend_member="node3")
    assert_voters(cluster, *ALL)
    assert_settings_are_true(cluster, *ALL)
    assert_is_quiet(cluster)


@long
def test_what_is_refused_changes_nothing(lab):
    cluster = lab(Spec("kubespray", workers=1))
    node4 = cluster["node4"]
    strip(cluster, "node4")
    before = files(cluster, "/etc/systemd/system", "/etc/etcd.env"), member_list(cluster)

    def refusal(playbook, member, **variables):
        return " ".join(fails(cluster, playbook, raftmend_member=member, **variables).output.split())

    assert "Did you mean etcd" in refusal("remove_member", "etcd9")
    assert "The inventory has no host node9" in refusal("add_member", "node9")
    assert "raftmend_allow_downtime=true. No member is removed" in refusal("remove_member", "node3")
    assert "raftmend_allow_downtime=true. No member is added" in refusal("add_member", "node4")

    node4.run(
        "systemd-run python3 -m http.server 2379; mkdir /var/lib/etcd; mount -t tmpfs -o size=50m x /var/lib/etcd"
    )
    node4.run("nft 'add table inet t; add chain inet t i { type filter hook input priority 0; }'")
    node4.run("nft add rule inet t i tcp dport 2380 drop")
    told = refusal("add_member", "node4", **DOWNTIME)
    for fault in ("another program listens on port 2379", "cannot reach port 2380", "Make room there first"):
        assert fault in told
    assert not node4.exists("/usr/local/bin/etcd") and not node4.exists("/etc/etcd.env")

    cluster.stop_etcd("node2")
    wait_until(lambda: cluster.etcd_works("node1"), "a leader")
    assert "which is no quorum" in refusal("remove_member", "node3", **DOWNTIME)
    assert (files(cluster, "/etc/systemd/system", "/etc/etcd.env"), member_list(cluster)) == before


@long
def test_a_host_stands_for_its_member_in_both_of_kubesprays_clusters(lab):
    cluster = lab(Spec("kubespray-docker", apiservers=0))
    run = succeeds(cluster, "remove_member", raftmend_member="node3")
    assert [len(each["members"]) for each in run.report["clusters"]] == [2, 2] and not cluster.etcd_pid("node3")
    run = succeeds(cluster, "add_member", raftmend_member="node3")
    assert [len(each["members"]) for each in run.report["clusters"]] == [3, 3]
    assert_voters(cluster, *ALL)
    assert_is_quiet(cluster)


@long
def test_k3s_is_told_how_it_does_that_itself(lab):
    cluster = lab(Spec("k3s"))
    assert "kubectl delete node node3" in fails(cluster, "remove_member", raftmend_member="node3").output
    assert len(member_list(cluster)) == 3
