import pickle

import pytest
import yaml

from plugins.plugin_utils._core.diagnosis.remedies import Reissue
from plugins.plugin_utils._core.formats.x509.pem import read_chain
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.plan.certificates.signing import StepOutputs, resolve
from plugins.plugin_utils._core.plan.planner import make_plan
from plugins.plugin_utils._core.plan.types import Request
from tests.unit import pki
from tests.unit.plan.world import CA, SSL, World, changes, outline, refusals


def reissue(world, *wishes, **options):
    model = world.model()
    identities = model.members[1].identities
    remedies = [Reissue(identities[role], CA.certificate, **fields) for role, fields in wishes or [("server", {})]]
    return make_plan(model, [Request("cert.fault", "A fault.", (each,)) for each in remedies], Options(**options))


def without_ca_key():
    world = World()
    del world.files("node1")[f"{SSL}/ca-key.pem"]
    return world


def test_a_leaf_is_signed_where_the_key_is_and_the_master_copy_goes_first():
    assert outline(reissue(World())) == ["Sign node1", "WriteFiles node1", "WriteFiles node2"]


def test_wishes_for_one_file_merge_and_the_old_identity_stays():
    world = without_ca_key()
    plan = reissue(
        world, ("server", {"add_sans": ("a.test",)}), ("peer", {"add_sans": ("10.9.9.9",)}), ca_key=CA.key_pem
    )
    step_outputs = StepOutputs()
    master, own = (resolve(changes(plan, host), step_outputs, CA.key_pem)[0].text for host in ("node1", "node2"))
    (leaf,), old = read_chain(own).certificates, world.model().members[1].identities["server"].leaf
    assert master == own
    assert [str(name) for name in leaf.sans] == ["10.0.0.2", "a.test", "10.9.9.9"]
    assert (leaf.subject, leaf.key_id, leaf.usages) == (old.subject, old.key_id, old.usages)
    assert leaf.signed_by(CA.certificate)
    assert CA.key_pem.split("\n")[1].encode() not in pickle.dumps((plan, step_outputs))


@pytest.mark.parametrize(
    "ca_key, why", [(None, "Give it as"), (pki.authority().key_pem, "another key")], ids=["none", "wrong"]
)
def test_without_the_right_ca_key_nothing_is_written(ca_key, why):
    plan = reissue(without_ca_key(), ca_key=ca_key)
    assert plan.steps == ()
    assert why in refusals(plan)["node2"]


def test_a_foreign_certificate_is_never_signed_again():
    world = World()
    world.issue("node2", pki.authority().issue("intruder"))
    assert "is not renewed" in refusals(reissue(world))["node2"]


def test_a_new_key_reaches_the_master_copy_encrypted():
    plan = reissue(World(), ("server", {"new_key": True}))
    assert outline(plan)[:4] == ["MakeKey node2", "MakeRecipient node1", "SealKey node2", "Sign node1"]
    assert [list(change.key) for host in ("node1", "node2") for change in changes(plan, host) if change.key] == [
        ["sealed"],
        ["staged"],
    ]


def test_a_master_copy_with_another_key_gets_the_key_too():
    world = World()
    world.issue("node2", CA.issue("node2"))
    assert "SealKey node2" in outline(reissue(world))


def test_a_master_copy_outside_the_limit_is_named():
    world = World()
    world.hosts["node1"]["changeable"] = False
    plan = reissue(world)
    assert outline(plan) == ["Sign node1", "WriteFiles node2"]
    assert "kubespray will overwrite" in plan.notes[0]


def test_an_etcd_that_does_not_reload_its_leaves_restarts():
    world = World()
    world.hosts["node2"]["found"]["banners"]["/usr/local/bin/etcd"] = "etcd Version: 3.2.17"
    assert outline(reissue(world))[-1] == "RestartService node2"


def test_kubespray_is_told_only_of_the_sans_that_it_would_drop():
    plan = reissue(World(), ("server", {"add_sans": ("10.0.0.3", "10.9.9.9", "lb.test")}))
    variables = yaml.safe_load(plan.override_files["kubespray/group_vars/all.yml"])
    assert variables["etcd_cert_alt_ips"] == ["10.9.9.9"]
    assert variables["etcd_cert_alt_names"] == ["lb.test"]


def test_settings_become_kubespray_variables():
    plan = World().roll({"quota-backend-bytes": 4096, "metrics": "extensive", "grpc-keepalive-timeout": "25s"})
    assert list(plan.override_files) == ["kubespray/group_vars/all.yml"]
    assert yaml.safe_load(plan.override_files["kubespray/group_vars/all.yml"]) == {
        "etcd_extra_vars": {"ETCD_GRPC_KEEPALIVE_TIMEOUT": "25s"},
        "etcd_metrics": "extensive",
        "etcd_quota_backend_bytes": "4096",
    }


def test_kubeadm_gets_configuration_for_all_nodes_and_patches_for_one():
    world = World(pods=True)
    assert yaml.safe_load(world.roll().override_files["kubeadm/ClusterConfiguration.yml"]) == {
        "etcd": {"local": {"extraArgs": [{"name": "snapshot-count", "value": "5"}]}}
    }
    world.hosts["node1"]["changeable"] = False
    (operation,) = yaml.safe_load(world.roll().override_files["kubeadm/patches/node2/etcd0+json.yaml"])
    assert operation == {"op": "add", "path": "/spec/containers/0/command/-", "value": "--snapshot-count=5"}
