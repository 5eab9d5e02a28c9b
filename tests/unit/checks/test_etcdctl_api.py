import json

import pytest

from tests.unit.scene import MANIFESTS, Scene

PKI = "/etc/kubernetes/pki/etcd"
FILES = ("ca.crt", "healthcheck-client.crt", "healthcheck-client.key")


@pytest.mark.parametrize(
    ("version", "flags", "passes"),
    [
        ("3.5.16", ("cacert", "cert", "key"), False),
        ("3.6.4", ("cacert", "cert", "key"), True),
        ("3.5.16", ("ca-file", "cert-file", "key-file"), True),
        ("3.6.4", ("ca-file", "cert-file", "key-file"), False),
    ],
)
def test_etcdctl_stops_reading_its_api_variable_with_3_6(version, flags, passes):
    scene = Scene("kubeadm", members=1, etcd=version)
    files = [f"--{flag}={PKI}/{name}" for flag, name in zip(flags, FILES, strict=True)]
    command = ["env", "ETCDCTL_API=2", "etcdctl", "--endpoints=https://127.0.0.1:2379", *files, "get", "a"]
    probe = f"    livenessProbe:\n      exec: {{command: {json.dumps(command)}}}\n"
    scene["node1"].replace(f"{MANIFESTS}/etcd.yaml", "    command:\n", probe + "    command:\n")
    scene["node1"].start()
    assert [each.id for each in scene.findings()] == ([] if passes else ["probe.cannot_pass"])
