"""A lost quorum and a join that was left halfway, each mended with the commands that the report prints."""

import json
import re

import pytest

from tests.integration.catalogue.harness import KUBESPRAY, alarms
from tests.integration.catalogue.printed import follow
from tests.integration.catalogue.test_cluster_faults import NOWHERE, change_members, members
from tests.lab import Spec, wait_until
from tests.lab.agreement import assert_members_agree

KUBEADM = Spec("kubeadm", apiservers=0)
pytestmark = pytest.mark.minutes(10)


def only_finding(cluster, expected):
    run = cluster.playbook("diagnose")
    assert [alarm[:3] for alarm in alarms(run)] == [expected], run.output
    return run.report["findings"][0], run


def member_id(cluster, host):
    return re.search(rf"^(\w+), .*{cluster[host].address}:2380", members(cluster), re.MULTILINE)[1]


def is_leader(cluster, host):
    status = json.loads(cluster.etcdctl(host, "endpoint", "status", "-w", "json").stdout)[0]["Status"]
    return status["leader"] == status["header"]["member_id"]


def wipe(cluster, host):
    cluster.stop_etcd(host)
    cluster[host].run(f"rm -r {cluster.paths(host).data_dir}/member")
    cluster.start_etcd(host)
    # kubeadm's second node lists only two members, and fails at that.
    refusals = "already been bootstrapped|tocommit|member count is unequal"
    wait_until(lambda: re.search(refusals, cluster.etcd_log(host)), f"{host} to fail")


def assert_is_whole(cluster):
    cluster.wait_healthy()
    assert_members_agree(cluster)
    assert members(cluster).count(", started, ") == 3 and "true" not in members(cluster)


def assert_serves_alone(cluster):
    """It has kept its data, and would not force a new cluster again."""
    wait_until(lambda: "safe" in cluster.etcdctl("node1", "get", "kept").stdout, "node1 to serve")
    assert len(wait_until(lambda: members(cluster), "the member list").splitlines()) == 1
    assert "force" not in cluster["node1"].run("systemctl cat etcd", check=False).stdout.lower()
    assert "force" not in cluster["node1"].read(cluster.paths("node1").config).lower()


@pytest.mark.parametrize("spec", [KUBESPRAY, KUBEADM], ids=str)
def test_two_hosts_are_gone(lab, spec):
    cluster = lab(spec)
    cluster.etcdctl("node1", "put", "kept", "safe")
    cluster["node2"].kill()
    cluster["node3"].kill()
    wait_until(lambda: not cluster.etcd_works("node1"), "the quorum to be lost")
    finding, run = only_finding(cluster, ("member.quorum_lost", ["node2", "node3"], "critical"))
    assert "node1 holds the best data: keep it" in finding["summary"]
    assert "quorum is lost" in run.report["verdict"]["text"]
    assert "member remove" not in run.output and "0 of 3" not in run.output
    follow(cluster, finding)
    assert_serves_alone(cluster)


@pytest.mark.parametrize("layout", ["debian-yaml", "debian-flags"])
def test_a_dead_voter_is_added_to_a_cluster_of_one(lab, layout):
    cluster = lab(Spec(layout, members=1, apiservers=0))
    cluster.etcdctl("node1", "put", "kept", "safe")
    change_members(cluster, "add", "second", f"--peer-urls={NOWHERE}")
    wait_until(lambda: not cluster.etcd_works("node1"), "the quorum to be lost")
    # As people try first. Its client port answers nothing from then on.
    cluster.restart_etcd("node1")
    wait_until(lambda: "failed to publish local member" in cluster.etcd_log("node1"), "it to wait for a quorum")
    finding, _run = only_finding(cluster, ("member.quorum_lost", ["203.0.113.99"], "critical"))
    follow(cluster, finding)
    assert_serves_alone(cluster)


@pytest.mark.parametrize("spec", [KUBESPRAY, KUBEADM], ids=str)
def test_a_wiped_member_is_replaced(lab, spec):
    cluster = lab(spec)
    # After an election, an empty member would be let in under its old ID.
    host = "node3" if is_leader(cluster, "node2") else "node2"
    wipe(cluster, host)
    finding, _run = only_finding(cluster, ("member.data_lost", [host], "critical"))
    follow(cluster, finding)
    assert_is_whole(cluster)


@pytest.mark.parametrize(
    ("spec", "options", "expected"),
    [
        (KUBESPRAY, [], ("member.unstarted", ["node2"], "critical")),
        (KUBEADM, ["--learner"], ("member.learner", ["node2"], "warning")),
    ],
    ids=["voter", "learner"],
)
def test_a_join_is_left_after_member_add(lab, spec, options, expected):
    cluster = lab(spec)
    cluster.stop_etcd("node2")
    change_members(cluster, "remove", member_id(cluster, "node2"))
    change_members(cluster, "add", "second", f"--peer-urls=https://{cluster['node2'].address}:2380", *options)
    assert "unstarted" in members(cluster)
    finding, _run = only_finding(cluster, expected)
    assert not re.search("member (remove|add)", finding["fix"]["text"])
    follow(cluster, finding)
    assert_is_whole(cluster)


def test_two_voters_are_a_warning(lab):
    cluster = lab(KUBESPRAY)
    cluster["node3"].kill()
    finding, _run = only_finding(cluster, ("member.absent", ["node3"], "critical"))
    follow(cluster, finding)
    lines = cluster.inventory.read_text().splitlines(keepends=True)
    cluster.inventory.write_text("".join(line for line in lines if not line.startswith("node3")))
    only_finding(cluster, ("member.no_spare", ["node1", "node2"], "warning"))
    cluster.stop_etcd("node2")
    wait_until(lambda: not cluster.etcd_works("node1"), "one failure to stop the cluster")


def test_a_crash_that_would_only_recur_gets_no_start(lab):
    cluster = lab(Spec("kubespray", members=1, apiservers=0))
    node, path = cluster["node1"], cluster.paths("node1").config
    sound = node.read(path)
    node.write(path, sound + "ETCD_AUTH_TOKEN=jwt,sign-method=NONE512\n")
    cluster.restart_etcd(node)
    wait_until(lambda: cluster.etcd_log(node).count("Main process exited") > 1, "two starts to fail")
    finding, _run = only_finding(cluster, ("member.down", ["node1"], "critical"))
    assert finding["summary"] != "etcd on node1 has crashed." and finding["fix"]["mode"] == "advice"
    assert "invalid auth signature method" in " ".join(finding["evidence"])
    assert "run repair again" not in cluster.playbook("repair").output
    node.write(path, sound)
    follow(cluster, finding)
    cluster.wait_healthy()
