"""The collection under kubespray's settings and on its inventories."""

import pytest

from tests.lab import Spec

pytestmark = pytest.mark.minutes(1)

SPEC = Spec("kubespray", apiservers=0, workers=1)
# What matters of kubespray's ansible.cfg.
CONFIG = """[defaults]
force_valid_group_names = ignore
gathering = smart
fact_caching = jsonfile
fact_caching_connection = {cache}
timeout = 300
display_skipped_hosts = no
"""
GATED = """- import_playbook: raftmend.etcd.diagnose
  vars:
    raftmend_fail_on: {fail_on}
    raftmend_warning_days: 40000
- hosts: all
  gather_facts: false
  tasks:
    - debug: {{msg: past the gate}}
"""


@pytest.fixture
def config(tmp_path):
    (tmp_path / "ansible.cfg").write_text(CONFIG.format(cache=tmp_path / "facts"))
    return {"ANSIBLE_CONFIG": str(tmp_path / "ansible.cfg")}


def inventory(cluster, tmp_path, *replacements):
    text = cluster.inventory.read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    (tmp_path / "hosts.ini").write_text(text)
    return tmp_path / "hosts.ini"


@pytest.mark.parametrize(("fail_on", "passes"), [("critical", True), ("warning", False)])
def test_one_line_makes_it_a_gate(lab, tmp_path, config, fail_on, passes):
    (tmp_path / "site.yml").write_text(GATED.format(fail_on=fail_on))
    run = lab(SPEC, reset=False).playbook(tmp_path / "site.yml", env=config)
    assert (run.rc == 0, "past the gate" in run.output) == (passes, passes), run.output


def test_flatcars_python_through_a_bastion_as_a_user_with_sudo(lab, tmp_path, config):
    cluster = lab(SPEC)
    bastion = cluster.workers[0]
    for member in cluster.members:
        member.run("mkdir -p /opt/bin && cp -L /usr/bin/python3 /opt/bin/python && rm /usr/bin/python3*")
        member.run("mv /usr/local/bin/etcdctl /opt/bin")
        rule = f"tcp dport 22 ip saddr != {bastion.address} reject"
        member.run(
            f"nft 'add table ip t; add chain ip t c {{ type filter hook input priority 0; }}; add rule ip t c {rule}'"
        )
    proxy = f"-o ProxyCommand='{cluster.controller.directory}/ssh -W %h:%p deploy@{bastion.address}'"
    hosts = inventory(
        cluster,
        tmp_path,
        ("ansible_python_interpreter=/usr/bin/python3", f'ansible_user=deploy\nansible_ssh_common_args="{proxy}"'),
        ("[kube_control_plane]", "[kube-master]\nnode1"),
        ("[kube_node]", "[bastion]"),
    )
    run = cluster.playbook("diagnose", inventory=hosts, env=config)
    assert run.rc == 0, run.output
    assert run.report["clusters"][0]["up"] == 3
    cached = "".join(path.read_text() for path in (tmp_path / "facts").iterdir())
    assert "/opt/bin/python" in cached
    assert "etcd" not in cached
