"""The commands that a move leaves to the operator, run by a real shell on files of the test's own."""

import re
import subprocess

import pytest

from plugins.plugin_utils._core.plan.installer_overrides.addresses import what_is_left
from tests.unit.moving import NEW, OLD, move
from tests.unit.scene import Scene


def commands(addresses):
    """Only node1 has a kube-apiserver."""
    scene = Scene(apiservers=1)
    move(scene, addresses)
    model = scene.diagnose().model
    model.hosts["node1"].found.update(kubeadm={"servers": {}}, manifests=[])
    moves = {model.hosts[name]: {OLD[name]: new} for name, new in addresses.items()}
    return dict(re.findall(r"^  On .+?, (.*):\n    (.*)", what_is_left(model, moves), re.M))


def shell(command, text=""):
    return subprocess.run(["sh", "-c", command], input=text, text=True, capture_output=True, check=True).stdout


def edited(command, text):
    return shell(command.split(" | ")[1], text)


@pytest.mark.parametrize(
    ("name", "config"), [("nginx-proxy.yml", "nginx/nginx.conf"), ("haproxy.yml", "haproxy/haproxy.cfg")]
)
def test_a_workers_proxy_restarts_with_the_new_address(tmp_path, name, config):
    manifest, config = tmp_path / "kubernetes/manifests" / name, tmp_path / config
    for path in (manifest, config):
        path.parent.mkdir(parents=True)
        path.write_text(OLD["node1"])
    command = commands({"node1": NEW["node1"]})["point kubelet to the new address"].replace("/etc/", f"{tmp_path}/")
    stand_ins = f"sleep() {{ ls {manifest.parent}; cat {config}; }}; systemctl() {{ :; }}; "
    assert shell(stand_ins + command) == NEW["node1"]
    assert manifest.exists()


def test_an_address_that_a_host_without_kube_apiserver_took_is_replaced():
    left = commands({"node1": OLD["node3"], "node3": OLD["node1"], "node2": NEW["node2"]})
    assert "point kubelet to the new address" in left
    assert edited(left["change the ConfigMap cluster-info"], OLD["node1"]) == OLD["node3"]
    text = "controlPlaneEndpoint: {}:6443\n- https://{}:2379\n".format
    command = left["change the ConfigMap kubeadm-config"]
    assert edited(command, text(OLD["node1"], OLD["node2"])) == text(OLD["node3"], NEW["node2"])


def test_a_host_without_kube_apiserver_is_only_in_kubeadms_configuration():
    left = commands({"node3": NEW["node3"]})
    assert list(left) == ["change the ConfigMap kubeadm-config", "list the files that have it"]
    assert edited(left["change the ConfigMap kubeadm-config"], OLD["node3"]) == NEW["node3"]
