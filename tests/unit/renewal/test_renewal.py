from datetime import timedelta

import pytest
from cryptography import x509

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.inventory.scope import roles_by_host
from plugins.plugin_utils._core.operations.renewal import outside
from plugins.plugin_utils._core.operations.renewal.planning import plan_renewal
from tests.unit import pki
from tests.unit.renewal.paper import Paper
from tests.unit.scene import Scene


def renew(paper, csr_files=None, **options):
    plan = plan_renewal(paper.scene.diagnose(**options).model, Options(**options), csr_files or {})
    paper.carry_out(plan.steps, options.get("ca_key"))
    return plan


def written(plan):
    changes = ((step, each) for step in plan.steps for each in step.file_changes)
    return sorted(f"{step.host} {each.path.rpartition('/')[2]}" for step, each in changes if not each.is_copy)


def without_key(scene):
    for node in scene.members:
        node.remove(node.paths.ca_key)
    return scene


@pytest.mark.parametrize("layout", ["kubespray", "kubeadm"])
def test_nothing_due_changes_nothing(layout):
    plan = renew(Paper(Scene(layout)))
    assert (plan.steps, plan.refusals, plan.notes) == ((), (), ())


@pytest.mark.parametrize(("starts", "renew_days"), [(-355, 30), (-1, 30), (-355, 400)])
def test_a_renewed_leaf_is_not_due_again(starts, renew_days):
    paper = Paper(Scene("kubeadm"))
    node = paper.scene["node2"]
    node.reissue(node.paths.peer_cert, days=10, starts=starts)
    assert "node2 peer.crt" in written(renew(paper, renew_days=renew_days))
    assert renew(paper, renew_days=renew_days).steps == ()


def test_everything_includes_clients_and_restarts_nothing():
    paper = Paper(Scene(members=1, workers=1))
    plan = renew(paper, renew_all=True)
    assert written(plan) == [
        "node1 admin-node1.pem",
        "node1 member-node1.pem",
        "node1 node-node1.pem",
        "node2 node-node2.pem",
    ]
    assert not [each for each in paper.instructions if each.startswith("restart")]
    assert paper.scene.findings() == []


def test_only_what_does_not_reload_restarts():
    paper = Paper(Scene(etcd="3.2.17"))
    renew(paper, renew_all=True)
    assert [each for each in paper.instructions if "Restart" in each] == [
        f"RestartService node{each}" for each in (2, 3, 1)
    ]


def test_an_old_lone_apiserver_does_not_hold_up_its_member():
    plan = renew(Paper(Scene(kubernetes="1.15.0")), renew_all=True)
    assert ["raftmend_allow_downtime" in each.why for each in plan.refusals] == [True]
    assert "node1 member-node1.pem" in written(plan)


def test_added_names_go_to_members_only_and_only_once():
    paper = Paper(Scene("kubeadm", members=1))
    assert written(renew(paper, renew_sans=("etcd.test", "192.0.2.9"))) == ["node1 peer.crt", "node1 server.crt"]
    (leaf,) = paper.certificates("node1", paper.scene["node1"].paths.server_cert)
    assert {"etcd.test", "node1", "192.0.2.9"} <= set(map(str, leaf.sans))
    assert renew(paper, renew_sans=("etcd.test", "192.0.2.9")).steps == ()


def test_a_leaf_is_cut_to_its_ca_once_and_then_the_ca_is_named():
    scene = Scene("kubeadm", members=1)
    node, ending = scene["node1"], pki.authority(key=scene.ca.key, days=20)
    node.write(node.paths.ca, ending.pem)
    node.reissue(node.paths.server_cert, days=5)
    paper = Paper(scene)
    assert written(renew(paper)) == ["node1 server.crt"]
    assert paper.certificates("node1", node.paths.server_cert)[0].not_after == ending.certificate.not_after
    again = renew(paper)
    assert again.steps == ()
    assert "raftmend_allow=cert.ca_expiry" in again.notes[0]


def test_a_foreign_leaf_is_not_signed_again():
    scene = Scene()
    scene["node2"].reissue(scene["node2"].paths.server_cert, ca=pki.authority("other"), days=3)
    plan = renew(Paper(scene))
    assert (plan.steps, [each.host for each in plan.refusals]) == ((), ["node2"])


def test_each_leaf_goes_back_to_its_own_ca_through_its_intermediate():
    scene = Scene("kubeadm")
    peer_ca, middle = pki.authority("peer-ca"), scene.ca.intermediate()
    for node in scene.members:
        node.write_pair("/etc/kubernetes/pki/etcd/peer-ca.crt", "/etc/kubernetes/pki/etcd/peer-ca.key", peer_ca)
        node.set({"peer-trusted-ca-file": "/etc/kubernetes/pki/etcd/peer-ca.crt"})
        node.reissue(node.paths.peer_cert, ca=peer_ca, days=9)
        node.write(node.paths.server_cert, node.reissue(node.paths.server_cert, ca=middle, days=9).pem + middle.pem)
        node.start()
    paper = Paper(scene, peer_ca)
    assert len(written(renew(paper, ca_key=middle.key_pem))) == 6
    assert paper.certificates("node3", node.paths.peer_cert)[0].signed_by(peer_ca.certificate)
    leaf, above = paper.certificates("node3", node.paths.server_cert)
    assert leaf.signed_by(above)
    assert above == middle.certificate
    assert scene.findings() == []


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"ca_key": pki.authority().key_pem}, "not the key of a CA of the cluster"),
        ({"ca_key": "/etc/ca.key"}, "must be the text of a PEM private key"),
        ({"renew_sans": ("$(reboot)",)}, "cannot be a SAN"),
        ({"cert_days": 20}, "must exceed raftmend_renew_days"),
        ({"cert_days": 0}, "must be between"),
        ({"renew_days": 10**12}, "must be between"),
    ],
)
def test_bad_wishes_are_refused(options, why):
    with pytest.raises(RaftmendError, match=why):
        renew(Paper(Scene()), **options)


def requested(**options):
    scene = without_key(Scene("kubeadm"))
    scene["node2"].reissue(scene["node2"].paths.server_cert, days=9)
    paper = Paper(scene)
    plan = renew(paper, **options)
    assert written(plan) == []
    return paper, outside.assembled(plan.steps, paper.step_outputs.outputs)


def answer(paper, ca=None, **changes):
    node = paper.scene["node2"]
    return (ca or paper.scene.ca).issue(**{**node.issued[node.paths.server_cert], **changes})


STEM = "csr/node2/etc_kubernetes_pki_etcd_server"


def test_without_a_key_a_request_is_written_and_its_answer_installed():
    paper, csr_files = requested()
    assert list(csr_files) == [f"{STEM}.csr"]
    assert x509.load_pem_x509_csr(csr_files[f"{STEM}.csr"].encode()).is_signature_valid
    signed = answer(paper, days=90)
    csr_files[f"{STEM}.pem"] = signed.pem + paper.scene.ca.pem
    assert written(renew(paper, csr_files)) == ["node2 server.crt"]
    assert paper.certificates("node2", "/etc/kubernetes/pki/etcd/server.crt") == (signed.certificate,)
    assert renew(paper, csr_files).steps == ()


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"key": pki.new_key()}, "for another key"),
        ({"name": "root"}, "its subject is CN=root"),
        ({"sans": ["localhost"]}, "lacks the SANs"),
        ({"usages": ["serverAuth"]}, "clientAuth"),
        ({"days": -1}, "expired"),
        ({"ca": pki.authority("other")}, "CN=other"),
    ],
)
def test_an_answer_that_does_not_fit_is_refused(changes, why):
    paper, csr_files = requested()
    with pytest.raises(RaftmendError, match=why):
        renew(paper, {**csr_files, f"{STEM}.pem": answer(paper, **changes).pem})


def test_an_answer_must_have_the_names_that_the_request_added():
    paper, csr_files = requested(renew_sans=("etcd.test",))
    with pytest.raises(RaftmendError, match=r"lacks the SANs etcd\.test"):
        renew(paper, {**csr_files, f"{STEM}.pem": answer(paper).pem})


def test_an_answer_reaches_kubesprays_master_copy():
    scene = without_key(Scene())
    path = scene["node2"].paths.server_cert
    scene["node1"].write(path, scene["node2"].reissue(path, days=9).pem)
    paper = Paper(scene)
    ((name, request),) = outside.assembled(renew(paper).steps, paper.step_outputs.outputs).items()
    signed = answer(paper)
    renew(paper, {name: request, name.replace(".csr", ".pem"): signed.pem})
    assert scene["node1"].read(path) == scene["node2"].read(path) == signed.pem


def test_an_answer_without_its_request_is_left_alone():
    paper, _ = requested()
    assert written(renew(paper, {f"{STEM}.pem": answer(paper).pem})) == []


def test_a_chosen_lifetime():
    paper = Paper(Scene("kubeadm", members=1))
    renew(paper, renew_all=True, cert_days=45)
    assert paper.certificates("node1", "/etc/kubernetes/pki/etcd/peer.crt")[0].not_after == pki.NOW + timedelta(45)


def test_workers_are_in_scope_only_when_asked_for():
    groups = {"etcd": ["a"], "kube_node": ["a", "b"], "calico-rr": ["c"]}
    assert roles_by_host(groups, Options()) == {"a": ["etcd"]}
    assert roles_by_host(groups, Options(workers=True)) == {"a": ["etcd"], "b": ["client"], "c": ["client"]}


def test_a_pending_request_keeps_its_added_names():
    paper, csr_files = requested(renew_sans=("etcd.test",))
    plan = renew(paper, csr_files)
    request = x509.load_pem_x509_csr(outside.assembled(plan.steps, paper.step_outputs.outputs)[f"{STEM}.csr"].encode())
    assert x509.DNSName("etcd.test") in request.extensions.get_extension_for_class(x509.SubjectAlternativeName).value


def test_an_answer_that_brings_the_end_nearer_is_refused():
    paper, csr_files = requested()
    csr_files[f"{STEM}.pem"] = answer(paper, days=2, starts=-360).pem
    with pytest.raises(RaftmendError, match="is due already"):
        renew(paper, csr_files)


def test_without_a_key_it_names_what_it_leaves_out_and_where_the_key_may_be():
    scene = without_key(Scene("kubeadm", members=5))
    for name in ("node2", "node3"):
        scene[name].reissue(scene[name].paths.server_cert, days=3)
    evidence = scene.evidence()
    evidence["hosts"]["node1"]["error"], evidence["hosts"]["node2"]["changeable"] = "unreachable", False
    plan = plan_renewal(scene.diagnose(evidence).model, Options(), {})
    assert [(each.host, "--limit" in each.why) for each in plan.refusals] == [("node2", True)]
    assert any("key may be on node1" in note for note in plan.notes)
