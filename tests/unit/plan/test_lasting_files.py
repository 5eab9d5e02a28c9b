"""The files under lasting/, copied over real inventories and read back by the real Ansible."""

import base64
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import VaultLib, VaultSecret
from ansible.plugins.loader import init_plugin_loader
from ansible.plugins.vars import host_group_vars

from plugins.plugin_utils._ansible.inventory_files import read_inventory
from plugins.plugin_utils._core.plan.installer_overrides.export import export
from plugins.plugin_utils._core.plan.installer_overrides.inventory import Inventory

NODES = ("node1", "node2", "node3")
HOSTS = """\
[kube_control_plane]
node1 ip=192.0.2.1
node2 ip=192.0.2.2
node3 ip=192.0.2.3
[etcd:children]
kube_control_plane
"""
ALL, NODE2 = "kubespray/group_vars/all.yml", "kubespray/host_vars/node2.yml"
SECRETS = [("default", VaultSecret(b"open sesame"))]
NAMES = ["etcd.kube-system.svc.k8s.test", "etcd.kube-system.svc", "etcd.kube-system", "etcd"]


def encrypted(text):
    return VaultLib(SECRETS).encrypt(text).decode()


class User:
    """One with an inventory, who copies the files as a run tells them to."""

    def __init__(self, directory, files):
        self.directory, self.inventory, self.runs = directory, directory / "my cluster", 0
        (directory / "password").write_text("open sesame")
        self.write({"hosts.ini": HOSTS, **files})

    def write(self, files):
        for name, content in files.items():
            (self.inventory / name).parent.mkdir(parents=True, exist_ok=True)
            (self.inventory / name).write_text(content if isinstance(content, str) else yaml.safe_dump(content))

    def run(self, *plans, earlier_hosts=()):
        # Ansible remembers the files that it has found, and each run would be a new process.
        host_group_vars.FOUND.clear()
        host_group_vars.NAK.clear()
        loader = DataLoader()
        loader.set_vault_secrets(SECRETS)
        inventory = read_inventory(InventoryManager(loader, [str(self.inventory / "hosts.ini")]), loader, NODES)
        self.runs += 1
        stamp = f"20300101-00000{self.runs}-abcd"
        texts = [{name: yaml.safe_dump(content) for name, content in plan.items()} for plan in plans]
        result = export(texts, inventory, stamp, stamp, earlier_hosts)
        output = self.directory / stamp
        for name, text in result.files.items():
            (output / name).parent.mkdir(parents=True, exist_ok=True)
            (output / name).write_text(text)
        for name, target in result.links.items():
            (output / name).symlink_to(target)
        return result, "".join(line for line in result.instructions(str(output)) if line.startswith("  cp "))

    def files(self):
        paths = (Path(parent, name) for parent, _, names in os.walk(self.inventory) for name in names)
        return {path: path.read_bytes() for path in paths}

    def copy(self, *runs):
        for _result, command in runs:
            before = self.files()
            subprocess.run(command, shell=True, check=True)
            assert before.items() < self.files().items()

    def ansible(self, program, *words):
        command = [Path(sys.executable).with_name(program), "-i", self.inventory / "hosts.ini", *words]
        done = subprocess.run(
            [*command, "--vault-password-file", self.directory / "password"],
            cwd=self.directory,
            env={**os.environ, "LC_ALL": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def listed(self):
        return json.loads(self.ansible("ansible-inventory", "--list"))["_meta"]["hostvars"]

    def expanded(self, *names):
        """By host, what a play gets."""
        # Newer releases of Ansible print no value that came from a vault.
        values = ", ".join(f"'{name}': {name}" for name in names)
        message = json.dumps({"msg": f"{{{{ {{ {values} }} | to_json | b64encode }}}}"})
        lines = self.ansible("ansible", "all", "-m", "debug", "-a", message).split(" | SUCCESS => ")
        hosts = [text.splitlines()[-1] for text in lines[:-1]]
        printed = (json.JSONDecoder().raw_decode(text)[0]["msg"] for text in lines[1:])
        return {host: json.loads(base64.b64decode(text)) for host, text in zip(hosts, printed, strict=True)}


@pytest.fixture(scope="module", autouse=True)
def plugins():
    init_plugin_loader()


def variables_in(result, directory):
    (text,) = (text for name, text in result.files.items() if name.startswith(f"kubespray/{directory}/"))
    return yaml.safe_load(text)


def places(result):
    return sorted(name.removeprefix("kubespray/").rpartition("/")[0] for name in result.files)


GROUP = (
    "dns_domain: k8s.test\ninterval: 7s\netcd_snapshot_count: 1\netcd_cert_alt_ips: [198.51.100.1]\n"
    "etcd_extra_vars:\n  A: '{{ interval }}'\n  B: !unsafe '{{ text }}'\n  C: !vault |\n"
    + "".join(f"    {line}\n" for line in encrypted("hunter2").splitlines())
)
HOST = {"ip": "192.0.2.2", "ansible_become_password": "hunter2", "etcd_snapshot_count": 2}
SHAPES = {
    "directories": {"group_vars/all/etcd.yml": GROUP, "host_vars/node2/zzz.yml": HOST},
    "files": {"group_vars/all.yml": GROUP, "group_vars/etcd.yml": {"mine": 1}, "host_vars/node2.yml": HOST},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_runs_add_up_and_the_user_loses_nothing(tmp_path, shape):
    user = User(tmp_path, SHAPES[shape])
    before = user.listed()
    shared = {"etcd_cert_alt_ips": ["198.51.100.2"], "etcd_cert_alt_names": ["lb.test"], "etcd_snapshot_count": "3"}
    first = user.run({ALL: shared, NODE2: {"ip": "192.0.2.9", "etcd_extra_vars": {"D": "{{ 1 / 0 }}", "E": "1"}}})
    # The second does not see the first one's files, and is copied before them. The third sees both.
    second = user.run({ALL: {"etcd_cert_alt_ips": ["198.51.100.3"], "etcd_extra_vars": {"E": "2"}}})
    user.copy(second, first)
    third = user.run({ALL: {"etcd_extra_vars": {"F": "3"}}, NODE2: {"ip": "192.0.2.10"}})
    user.copy(third)
    for result, _command in (first, second, third):
        assert not any(secret in text for text in result.files.values() for secret in ("hunter2", "7s"))

    after = user.listed()
    for host in NODES:
        changed = {name for name in before[host] if after[host][name] != before[host][name]}
        assert changed - {"ip"} == {"etcd_snapshot_count", "etcd_cert_alt_ips", "etcd_extra_vars"}
        assert after[host]["etcd_snapshot_count"] == "3"
    assert [after[host]["ip"] for host in NODES] == ["192.0.2.1", "192.0.2.10", "192.0.2.3"]

    user.write({"group_vars/kube_control_plane.yml": {"lasting_etcd_extra_vars_1_own": {"F": "0", "G": "4"}}})
    extra = {"A": "7s", "B": "{{ text }}", "C": "hunter2", "E": "2", "F": "3", "G": "4"}
    assert user.expanded("etcd_cert_alt_ips", "etcd_cert_alt_names", "etcd_extra_vars") == {
        host: {
            "etcd_cert_alt_ips": ["198.51.100.1", "198.51.100.2", "198.51.100.3"],
            "etcd_cert_alt_names": [*NAMES, "lb.test"],
            "etcd_extra_vars": extra | ({"D": "{{ 1 / 0 }}"} if host == "node2" else {}),
        }
        for host in NODES
    }


def test_a_dictionary_that_is_one_template_or_differs_by_host_is_kept(tmp_path):
    files = {
        "group_vars/all/mine.yml": {"mine": {"A": "1"}, "etcd_extra_vars": "{{ mine }}"},
        "host_vars/node3.yml": {"etcd_extra_vars": {"B": "2"}},
    }
    user = User(tmp_path, files)
    user.copy(user.run({ALL: {"etcd_extra_vars": {"C": "3"}}}))
    found = {host: each["etcd_extra_vars"] for host, each in user.expanded("etcd_extra_vars").items()}
    assert found == {"node1": {"A": "1", "C": "3"}, "node2": {"A": "1", "C": "3"}, "node3": {"B": "2", "C": "3"}}


def test_a_copy_without_the_links_hides_nothing(tmp_path):
    user = User(tmp_path, SHAPES["files"])
    result, _command = user.run({NODE2: {"ip": "192.0.2.9"}})
    user.write({name.removeprefix("kubespray/"): text for name, text in result.files.items()})
    assert HOST.items() <= user.listed()["node2"].items()


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, ["group_vars/all"]),
        ({"group_vars/all/all.yml": "", "group_vars/etcd.yml": ""}, ["group_vars/all"]),
        ({"group_vars/all.yml": ""}, ["group_vars/etcd"]),
        ({"group_vars/all.yaml": "", "group_vars/etcd.json": "{}"}, ["group_vars/all.raftmend"]),
        ({"group_vars/all/all.yml": "", "group_vars/etcd/a.yml": "etcd_metrics: basic"}, ["group_vars/etcd"]),
        ({"hosts.ini": HOSTS.replace(".2.2", ".2.2 etcd_metrics=basic")}, ["group_vars/all", "host_vars/node2"]),
        ({"group_vars/all": "", "group_vars/etcd": ""}, [f"host_vars/{host}" for host in NODES]),
    ],
    ids=str,
)
def test_a_value_for_all_goes_to_a_group_that_wins(tmp_path, files, expected):
    result, _command = User(tmp_path, files).run({ALL: {"etcd_metrics": "extensive"}})
    assert places(result) == expected


def test_it_also_beats_a_hosts_file_that_is_yet_to_be_copied(tmp_path):
    result, _command = User(tmp_path, {}).run({ALL: {"etcd_metrics": "extensive"}}, earlier_hosts=["node2"])
    assert places(result) == ["group_vars/all", "host_vars/node2"]


def test_the_groups_that_kubespray_makes_while_it_runs_count(tmp_path):
    theirs = {"kubeadm_patches": [{"target": "kube-scheduler"}], "kube_kubeadm_apiserver_extra_args": {"v": "2"}}
    user = User(tmp_path, {"group_vars/all/all.yml": "", "group_vars/k8s_cluster/k8s-cluster.yml": theirs})
    result, _command = user.run(
        {ALL: {"kube_kubeadm_apiserver_extra_args": {"a": "b"}}, NODE2: {"kubeadm_patches": [{"target": "etcd"}]}}
    )
    assert variables_in(result, "host_vars/node2")["lasting_kubeadm_patches_0_before"] == theirs["kubeadm_patches"]
    kept = variables_in(result, "group_vars/kube_control_plane")
    assert kept["lasting_kube_kubeadm_apiserver_extra_args_0_before"] == {"v": "2"}


@pytest.mark.parametrize("key", ["ETCD_QUOTA_BACKEND_BYTES", "quota-backend-bytes"])
def test_an_extra_variable_of_the_user_does_not_beat_the_repair(tmp_path, key):
    user = User(tmp_path, {"group_vars/all/etcd.yml": {"etcd_extra_vars": {key: "1"}}})
    result, _command = user.run({ALL: {"etcd_quota_backend_bytes": "2"}})
    assert places(result) == ["group_vars/all"]
    assert variables_in(result, "group_vars/all")["lasting_etcd_extra_vars_20300101_000001_abcd"] == {key: "2"}


@pytest.mark.parametrize(
    "files",
    [
        {"group_vars/all/vault.yml": encrypted("etcd_extra_vars: {A: hunter2}")},
        {"group_vars/all/etcd.yml": {"etcd_extra_vars": {"ETCD_DISCOVERY_PASSWORD": "hunter2"}}},
        {"group_vars/all/etcd.yml": {"etcd_extra_vars": {"A": "https://me:hunter2@proxy.test"}}},
        {"group_vars/all/etcd.yml": {"etcd_extra_vars": "hunter2"}},
        {"host_vars/node2": {"mine": "hunter2"}},
    ],
    ids=["vault file", "password", "login", "no dictionary", "file without an ending"],
)
def test_what_cannot_be_kept_safely_is_left_to_the_user(tmp_path, files):
    result, command = User(tmp_path, files).run({NODE2: {"etcd_extra_vars": {"B": "1"}}})
    ((name, text),) = result.files.items()
    assert name.startswith("by-hand/variables-") and not command
    assert yaml.safe_load(text) == {"node2": {"etcd_extra_vars": {"B": "1"}}}
    assert name in " ".join(result.instructions("lasting"))


def test_no_file_goes_through_a_link_of_the_user(tmp_path):
    user = User(tmp_path, {"host_vars/node1/all.yml": ""})
    (user.inventory / "host_vars/node2").symlink_to("node1")
    assert places(user.run({NODE2: {"ip": "192.0.2.9"}})[0]) == ["by-hand"]


def test_without_an_inventory_directory_all_is_left_to_the_user():
    result = export([{ALL: "etcd_metrics: extensive", NODE2: "ip: 192.0.2.9"}], Inventory(), "1", "2")
    assert yaml.safe_load(result.files["by-hand/variables-2.yml"]) == {
        "all": {"etcd_metrics": "extensive"},
        "node2": {"ip": "192.0.2.9"},
    }


def test_a_later_plan_of_a_run_adds_to_an_earlier_one(tmp_path):
    result, _command = User(tmp_path, {}).run(
        {ALL: {"etcd_tls_cipher_suites": ["A"]}, NODE2: {"ip": "192.0.2.9", "etcd_metrics": "basic"}},
        {ALL: {"etcd_tls_cipher_suites": ["B"], "etcd_metrics": "extensive"}, NODE2: {"etcd_member_name": "b"}},
    )
    assert variables_in(result, "group_vars/all") == {"etcd_tls_cipher_suites": ["B"], "etcd_metrics": "extensive"}
    expected = {"ip": "192.0.2.9", "etcd_metrics": "extensive", "etcd_member_name": "b"}
    assert variables_in(result, "host_vars/node2") == expected


def test_kubeadms_files_add_up_too_and_have_names_of_their_own():
    patch, configuration = "kubeadm/patches/node2/etcd0+json.yaml", "kubeadm/ClusterConfiguration.yml"
    plans = [
        {
            patch: "[{value: a}]",
            configuration: "{extraArgs: [{name: a, value: 1}, {name: b, value: 1}], endpoints: [x]}",
        },
        {patch: "[{value: b}]", configuration: "{extraArgs: [{name: a, value: 2}], endpoints: [y]}"},
    ]
    files = export(plans, Inventory(), "1", "2").files
    assert {name: yaml.safe_load(text) for name, text in files.items()} == {
        "kubeadm/patches/node2/etcd_raftmend-2+json.yaml": [{"value": "a"}, {"value": "b"}],
        "kubeadm/ClusterConfiguration-2.yml": {
            "extraArgs": [{"name": "a", "value": 2}, {"name": "b", "value": 1}],
            "endpoints": ["y"],
        },
    }
