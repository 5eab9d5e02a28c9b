"""The documented command, with Ansible on a node itself and no inventory."""

import io
import json
import re
import tarfile

import pytest

from tests.lab import Spec, wait_until
from tests.tools import environments
from tests.tools.installing import CHECKOUT

pytestmark = [pytest.mark.minutes(2), pytest.mark.long]

LIBRARIES = ("ansible*", "jinja2*", "markupsafe*", "yaml", "packaging", "resolvelib", "cryptography", "*cffi*")
[DIAGNOSE] = re.findall(r"^ansible-playbook .* -c local .*", (CHECKOUT / "docs/console.md").read_text(), re.MULTILINE)


def install_ansible(host):
    """The oldest one, whose environment has the host's release of Python."""
    [libraries] = environments.oldest_ansible().parent.glob("lib/*/site-packages")
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for path in {path for pattern in LIBRARIES for path in libraries.glob(pattern) if path.name != "ansible_test"}:
            tar.add(path, f"usr/local/lib/python3.11/dist-packages/{path.name}")
        for name in ("meta", "playbooks", "plugins", "roles"):
            tar.add(CHECKOUT / name, f"usr/share/ansible/collections/ansible_collections/raftmend/etcd/{name}")
    host.write("/root/ansible.tar", archive.getvalue())
    host.run("tar -C / -xf /root/ansible.tar && rm /root/ansible.tar")
    host.write("/usr/local/bin/ansible-playbook", '#!/bin/sh\nexec python3 -m ansible playbook "$@"\n', mode=0o755)


def at_the_console(host, command):
    done = host.run(f"cd /root && LC_ALL=C.UTF-8 {command} 2>&1", check=False)
    return done.returncode, done.stdout, json.loads(host.read("/root/raftmend-report/report.json"))


def serious(report):
    return [(each["id"], each["hosts"]) for each in report["findings"] if each["severity"] != "info"]


def unseen(report):
    return {host for gap in report["not_checked"] for host in gap["hosts"]} - {"node1"}


# kubeadm's first node has no other member in its settings, and its database knows them by their addresses alone.
@pytest.mark.parametrize(
    ("layout", "others", "by_its_files"),
    [
        ("kubespray", {"etcd2", "etcd3"}, {"etcd2", "etcd3"}),
        ("kubeadm", {"node2", "node3"}, {"203.0.113.12", "203.0.113.13"}),
    ],
    ids=["kubespray", "kubeadm"],
)
def test_one_node_says_what_it_cannot_see(lab, layout, others, by_its_files):
    cluster = lab(Spec(layout, apiservers=0))
    node = cluster["node1"]
    install_ansible(node)
    status, output, report = at_the_console(node, DIAGNOSE)
    assert (status, serious(report), unseen(report)) == (0, [], others), output

    cluster.stop_etcd(node)
    wait_until(lambda: cluster.etcd_works("node2") and cluster.etcd_works("node3"), "the other two to serve")
    status, output, report = at_the_console(node, DIAGNOSE)
    [(finding, hosts)] = serious(report)
    assert (hosts, unseen(report), report["clusters"][0]["size"]) == (["node1"], by_its_files, 3), output
    assert "The other members may serve" in " ".join(output.split())
    assert "quorum is lost" not in output.lower()

    if layout == "kubespray":
        repair = f"{DIAGNOSE.replace('diagnose', 'repair')} -e raftmend_allow={finding}"
        status, output, report = at_the_console(node, repair)
        assert (status, serious(report)) == (0, []), output
        assert "the other members were not read" in output and "no quorum to lose" not in output
        assert cluster.etcd_works(node)
