"""One bad input is refused by name, and the rest is still diagnosed."""

import json
import random

import pytest

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.diagnosis import diagnose as pipeline
from plugins.plugin_utils._core.evidence.document import read_evidence
from plugins.plugin_utils._core.inventory.options import Options
from tests.unit.scene import ENV, MANIFESTS, Scene

BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 12)
)
NOISE = random.Random(1).randbytes(4000).decode("utf-8", "surrogateescape")
BAD_YAML = {"bomb": BOMB, "deep": "a: " + "[" * 50_000, "binary": NOISE, "loop": "a: &a [*a]\nspec: *a\n"}


def only_node2_is_blamed(scene):
    findings = scene.findings()
    assert {finding.hosts for finding in findings} == {("node2",)}
    assert scene.diagnose().model.clusters[0].has_quorum
    return " ".join(text for each in findings for text in (each.summary, *(row for _, row in each.evidence)))


@pytest.mark.parametrize("text", BAD_YAML.values(), ids=BAD_YAML)
def test_a_manifest(text):
    scene = Scene("kubeadm")
    scene["node2"].write(f"{MANIFESTS}/etcd.yaml", text)
    assert f"{MANIFESTS}/etcd.yaml" in only_node2_is_blamed(scene)


@pytest.mark.parametrize("text", BAD_YAML.values(), ids=BAD_YAML)
def test_a_config_file(text):
    scene = Scene()
    scene["node2"].write(ENV, "ETCD_CONFIG_FILE=/etc/etcd.yml\n")
    scene["node2"].write("/etc/etcd.yml", text)
    assert "/etc/etcd.yml" in only_node2_is_blamed(scene)


def test_a_binary_env_file():
    scene = Scene()
    scene["node2"].write(ENV, NOISE)
    assert ENV in only_node2_is_blamed(scene)


@pytest.mark.parametrize("keep", [0, 30, 200, -30])
def test_a_cut_certificate(keep):
    scene = Scene()
    path = scene["node2"].paths.server_cert
    scene["node2"].write(path, scene["node2"].read(path)[:keep])
    assert path in only_node2_is_blamed(scene)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "[" * 100_000, "cut short"),
        (lambda text: "[]", "no schema"),
        (lambda text: text.replace('"schema": 1', '"schema": 2', 1), "Upgrade"),
    ],
)
def test_evidence_that_cannot_be_read(change, message):
    with pytest.raises(RaftmendError, match=f"saved.json .*{message}"):
        read_evidence(change(json.dumps(Scene().evidence())).encode(), "saved.json")


@pytest.mark.parametrize("part", ["found", "inspected"])
@pytest.mark.parametrize("junk", [None, "text", {"x": None}])
def test_a_damaged_part_of_one_hosts_evidence_spares_the_others(part, junk):
    sound = Scene().evidence()
    for key in sound["hosts"]["node2"][part]:
        entry = {**sound["hosts"]["node2"], part: {**sound["hosts"]["node2"][part], key: junk}}
        diagnosis = pipeline.diagnose({**sound, "hosts": {**sound["hosts"], "node2": entry}}, Options())
        assert {"node1", "node3"} <= {member.host.name for member in diagnosis.model.members if member.is_up}, key


def test_a_bug_in_one_check_is_reported_and_the_others_run(monkeypatch):
    def faulty(_model, _options):
        raise ZeroDivisionError("division by zero")

    checks = (faulty, *pipeline.all_checks())
    monkeypatch.setattr(pipeline, "all_checks", lambda: checks)
    scene = Scene()
    scene["node2"].reissue(scene["node2"].paths.server_cert, sans=["node2"])
    diagnosis = pipeline.diagnose(scene.evidence(), Options())
    assert "cert.san_missing" in [finding.id for finding in diagnosis.findings]
    assert [(gap.what, gap.fails) for gap in diagnosis.gaps] == [("the check faulty", True)]
