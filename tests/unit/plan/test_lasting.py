"""What is written for the installer's next run must not undo a repair, or do harm of its own."""

import pytest
import yaml

from plugins.plugin_utils._core.discovery.build import build_model
from plugins.plugin_utils._core.evidence.document import new_evidence
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.plan.installer_overrides import kubeadm, kubespray
from plugins.plugin_utils._core.plan.installer_overrides.membership import advise_on_members
from plugins.plugin_utils._core.plan.installer_overrides.types import Advice, Changes
from plugins.plugin_utils._core.plan.planner import make_plan
from plugins.plugin_utils._core.plan.requests.repair import requests_for_repair
from tests.unit import pki
from tests.unit.plan.world import World
from tests.unit.scene import ENV, MANIFESTS, UNITS, Scene

EVENTS_ENV = "/etc/etcd-events.env"
NODE2, ALL = "kubespray/host_vars/node2.yml", "kubespray/group_vars/all.yml"


def model_of(scene):
    return build_model(new_evidence({node.name: node.entry() for node in scene.nodes}, ["hosts.ini"], pki.NOW))


def advice_for(model, change):
    """The advice for these edits, whether or not the planner would let each of them through."""
    (services, settings), result = change, Advice()
    installer = kubeadm if services[0].installer == "kubeadm" else kubespray
    installer.advise(model, Changes(settings={each: dict(settings) for each in services}), result)
    return {path: yaml.safe_load(text) for path, text in result.files.items()}, " ".join(result.notes)


def on_node2(model, env=ENV):
    members = (each for each in model.members if each.host.name == "node2")
    return [each for each in members if each.pod or each.launch.env_files[0].path == env]


def with_events():
    scene = Scene()
    for node in scene.members:
        text = (
            node.read(ENV).replace(":2379", ":2383").replace(":2380", ":2382").replace("/lib/etcd", "/lib/etcd-events")
        )
        for number in (1, 2, 3):
            text = text.replace(f"etcd{number}", f"etcd{number}-events")
        node.write(EVENTS_ENV, text)
        node.write(f"{UNITS}/etcd-events.service", node.read(f"{UNITS}/etcd.service").replace(ENV, EVENTS_ENV))
        node.states["etcd-events"] = {"ActiveState": "failed", "Result": "exit-code"}
    return model_of(scene)


def advertising(address, client=2379, peer=2380):
    return {
        "advertise-client-urls": f"https://{address}:{client}",
        "initial-advertise-peer-urls": f"https://{address}:{peer}",
    }


def listening(address):
    return {
        "listen-client-urls": f"https://{address}:2379,https://127.0.0.1:2379",
        "listen-peer-urls": f"https://{address}:2380",
    }


@pytest.mark.parametrize(
    ("settings", "variables"),
    [
        ({"data-dir": "/srv/events"}, {"etcd_events_data_dir": "/srv/events"}),
        ({"name": "etcd2-events"}, {"etcd_member_name": "etcd2"}),
        (advertising("192.0.2.1", 2383, 2382), {"etcd_events_access_address": "192.0.2.1"}),
    ],
)
def test_the_events_cluster_has_variables_of_its_own(settings, variables):
    model = with_events()
    assert advice_for(model, (on_node2(model, EVENTS_ENV), settings))[0] == {NODE2: variables}


@pytest.mark.parametrize("env", [ENV, EVENTS_ENV])
@pytest.mark.parametrize(
    "settings",
    [{"wal-dir": "/srv/wal"}, {"quota-backend-bytes": "7"}, {"name": "x"}, {"listen-peer-urls": "https://0.0.0.0:7"}],
    ids=str,
)
def test_one_cluster_gets_no_variable_that_would_change_the_other(env, settings):
    model = with_events()
    files, notes = advice_for(model, (on_node2(model, env), settings))
    assert files == {}
    assert next(iter(settings)) in notes and "main and the events cluster" in notes


def test_what_both_clusters_get_is_kept():
    model = with_events()
    both = on_node2(model) + on_node2(model, EVENTS_ENV)
    assert advice_for(model, (both, {"quota-backend-bytes": "7", "enable-pprof": "true"}))[0] == {
        NODE2: {"etcd_quota_backend_bytes": "7", "etcd_extra_vars": {"ETCD_ENABLE_PPROF": "true"}}
    }


SUCCESSORS = {"feature-gates": "InitialCorruptCheck=true,LeaseCheckpoint=true", "watch-progress-notify-interval": "5s"}


def test_3_6_gets_no_successor_of_a_name_in_the_template():
    model = model_of(Scene(etcd="3.6.14"))
    files, notes = advice_for(model, (on_node2(model), SUCCESSORS))
    assert files == {NODE2: {"etcd_extra_vars": {"ETCD_FEATURE_GATES": "LeaseCheckpoint=true"}}}
    assert "etcd_experimental_initial_corrupt_check" in notes

    files, notes = advice_for(model, (on_node2(model), {"experimental-watch-progress-notify-interval": None}))
    assert "Take ETCD_WATCH_PROGRESS_NOTIFY_INTERVAL out of etcd_extra_vars" in notes


def test_3_7_does():
    model = model_of(Scene(etcd="3.7.1"))
    files, _notes = advice_for(model, (on_node2(model), SUCCESSORS))
    assert list(files[NODE2]["etcd_extra_vars"].values()) == list(SUCCESSORS.values())


TWO = "https://192.0.2.1:2379,https://203.0.113.12:2379"


@pytest.mark.parametrize(
    ("inventory", "settings", "variables"),
    [
        ({"ip": "203.0.113.12"}, listening("192.0.2.1"), {"etcd_address": "192.0.2.1"}),
        ({"ip": "203.0.113.99"}, listening("203.0.113.12"), {"ip": "203.0.113.12"}),
        ({"ip6": "2001:db8::9"}, listening("[2001:db8::1]"), {"ip6": "2001:db8::1"}),
        ({"ip": "203.0.113.12"}, listening("[2001:db8::1]"), {"etcd_address": "2001:db8::1"}),
        ({"ip": "203.0.113.12"}, advertising("192.0.2.1"), {"access_ip": "192.0.2.1"}),
        ({"ip6": "2001:db8::9"}, advertising("[2001:db8::1]"), {"access_ip6": "2001:db8::1"}),
        ({"ip": "203.0.113.12"}, advertising("[2001:db8::1]"), {"etcd_access_address": "2001:db8::1"}),
        ({}, {"listen-client-urls": TWO}, {"etcd_extra_vars": {"ETCD_LISTEN_CLIENT_URLS": TWO}}),
        (
            {},
            {"listen-peer-urls": "https://192.0.2.1:2380"},
            {"etcd_extra_vars": {"ETCD_LISTEN_PEER_URLS": "https://192.0.2.1:2380"}},
        ),
    ],
    ids=str,
)
def test_an_address_goes_where_kubespray_reads_it_and_moves_nothing_else(inventory, settings, variables):
    scene = Scene()
    scene["node2"].variables = inventory
    model = model_of(scene)
    assert advice_for(model, (on_node2(model), settings))[0] == {NODE2: variables}


def under_kubespray(scene):
    for node in scene.nodes:
        node.files = {path.replace("/pki", "/ssl"): file for path, file in node.files.items()}
        for path, file in list(node.files.items()):
            node.write(path, file["text"].replace("/pki", "/ssl"), public_key=file.get("public_key"))
        node.loaded.clear()
        for program in list(node.processes):
            node.start(program)
    return scene


def test_under_kubeadm_a_flag_of_the_template_gets_its_variable_once_for_all():
    model = model_of(under_kubespray(Scene("kubeadm")))
    settings = {"election-timeout": "10000", "log-level": "warn", "cipher-suites": "A,B"}
    assert advice_for(model, (model.members, settings))[0] == {
        ALL: {"etcd_election_timeout": "10000", "etcd_log_level": "warn", "etcd_extra_vars": {"cipher-suites": "A,B"}}
    }


def test_under_kubeadm_one_nodes_flags_are_a_patch():
    model = model_of(under_kubespray(Scene("kubeadm")))
    operation = {"op": "add", "path": "/spec/containers/0/command/-", "value": "--name=node2"}
    assert advice_for(model, (on_node2(model), {"name": "node2"}))[0] == {
        NODE2: {"kubeadm_patches": [{"target": "etcd", "type": "json", "patch": [operation]}]}
    }


def test_under_kubeadm_kube_apiserver_gets_extra_arguments():
    model = model_of(under_kubespray(Scene("kubeadm", apiservers=3)))
    settings = {"etcd-servers": TWO, "etcd-cafile": "/etc/kubernetes/ssl/etcd/both.crt"}
    assert advice_for(model, (model.apiservers, {**settings, "etcd-compaction-interval": "7m"}))[0] == {
        ALL: {"kube_kubeadm_apiserver_extra_args": settings, "kube_apiserver_etcd_compaction_interval": "7m"}
    }


def test_under_kubeadm_a_mended_probe_is_kept():
    scene = Scene("kubeadm")
    probe = "    livenessProbe:\n      httpGet: {host: 127.0.0.1, path: /livez, port: 2399}\n"
    scene["node2"].replace(f"{MANIFESTS}/etcd.yaml", "    command:\n", probe + "    command:\n")
    diagnosis = under_kubespray(scene).diagnose()
    plan = make_plan(diagnosis.model, requests_for_repair(diagnosis, Options()), Options())
    (patch,) = yaml.safe_load(plan.override_files[NODE2])["kubeadm_patches"]
    assert (patch["target"], patch["type"]) == ("etcd", "strategic")
    assert patch["patch"]["spec"]["containers"][0]["livenessProbe"]["httpGet"]["port"] == 2381


@pytest.mark.parametrize("layout", [lambda scene: scene, under_kubespray])
@pytest.mark.parametrize("name", ["etcd-servers", "enable-admission-plugins"])
def test_no_patch_adds_to_a_list_that_was_to_be_replaced(layout, name):
    model = model_of(layout(Scene("kubeadm", apiservers=3)))
    files, notes = advice_for(model, (model.apiservers[1:2], {name: TWO}))
    assert files == {}
    assert f"--{name}" in notes and "after each upgrade" in notes


def test_what_every_member_has_goes_to_the_group_so_that_a_new_member_gets_it():
    model = model_of(Scene())
    settings = {"quota-backend-bytes": "7", "log-level": "warn", "enable-pprof": "true"}
    assert advice_for(model, (model.members, settings))[0] == {
        ALL: {
            "etcd_quota_backend_bytes": "7",
            "etcd_log_level": "warn",
            "etcd_extra_vars": {"ETCD_ENABLE_PPROF": "true"},
        }
    }


def test_a_member_that_was_not_read_gets_no_value_of_the_others():
    scene = Scene()
    model = build_model(new_evidence({"node2": scene["node2"].entry()}, ["hosts.ini"], pki.NOW))
    assert list(advice_for(model, (model.members, {"quota-backend-bytes": "7"}))[0]) == [NODE2]


def test_endpoints_and_files_that_kubespray_works_out_are_not_pinned():
    model = model_of(Scene(apiservers=3))
    everyone = ",".join(f"https://203.0.113.{number}:2379" for number in (13, 11, 12))
    settings = {"etcd-servers": everyone, "etcd-certfile": "/etc/ssl/etcd/ssl/node-node2.pem"}
    files, notes = advice_for(model, (model.apiservers, settings))
    assert files == {}
    assert "sets etcd_access_addresses, remove it" in notes


def test_kube_apiservers_flags_go_where_the_one_configuration_of_all_nodes_reads_them():
    model = model_of(Scene(apiservers=3))
    settings = {
        "etcd-servers": TWO,
        "etcd-servers-overrides": "/events#https://192.0.2.1:2383",
        "etcd-cafile": "/etc/ssl/etcd/ssl/both.pem",
        "etcd-certfile": "/srv/client.pem",
    }
    assert advice_for(model, (model.apiservers, settings))[0] == {
        ALL: {
            "etcd_access_addresses": TWO,
            "etcd_events_access_addresses_semicolon": "https://192.0.2.1:2383",
            "kube_etcd_cacert_file": "both.pem",
            "kube_kubeadm_apiserver_extra_args": {"etcd-certfile": "/srv/client.pem"},
        }
    }
    files, _notes = advice_for(model, (model.apiservers[1:2], {"etcd-cafile": "/etc/ssl/etcd/ssl/both.pem"}))
    assert list(files[NODE2]) == ["kubeadm_patches"]


def test_kubeadm_gets_the_fields_that_it_has_for_the_data_and_for_an_external_etcd():
    model = model_of(Scene("kubeadm", apiservers=3))
    (stacked,) = advice_for(model, (model.members, {"data-dir": "/srv/etcd"}))[0].values()
    assert stacked == {"etcd": {"local": {"dataDir": "/srv/etcd"}}}
    model.clusters.clear()
    (external,) = advice_for(model, (model.apiservers, {"etcd-servers": TWO}))[0].values()
    assert external == {"etcd": {"external": {"endpoints": TWO.split(",")}}}


def test_a_secret_setting_enters_no_file():
    plan = World().roll({"discovery-proxy": "https://me:hunter2@proxy.test", "snapshot-count": 5})
    assert yaml.safe_load(plan.override_files[ALL]) == {"etcd_snapshot_count": "5"}
    assert any(note.startswith("discovery-proxy may hold a secret") for note in plan.override_notes)


def test_the_members_keep_their_names_when_the_first_one_leaves():
    scene = Scene()
    scene["node2"].variables, scene["node3"].variables = {}, {"etcd_member_name": "etcd3"}
    (cluster,) = (model := scene.diagnose().model).clusters
    files = advise_on_members(model, cluster, cluster.members[0].stored).files
    assert list(files) == ["by-hand/etcd-group.ini", NODE2]
    assert yaml.safe_load(files[NODE2]) == {"etcd_member_name": "etcd2"}


@pytest.mark.parametrize("layout", [lambda scene: scene, under_kubespray])
def test_kubeadm_gets_no_successor_of_a_flag_that_it_writes(layout):
    scene = Scene("kubeadm", etcd="3.6.14")
    old = "    - --experimental-initial-corrupt-check=true\n    - --experimental-watch-progress-notify-interval=5s\n"
    for node in scene.members:
        node.replace(f"{MANIFESTS}/etcd.yaml", "    - etcd\n", "    - etcd\n" + old)
    model = model_of(layout(scene))
    files, notes = advice_for(model, (model.members, SUCCESSORS))
    assert "LeaseCheckpoint=true" in str(files)
    assert "InitialCorruptCheck" not in str(files) and "watch-progress" not in str(files)
    assert "--experimental-initial-corrupt-check again" in notes
