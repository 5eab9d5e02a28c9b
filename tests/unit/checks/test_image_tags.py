"""A tag such as 3.5 names no patch, so the member has to tell it."""

import pytest

from tests.unit.scene import MANIFESTS, Scene

MANIFEST = f"{MANIFESTS}/etcd.yaml"
LIVEZ = "    livenessProbe:\n      httpGet: {host: 127.0.0.1, path: /livez, port: 2381}\n"


def tagged(tag, runs="3.5.21"):
    scene = Scene("kubeadm", members=1, etcd=runs)
    node = scene["node1"]
    node.replace(MANIFEST, f"etcd:{runs}-0\n", f"example.test:5000/etcd:{tag}\n{LIVEZ}")
    node.set({"tls-min-version": "TLS1.2"})
    node.start()
    return scene


def version_in(scene):
    diagnosis = scene.diagnose()
    return str(diagnosis.model.members[0].version), [gap.what for gap in diagnosis.gaps if "version" in gap.what]


@pytest.mark.parametrize("tag", ["3.5", "v3.5", "3.5-debian-12", "3.5@sha256:1.2.3", "latest"])
def test_a_running_member_tells_its_patch(tag):
    scene = tagged(tag)
    assert version_in(scene) == ("3.5.21", [])
    assert scene.findings() == []


def test_an_old_patch_behind_such_a_tag_is_still_found():
    assert "config.unsafe_release" in [each.id for each in tagged("3.5", runs="3.5.1").findings()]


def test_a_member_that_is_down_tells_it_in_its_log():
    scene = tagged("3.5")
    scene["node1"].crash()
    assert version_in(scene) == ("3.5.33", ["etcd's version"])
    scene["node1"].logs["etcd"].append('{"msg":"starting an etcd server","etcd-version":"3.5.19"}')
    assert version_in(scene) == ("3.5.19", [])


def test_the_tag_decides_what_the_next_start_gets():
    assert version_in(tagged("3.6")) == ("3.6.14", ["etcd's version"])
    assert version_in(tagged("3.5.12-0")) == ("3.5.12", [])
