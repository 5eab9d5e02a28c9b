"""Bad hosts, inventories and files get a clear message, and the rest is still diagnosed."""

import re

import pytest

from tests.lab import Spec, wait_until

pytestmark = pytest.mark.minutes(2)

SPEC = Spec("kubespray", apiservers=0, workers=1)


@pytest.fixture
def shared(lab):
    return lab(SPEC, reset=False)


def diagnose(cluster, *args, **options):
    run = cluster.playbook("diagnose", *args, **options)
    assert "Traceback" not in run.output
    return run


def inventory_with(cluster, tmp_path, **groups):
    text = cluster.inventory.read_text()
    hosts, variables = text[: text.index("[etcd]")], text[text.index("[all:vars]") :]
    path = tmp_path / "hosts.ini"
    path.write_text(
        hosts + "".join(f"[{name}]\n" + "\n".join(members) + "\n" for name, members in groups.items()) + variables
    )
    return path


def serious(run):
    return [(each["id"], each["hosts"]) for each in run.report["findings"] if each["severity"] != "info"]


def unchecked(run, host):
    return " ".join(f"{gap['what']} {gap['why']}" for gap in run.report["not_checked"] if host in gap["hosts"])


def diagnosed(run):
    return [member["host"] for cluster in run.report["clusters"] for member in cluster["members"]]


@pytest.mark.parametrize("groups", [{}, {"etcd": [], "kube_control_plane": []}], ids=["missing", "empty"])
def test_no_group(shared, tmp_path, groups):
    run = diagnose(shared, inventory=inventory_with(shared, tmp_path, **groups))
    assert run.rc != 0
    assert "no host in the groups etcd" in run.output
    assert "raftmend_etcd_group" in run.output


@pytest.mark.parametrize(("group", "variables"), [("kube-master", {}), ("db", {"raftmend_etcd_group": "db"})])
def test_other_group_names(shared, tmp_path, group, variables):
    inventory = inventory_with(shared, tmp_path, **{group: ["node1", "node2", "node3"]})
    run = diagnose(shared, inventory=inventory, vars=variables)
    assert run.rc == 0, run.output
    assert diagnosed(run) == ["node1", "node2", "node3"]


def test_a_host_with_no_etcd(shared, tmp_path):
    worker = shared.workers[0].name
    run = diagnose(shared, inventory=inventory_with(shared, tmp_path, etcd=["node1", "node2", "node3", worker]))
    assert run.rc != 0
    assert "no unit, static pod or process there runs etcd" in unchecked(run, worker)
    assert f"not checked on {worker}" in run.report["verdict"]["text"]
    assert diagnosed(run) == ["node1", "node2", "node3"]


def test_a_limit_restricts_nothing_that_is_read(shared):
    run = diagnose(shared, "--limit", "node2")
    assert run.rc == 0, run.output
    assert diagnosed(run) == ["node1", "node2", "node3"]


def test_a_user_with_sudo_needs_no_option(shared):
    run = diagnose(shared, "-u", "deploy")
    assert run.rc == 0, run.output


@pytest.mark.parametrize(
    ("variables", "message"), [({}, "could not become root"), ({"ansible_become": False}, "did not run as root")]
)
def test_no_root(shared, variables, message):
    run = diagnose(shared, "-u", "guest", vars=variables)
    assert run.rc != 0
    assert message in unchecked(run, "node2")
    assert serious(run) == []
    assert run.report["verdict"]["status"] == "incomplete"


def test_a_misspelt_variable(shared):
    run = diagnose(shared, "-e", "raftmend_failon=never")
    assert run.rc != 0
    assert "Did you mean raftmend_fail_on?" in run.output


@pytest.mark.parametrize("keyword", ["strategy: free", "serial: 1"])
def test_the_role_refuses_a_partial_view(shared, tmp_path, keyword):
    playbook = tmp_path / "site.yml"
    playbook.write_text(f"- hosts: etcd\n  gather_facts: false\n  {keyword}\n  roles: [raftmend.etcd.diagnose]\n")
    run = shared.playbook(playbook)
    assert run.rc != 0
    assert "part of a cluster" in run.output


def test_an_unreachable_host(lab):
    cluster = lab(SPEC)
    cluster["node1"].kill()
    # It may have been the leader.
    wait_until(lambda: cluster.etcd_works("node2") and cluster.etcd_works("node3"), "the other two to serve")
    run = diagnose(cluster)
    assert run.rc != 0
    assert "unreachable" in unchecked(run, "node1")
    assert diagnosed(run) == ["node2", "node3"]
    assert serious(run) == [("member.absent", ["node1"])]


def test_garbled_and_unreadable_files(lab):
    cluster = lab(SPEC)
    cluster["node1"].run(f"head -c 600 /dev/zero | tr '\\0' '\\377' > {cluster.paths('node1').server_cert}")
    cluster["node3"].run("rm /etc/etcd.env && mkfifo /etc/etcd.env")
    run = diagnose(cluster)
    assert serious(run) == [("cert.unusable", ["node1"]), ("config.unreadable", ["node3"])]
    assert re.search(r"/etc/etcd.env is a FIFO", run.output)
    assert cluster.paths("node1").server_cert in run.output
    assert diagnosed(run) == ["node1", "node2", "node3"]


def test_odd_things_in_place_of_a_certificate(lab):
    cluster = lab(SPEC)
    makers = {"node1": "mkfifo {0}", "node2": "ln -s {0} {0}", "node3": "truncate -s 20G {0}"}
    for name, maker in makers.items():
        cluster[name].run(("rm {0} && " + maker).format(cluster.paths(name).server_cert))
    run = diagnose(cluster)
    text = " ".join(run.output.split())
    assert "is a FIFO" in text
    assert "is a symlink loop" in text
    assert "larger than the limit of 1 MiB" in unchecked(run, "node3")
