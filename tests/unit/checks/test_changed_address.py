"""A host with a new address is one finding, however far somebody has got with it."""

import pytest

from plugins.module_utils._host.collect import kubeadm as collector
from plugins.module_utils._host.protocol import readdressed
from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.diagnosis.remedies import ReplaceAddresses
from plugins.plugin_utils._core.inventory.options import Options, read_options
from plugins.plugin_utils._core.plan.planner import make_plan
from plugins.plugin_utils._core.plan.requests.repair import requests_for_repair
from tests.unit import pki
from tests.unit.moving import ROTATED, move
from tests.unit.scene import Scene, outline, planned

OLD, NEW = "203.0.113.12", "203.0.113.52"
ADMIN = "/etc/kubernetes/admin.conf"


def renumber(node, new=NEW):
    node.addresses[1] = f"{new}/24"
    node.variables.update(ip=new, ansible_host=new)


@pytest.mark.parametrize("layout", ["kubespray", "kubeadm"])
def test_everything_follows_in_one_plan(layout):
    scene = Scene(layout, apiservers=3)
    renumber(scene["node2"])
    scene["node2"].crash()
    assert outline(scene.finding()) == "config.address_absent critical node2 on_request"
    texts = planned(scene, allow=("config.address_absent",))
    assert NEW in texts["node2", scene["node2"].paths.config]
    assert (("node1", scene["node1"].paths.apiserver_config) in texts) is (layout == "kubespray")
    assert not [place for place, text in texts.items() if isinstance(text, str) and OLD in text]


def test_a_member_that_listens_everywhere_only_advertises_the_old_address():
    scene = Scene(apiservers=0)
    node = scene["node2"]
    node.set({"listen-peer-urls": "https://0.0.0.0:2380", "listen-client-urls": "https://0.0.0.0:2379"})
    node.start()
    renumber(node)
    finding = scene.finding()
    assert outline(finding) == "config.address_absent critical node2 on_request"
    assert f"advertise {OLD}" in finding.summary


def test_settings_that_were_edited_by_hand_leave_one_finding():
    scene = Scene(apiservers=3)
    node = scene["node2"]
    renumber(node)
    node.replace(node.paths.config, OLD, NEW)
    node.start()
    assert outline(scene.finding()) == "member.peer_url critical node2 on_request"
    assert ("node2", node.paths.peer_cert) in planned(scene, allow=("member.peer_url",))


@pytest.mark.parametrize("count", [2, 3])
def test_most_hosts_at_once_are_one_finding(count):
    scene = Scene(apiservers=0)
    for node in scene.members[:count]:
        renumber(node, f"203.0.113.{50 + node.number}")
        node.crash()
    finding = scene.finding()
    assert outline(finding) == f"config.address_absent critical {','.join(list(ROTATED)[:count])} on_request"
    assert f"node2 from {OLD} to {NEW}" in finding.summary


def test_members_that_listen_everywhere_and_took_each_others_addresses():
    scene = Scene(apiservers=0)
    for node in scene.members:
        node.set({"listen-peer-urls": "https://0.0.0.0:2380", "listen-client-urls": "https://0.0.0.0:2379"})
        node.start()
    move(scene, ROTATED, crash=False)
    assert outline(scene.finding()) == "config.address_absent critical node1,node2,node3 on_request"
    # Its own host must not ask the member that now has its old address.
    assert {member.access["client_urls"][0] for member in scene.diagnose().model.members} == {"https://127.0.0.1:2379"}


def test_members_that_go_by_their_names_are_one_finding_too():
    scene = Scene(apiservers=0)
    for node, entry in zip(scene.members, scene.stored, strict=True):
        entry["peerURLs"] = [f"https://{node.name}:2380"]
        node.set({"initial-advertise-peer-urls": entry["peerURLs"][0]})
        node.set(
            {"initial-cluster": ",".join(f"{each.member_name}=https://{each.name}:2380" for each in scene.members)}
        )
    move(scene, {node.name: f"203.0.113.{50 + node.number}" for node in scene.members})
    assert outline(scene.finding()) == "config.address_absent critical node1,node2,node3 on_request"
    assert OLD not in planned(scene, allow=("config.address_absent",))["node2", scene["node2"].paths.config]


@pytest.mark.parametrize(
    ("has", "variables", "given", "chosen"),
    [
        ([f"{NEW}/24", "172.17.0.1/16", "2001:db8::1/64"], {}, (), NEW),
        (["192.0.2.7/24", "192.0.2.200/32"], {}, (), "192.0.2.7"),
        (["192.0.2.7/24", "172.17.0.1/16"], {"ip": "192.0.2.7"}, (), "192.0.2.7"),
        (["192.0.2.7/24", "172.17.0.1/16"], {"ansible_host": "192.0.2.7"}, (), "192.0.2.7"),
        (["192.0.2.7/24", f"{NEW}/24"], {"ansible_host": "192.0.2.7"}, (), NEW),
        (["192.0.2.7/24", f"{NEW}/24"], {"ip": NEW}, ("192.0.2.7",), "192.0.2.7"),
        (["192.0.2.7/32", "172.17.0.1/16"], {"ansible_host": "192.0.2.7"}, (), "192.0.2.7"),
        (["192.0.2.7/32", "172.17.0.1/16"], {}, (), "it is unclear which"),
        (["192.0.2.7/24", "192.0.2.200/32"], {"ansible_host": "192.0.2.200"}, (), "it is unclear which"),
        (["203.0.113.72/24", f"{NEW}/24"], {}, (), "it is unclear which"),
        ([f"{NEW}/24"], {}, ("192.0.2.7",), "and not 192.0.2.7"),
        (["2001:db8::1/64"], {}, (), "no address of the same family"),
    ],
)
def test_the_choice_among_several_addresses(has, variables, given, chosen):
    scene = Scene(apiservers=0)
    node = scene["node2"]
    node.addresses[1:], node.variables = has, variables
    node.crash()
    fix = scene.finding(new_addresses={"node2": given}).fix
    assert f"Use {chosen} instead" in fix.text if fix.remedies else chosen in fix.text
    assert bool(fix.remedies) == chosen[0].isdigit()


def test_an_address_that_another_members_host_has_too_is_not_chosen():
    scene = Scene(apiservers=0)
    move(scene, {"node2": NEW})
    scene["node2"].variables["ip"] = "172.17.0.1"
    for node in scene.members:
        node.addresses.append("172.17.0.1/16")
    fix = scene.finding().fix
    assert not fix.remedies and "172.17.0.1 is also on node1 and node3" in fix.text
    assert f'"node2": "{NEW}"' in fix.text


def test_roots_kubeconfig_follows_where_another_cluster_comes_first(monkeypatch, tmp_path):
    (tmp_path / "admin.conf").touch()
    monkeypatch.setattr(collector, "HOME", str(tmp_path))
    text = f"server: https://192.0.2.9:6443\nserver: https://{OLD}:6443\n"
    monkeypatch.setattr(collector, "peek", lambda path: text if path == "/root/.kube/config" else "")
    scene = Scene("kubeadm", apiservers=3)
    move(scene, {"node2": NEW})
    evidence = scene.evidence()
    evidence["hosts"]["node2"]["found"]["kubeadm"] = collector.describe_kubeadm()
    edits = [each for each in scene.finding(evidence).fix.remedies if isinstance(each, ReplaceAddresses)]
    assert [(each.path, each.addresses) for each in edits] == [("/root/.kube/config", {OLD: NEW})]


def test_the_variable_takes_only_addresses():
    options = read_options({"raftmend_new_addresses": {"a": "2001:DB8:0::1", "b": [NEW]}})
    assert options.new_addresses == {"a": ("2001:db8::1",), "b": (NEW,)}
    for wrong in (NEW, {"a": "a.example"}, {"a": {"b": NEW}}):
        with pytest.raises(RaftmendError, match="gives each host an IP address"):
            read_options({"raftmend_new_addresses": wrong})


@pytest.mark.parametrize("has_wal", [True, False])
def test_a_copy_is_not_moved_while_its_original_answers(has_wal):
    scene = Scene(apiservers=0)
    move(scene, {"node2": NEW})
    scene["node2"].storage.update(has_wal=has_wal)
    evidence = scene.evidence()
    for link in evidence["hosts"]["node1"]["inspected"]["members"]["etcd.service"]["links"]:
        if OLD in link["url"]:
            del link["stage"]
            link["cluster_id"] = "c1"
    findings = {each.id: each for each in scene.findings(evidence)}
    finding = findings["config.address_absent"]
    assert len(findings) == 1 or not has_wal
    assert not finding.fix.remedies and f"still answers at {OLD}" in finding.fix.text


def test_kubeadms_certificate_and_kubeconfigs_follow_on_every_node():
    scene, authority = Scene("kubeadm", apiservers=3), pki.authority()
    directory, leaves = "/etc/kubernetes/pki", {}
    for node in scene.members:
        leaves[node] = authority.issue(name="kube-apiserver", sans=[node.address])
        node.write_pair(f"{directory}/ca.crt", f"{directory}/ca.key", authority)
        node.write_pair(f"{directory}/apiserver.crt", f"{directory}/apiserver.key", leaves[node])
        flags = {"tls-cert-file": "apiserver.crt", "tls-private-key-file": "apiserver.key", "client-ca-file": "ca.crt"}
        flags = {name: f"{directory}/{file}" for name, file in flags.items()}
        flags |= {"advertise-address": node.address, "service-account-issuer": f"https://{OLD}:6443"}
        node.set(flags, "kube-apiserver")
        node.start("kube-apiserver")
    move(scene, {"node2": NEW})
    evidence, options = scene.evidence(), Options(allow=("config.address_absent",))
    for node, leaf in leaves.items():
        kubeadm = {
            "directory": directory,
            "leaves": {"apiserver": {"path": "", "pem": leaf.pem}},
            "servers": {ADMIN: OLD},
        }
        evidence["hosts"][node.name]["found"]["kubeadm"] = kubeadm
    assert outline(scene.finding(evidence)) == "config.address_absent critical node2 on_request"
    diagnosis = scene.diagnose(evidence)
    plan = make_plan(diagnosis.model, requests_for_repair(diagnosis, options), options)
    assert not plan.refusals
    changes = {(step.host, change.path): change for step in plan.steps for change in step.file_changes}
    assert [changes[node.name, ADMIN].addresses for node in scene.members] == [{OLD: NEW}] * 3
    assert [host for host, path in changes if path.endswith("apiserver.crt")] == ["node2"]
    manifest = changes["node2", scene["node2"].paths.apiserver_config].text
    assert f"advertise-address={NEW}" in manifest and f"issuer=https://{OLD}" in manifest
    assert list(plan.override_files) == ["kubeadm/node2/InitConfiguration.yml"]


@pytest.mark.parametrize(
    ("covered", "server", "stale"),
    [
        (["203.0.113.11"], "203.0.113.11", None),
        (["203.0.113.11", "203.0.113.200"], "203.0.113.200", None),
        (["203.0.113.7"], "203.0.113.7", "certificate and kubeconfigs are"),
        (["203.0.113.7"], "203.0.113.11", "certificate is"),
        (["203.0.113.11"], "203.0.113.7", "kubeconfigs are"),
    ],
    ids=["stock", "balancer", "both", "certificate", "kubeconfig"],
)
def test_what_kubeadm_wrote_for_the_old_address(covered, server, stale):
    scene = Scene("kubeadm", members=1)
    node = scene["node1"]
    node.reissue(node.paths.peer_cert, sans=[node.address, "203.0.113.7"])
    evidence = scene.evidence()
    leaves = {"apiserver": {"path": "apiserver.crt", "pem": scene.ca.issue(name="kube-apiserver", sans=covered).pem}}
    kubeadm = {"directory": "/etc/kubernetes/pki", "leaves": leaves, "servers": {ADMIN: server}}
    evidence["hosts"]["node1"]["found"]["kubeadm"] = kubeadm
    summaries = [finding.summary.partition(".")[0] for finding in scene.findings(evidence)]
    assert summaries == ([f"kubectl is dead: the API server's {stale} stale"] if stale else [])


def test_only_whole_addresses_are_replaced():
    text = "https://10.0.0.1:2380,10.0.0.12,110.0.0.1 10.0.0.1"
    assert readdressed(text, {"10.0.0.1": "N"}) == "https://N:2380,10.0.0.12,110.0.0.1 N"
    assert readdressed("10.0.0.1,10.0.0.2", {"10.0.0.1": "10.0.0.2", "10.0.0.2": "10.0.0.1"}) == "10.0.0.2,10.0.0.1"
    text = "https://[2001:DB8:0::1]:2380 host: 2001:db8::1 2001:db8::1:2 2001:db8::12 12:30:45"
    assert readdressed(text, {"2001:db8::1": "N"}) == "https://[N]:2380 host: N 2001:db8::1:2 2001:db8::12 12:30:45"
