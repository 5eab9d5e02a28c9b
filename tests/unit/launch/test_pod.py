import json

import pytest
import yaml

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.formats.launch.pod import read_pod
from plugins.plugin_utils._core.formats.launch.types import Mount
from tests.unit.launch.samples import KUBEADM, MANIFEST, SHELL_POD, args

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def pod_with(**container):
    return read_pod(MANIFEST, json.dumps({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [container]}}))


@pytest.mark.parametrize(
    "text",
    [
        KUBEADM,
        "\ufeff" + KUBEADM.replace("\n", "\r\n"),
        f"---\n{KUBEADM}---\nkind: Other\n",
        KUBEADM.replace("image: ", "image:\t").replace("node1", "node1\t"),
        KUBEADM.replace("    - --name", "    args:\n    - --name"),
        json.dumps(yaml.safe_load(KUBEADM), indent="\t"),
        json.dumps(yaml.safe_load(KUBEADM), separators=(",", ":")),
    ],
)
def test_kubeadm_as_people_save_it(text):
    pod = read_pod(MANIFEST, text)
    assert (pod.name, pod.namespace, pod.container, pod.program) == ("etcd", "kube-system", "etcd", "etcd")
    assert args(pod.launch) == ["--name=node1", "--data-dir=/var/lib/etcd", "--snapshot-count", "10000"]
    assert all(word.text in text.split("\n")[word.place.line - 1] for word in pod.launch.args)
    assert (pod.launch.mounts, pod.launch.errors) == ((Mount("/srv/etcd", "/var/lib/etcd"),), ())
    assert (pod.host_network, pod.ports) == (True, {"probe-port": 2381})
    (probe,) = pod.probes
    assert probe.handler == {"httpGet": {"host": "127.0.0.1", "path": "/livez", "port": "probe-port"}}
    assert (probe.name, probe.period, probe.failure_threshold) == ("livenessProbe", 5, 8)


def test_a_shell_wrapper():
    words = read_pod(MANIFEST, SHELL_POD).launch.args
    assert [(word.text, word.place.line) for word in words] == [("--name=node1", 16), ("--data-dir=/var/lib/etcd", 13)]


def test_references():
    env = [
        {"name": "A", "value": "1"},
        {"name": "B", "value": "$(A)$(C)"},
        {"name": "C", "valueFrom": {"fieldRef": {}}},
    ]
    words = pod_with(command=["etcd", "$(B)", "$$(A)", "$A", "x$(C)"], env=env).launch.args
    assert [word.text for word in words[:3]] == ["1$(C)", "$(A)", "$A"]
    assert [word.opaque for word in words] == [False, False, False, True]


def test_which_program():
    assert pod_with(command=["/go-runner", "--log-file=x", "kube-apiserver"]).program == "kube-apiserver"
    assert pod_with(image="rancher/hardened-etcd:v3", args=["--config-file=/c"]).program == "etcd"
    assert pod_with(image="etcd:3", command=["etcdctl", "defrag"]) is None
    assert pod_with(command=["etcd"], securityContext={"runAsUser": 0}).launch.user == "0"


@pytest.mark.parametrize("text", ["", "just text", "- a\n", "kind: Pod\nspec: 3\n", "kind: ConfigMap\n"])
def test_other_documents(text):
    assert read_pod(MANIFEST, text) is None


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ('"10000"', "10000", ":14: kubelet refuses the manifest: this value must be a string"),
        ("      name: etcd-data", "      name: data", ":28: kubelet refuses the manifest: no volume"),
        ("apiVersion: v1\n", "", ": kubelet needs"),
        ("kind: Pod", "kind: pod", ": kubelet needs"),
    ],
)
def test_what_kubelet_refuses(old, new, error):
    (found,) = read_pod(MANIFEST, KUBEADM.replace(old, new)).launch.errors
    assert found.startswith(MANIFEST + error)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (KUBEADM.replace("    image", "\timage"), ":15: not valid"),
        ('{"kind": "Pod",\n', ":2: not valid"),
        ("a: 1\nb: \udce9\n", ":2: .* not text"),
        ("[" * 500, ":1: .* too deeply"),
        ("a: &a [*a]\n", ":1: its aliases"),
        pytest.param(BOMB, r":\d+: its aliases", id="bomb"),
    ],
)
def test_garbled_manifests(text, message):
    with pytest.raises(RaftmendError, match=MANIFEST + message):
        read_pod(MANIFEST, text)
