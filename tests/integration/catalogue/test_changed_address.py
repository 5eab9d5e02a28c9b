"""Hosts really get other addresses: one finding, one run of repair, no write lost, and the same IDs."""

import json
import re

import pytest

from tests.integration.catalogue.harness import KUBESPRAY, alarms, logs
from tests.integration.catalogue.printed import follow
from tests.integration.repairing import ENV, changed, fails, files, no_write_lost, succeeds, wait_for_output
from tests.lab import ApiWriter, Spec, agreement, wait_until
from tests.lab.layouts.kubeadm import phase
from tests.lab.renumbering import new_address, renumber

MOVE = {"raftmend_allow": ["config.address_absent"]}
KUBECTL = "kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 5s"
OLD = {f"node{number}": f"203.0.113.{10 + number}" for number in (1, 2, 3)}
NEW = {f"node{number}": new_address(number) for number in (1, 2, 3)}
ROTATED = dict(zip(OLD, [OLD["node2"], OLD["node3"], OLD["node1"]], strict=True))
pytestmark = pytest.mark.minutes(20)


def identity(cluster):
    answer = agreement.ask(cluster, cluster.members[0], "member", "list")
    return answer["header"]["cluster_id"], {member["name"]: member["ID"] for member in answer["members"]}


def move(cluster, addresses):
    renumber(cluster, addresses)
    for name in addresses:
        wait_until(lambda name=name: logs(name, "cannot assign requested address")(cluster), f"etcd on {name} to fail")


def one_finding(cluster, *hosts, mode="on_request", **variables):
    run = cluster.playbook("diagnose", vars=variables)
    assert alarms(run) == [("config.address_absent", list(hosts), "critical", mode)], run.output
    return run.report["findings"][0]


def repair(cluster, **variables):
    run = cluster.playbook("repair", vars={**MOVE, **variables})
    assert (alarms(run), run.rc) == ([], 0), run.output
    return run


def assert_followed(cluster, before):
    """By etcd's own word, and with nothing left of the run."""
    assert identity(cluster) == before
    for host in cluster.members:
        listed = agreement.ask(cluster, host, "member", "list")["members"]
        assert sorted(url for member in listed for url in member["peerURLs"]) == sorted(
            map(cluster.layout.peer_url, cluster.members)
        )
        assert "moving" not in host.run("cat /var/lib/raftmend/members.json", check=False).stdout
    for host in cluster.control_plane:
        wait_until(lambda host=host: cluster.api_works(host), f"kube-apiserver on {host} to serve")


def assert_no_file_has(cluster, *addresses):
    patterns = " ".join(f"-e {address}" for address in addresses)
    for host in cluster.hosts:
        holders = host.run(f"grep -rlwF {patterns} /etc --exclude=kubeadm-config.yaml", check=False).stdout
        assert not holders, host


def test_one_of_three_hosts_with_two_addresses_to_choose_from(lab):
    cluster = lab(Spec("kubespray"))
    before = identity(cluster)
    with no_write_lost(cluster), no_write_lost(cluster, ApiWriter):
        move(cluster, {"node2": NEW["node2"]})
        # Ansible comes in through another address, and the inventory's `ip` is still the old one.
        cluster["node2"].run("ip address add 198.51.100.7/24 dev eth0 && ip address add 203.0.113.72/24 dev eth0")
        cluster.ctl("ip", "route", "add", "198.51.100.0/24", "dev", "br0")
        text = cluster.inventory.read_text().replace(f"ansible_host={NEW['node2']}", "ansible_host=198.51.100.7")
        cluster.inventory.write_text(text.replace(f"ip={NEW['node2']}", f"ip={OLD['node2']}"))
        asked = one_finding(cluster, "node2", mode="advice")["fix"]["text"]
        assert NEW["node2"] in asked and "203.0.113.72" in asked and "raftmend_new_addresses" in asked

        chosen = {"raftmend_new_addresses": {"node2": NEW["node2"]}, "raftmend_allow_downtime": True}
        run = succeeds(cluster, "repair", **MOVE, **chosen)
    assert alarms(run) == [("installer.inventory", ["node2"], "warning", "advice")], run.output
    (lasting,) = run.output_dir.glob("lasting/*/**/*.yml")
    assert (lasting.parent.name, lasting.read_text().splitlines()[1:]) == ("node2", [f"ip: {NEW['node2']}"])
    assert_followed(cluster, before)
    assert_no_file_has(cluster, OLD["node2"])


def test_all_three_hosts(lab):
    cluster = lab(Spec("kubespray"))
    before = identity(cluster)
    with no_write_lost(cluster), no_write_lost(cluster, ApiWriter):
        move(cluster, NEW)
        untouched = files(cluster, "/etc", "/var/lib/etcd")
        preview = succeeds(cluster, "repair", "--check", "--diff", **MOVE)
        assert alarms(preview) == [("config.address_absent", list(NEW), "critical", "on_request")], preview.output
        assert all(
            f"{name} from {OLD[name]} to {NEW[name]}" in preview.report["findings"][0]["summary"] for name in NEW
        )
        assert f"+https://{NEW['node3']}:2380" in preview.output
        assert files(cluster, "/etc", "/var/lib/etcd") == untouched
        repair(cluster)
    assert_followed(cluster, before)
    assert_no_file_has(cluster, *OLD.values())
    assert not changed(repair(cluster))
    assert "no longer has" in fails(cluster, "rollback").output


def test_all_three_hosts_of_which_one_has_lost_its_data(lab):
    cluster = lab(Spec("kubespray"))
    cluster_id, ids = identity(cluster)
    with no_write_lost(cluster), no_write_lost(cluster, ApiWriter):
        move(cluster, NEW)
        cluster["node3"].run(f"rm -r {cluster.paths('node3').data_dir}/member")
        run = cluster.playbook("repair", vars=MOVE)
        assert cluster.etcd_works("node1") and not cluster.etcd_works("node3"), run.output
        (left,) = (each for each in run.report["findings"] if each["id"] == "config.address_absent")
        for playbook in re.findall(r"raftmend\.etcd\.(\w+_member)", left["fix"]["text"]):
            run = succeeds(cluster, playbook, raftmend_member="node3", raftmend_allow_downtime=True)
        assert alarms(run) == [], run.output
    assert_followed(cluster, (cluster_id, ids | {"etcd3": identity(cluster)[1]["etcd3"]}))
    assert_no_file_has(cluster, *OLD.values())


def test_hosts_that_took_each_others_addresses_while_etcd_ran_and_a_run_that_is_killed(lab):
    cluster = lab(KUBESPRAY)
    before = identity(cluster)
    with no_write_lost(cluster):
        renumber(cluster, ROTATED, kill=False)
        wait_until(lambda: not any(map(cluster.etcd_works, cluster.members)), "the quorum to be lost")
        consent = {"raftmend_allow_downtime": True}
        playbook = cluster.start_playbook("repair", vars={**MOVE, **consent})
        wait_for_output(playbook, "] node3  ")
        wait_until(lambda: len(re.findall(r"^\[\d+/\d+\] .*restart", playbook.output, re.M)) > 1, "a second restart")
        playbook.kill()
        repair(cluster, **consent)
        # etcd replays the changes of the member list at every start.
        for host in cluster.members:
            cluster.stop_etcd(host)
        for host in cluster.members:
            cluster.start_etcd(host)
    assert_followed(cluster, before)
    for host in cluster.members:
        assert f"INITIAL_CLUSTER={cluster.layout.initial_cluster(cluster.members)}\n" in host.read(ENV)


def test_an_older_release_starts_only_a_bare_quorum_on_swapped_addresses(lab):
    cluster = lab(Spec("debian-yaml", etcd="3.4", apiservers=0))
    before = identity(cluster)
    with no_write_lost(cluster):
        move(cluster, ROTATED)
        run = repair(cluster)
    titles = re.findall(r"^\[\d+/\d+\] \S+  .*?(start etcd|member list)", run.output, re.M)
    assert titles == ["start etcd", "start etcd", "member list", "start etcd"], run.output
    assert_followed(cluster, before)


def test_all_three_hosts_on_ipv6(lab, monkeypatch):
    cluster = lab(Spec("custom-ipv6"))
    before = identity(cluster)
    for host in cluster.members:
        old, new = f"2001:db8::{10 + host.number}", f"2001:db8:1::{10 + host.number}"
        host.replace("/etc/systemd/system/etcd.service", f"replace {old}/64", f"replace {new}/64")
        host.run(f"ip address del {old}/64 dev eth0 && ip address add {new}/64 dev eth0 nodad")
    for host in cluster.members:
        cluster.restart_etcd(host)
    monkeypatch.setattr(cluster.layout, "url_host", lambda host: f"[2001:db8:1::{10 + host.number}]")
    wait_until(lambda: logs("node3", "cannot assign requested address")(cluster), "etcd to fail")
    repair(cluster)
    assert_followed(cluster, before)
    agreement.assert_members_agree(cluster)


def test_a_copy_is_not_moved_while_the_original_answers(lab):
    cluster = lab(KUBESPRAY)
    # For all that a diagnosis can tell, node2's old machine still runs, and the inventory names a copy of it.
    node, copy = cluster["node2"], cluster["node3"]
    cluster.stop_etcd(copy)
    copy.write(ENV, node.read(ENV))
    cluster.start_etcd(copy)
    copy.run("rm -r /var/lib/etcd/member")
    copy.run("base64 -d | tar -C /var/lib/etcd -xz", stdin=node.run("tar -C /var/lib/etcd -cz member | base64").stdout)
    cluster.inventory.write_text(re.sub(r"(?m)^node2\b.*\n", "", cluster.inventory.read_text()))
    listed = cluster.etcdctl("node1", "member", "list").stdout
    run = fails(cluster, "repair", **MOVE)
    assert not changed(run), run.output
    assert cluster.etcdctl("node1", "member", "list").stdout == listed and cluster.etcd_works(node)


def printed(run):
    return re.findall(r"^  On (.+?), .*:\n    (.*)", run.output.partition("\nNEXT  ")[2], re.M)


def test_the_only_node_of_kubeadm(lab):
    cluster = lab(Spec("kubeadm", members=1))
    node, before = cluster["node1"], identity(cluster)
    for name in ("upload-config kubeadm", "bootstrap-token", "addon kube-proxy"):
        phase(node, name)
    node.run("install -D -m 600 /etc/kubernetes/admin.conf /root/.kube/config")
    node.write("/var/lib/kubelet/kubeadm-flags.env", f'KUBELET_KUBEADM_ARGS="--node-ip={OLD["node1"]}"\n')
    with no_write_lost(cluster, ApiWriter):
        move(cluster, {"node1": NEW["node1"]})
        assert node.run(f"{KUBECTL} get --raw /readyz", check=False).returncode
        assert "address, probes, certificate and kubeconfigs are stale" in str(
            one_finding(cluster, "node1")["symptoms"]
        )
        run = repair(cluster)
        node.run("kubectl get namespaces")
    assert_followed(cluster, before)
    assert_no_file_has(cluster, OLD["node1"])
    assert "PRIVATE KEY" not in run.output and "client-key-data" not in run.output
    (lasting,) = run.output_dir.glob("lasting/*/**/*.yml")
    assert f"advertiseAddress: {NEW['node1']}" in lasting.read_text()

    config_maps = f"{KUBECTL} get configmaps --all-namespaces -o json"
    assert OLD["node1"] in node.run(config_maps).stdout
    for _host, command in printed(run):
        node.run(command)
    assert OLD["node1"] not in json.dumps(
        [item.get("data") for item in json.loads(node.run(config_maps).stdout)["items"]]
    )
    assert NEW["node1"] in node.read("/var/lib/kubelet/kubeadm-flags.env")


def test_kubeadm_without_the_key_of_its_ca_gets_the_commands(lab):
    cluster = lab(Spec("kubeadm", members=1))
    node = cluster["node1"]
    node.run("mv /etc/kubernetes/pki/ca.key /root")
    move(cluster, {"node1": NEW["node1"]})
    run = fails(cluster, "repair", **MOVE)
    assert cluster.etcd_works(node), run.output
    assert alarms(run) == [("apiserver.stale_address", ["node1"], "critical", "advice")], run.output
    node.run("mv /root/ca.key /etc/kubernetes/pki")
    follow(cluster, run.report["findings"][0])
    wait_until(lambda: node.run(f"{KUBECTL} get --raw /readyz"), "kubectl to work")


@pytest.mark.parametrize("moving", [["node2"], list(NEW)], ids=["one", "all"])
def test_static_pods(lab, moving):
    cluster = lab(Spec("kubeadm", apiservers=0))
    before = identity(cluster)
    with no_write_lost(cluster):
        move(cluster, {name: NEW[name] for name in moving})
        repair(cluster)
    assert_followed(cluster, before)
    for host in cluster.members:
        assert not [name for name in moving if OLD[name] in host.read(cluster.paths(host).config)]
