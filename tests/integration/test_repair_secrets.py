"""The modules and a repair at their loudest, with keys made, sent and restored, and a password beside the edit."""

import re

from cryptography import x509

from tests.integration.repairing import ENV, files, no_write_lost, pids, running_with
from tests.lab import Spec, days_from_now, wait_until

PASSWORD = "correct-horse-battery"
SSL = "/etc/ssl/etcd/ssl"
PLAYBOOK = """
- hosts: node2
  gather_facts: false
  tasks:
    - raftmend.etcd.certificate: &wish
        {path: /etc/ssl/etcd/ssl/admin-node2.pem, sans: [lb.test], new_key: true}
      check_mode: true
      register: preview
    - {raftmend.etcd.certificate: *wish, register: first}
    - {raftmend.etcd.certificate: *wish, register: second}
    - {raftmend.etcd.setting: {name: snapshot-count, value: 4321}, register: written}
    - {raftmend.etcd.setting: {name: ETCD_SNAPSHOT_COUNT, value: 4321, restart: true}, register: restarted}
    - {raftmend.etcd.setting: {name: snapshot-count, value: 4321, restart: true}, register: settled}
    - assert:
        that:
          - preview is changed and first is changed and second is not changed
          - written.restart_needed and restarted.restarted and settled is not changed
"""


def key_lines(cluster):
    texts = (host.run(f"cat {SSL}/*-key.pem").stdout for host in cluster.hosts)
    return {line for text in texts for line in text.split() if len(line) == 64}


def test_no_key_or_password_reaches_the_controller(lab, tmp_path):
    cluster = lab(Spec("kubespray", apiservers=0, workers=1))
    node, worker, paths = cluster["node2"], cluster.workers[0], cluster.paths("node2")
    node.write(ENV, f"{node.read(ENV)}ETCDCTL_PASSWORD={PASSWORD}\n")
    (tmp_path / "modules.yml").write_text(PLAYBOOK)
    secrets, original, old_pids = key_lines(cluster) | {PASSWORD}, files(cluster, ENV, SSL), pids(cluster)
    # Ansible's own temporary files, ours among them, would otherwise be gone before we could look.
    kept = tmp_path / "kept"
    (tmp_path / "keep.yml").write_text(
        "- import_playbook: raftmend.etcd.repair\n"
        f"- {{hosts: localhost, gather_facts: false, tasks: [{{command: cp -r {tmp_path}/local {kept}}}]}}\n"
    )
    env = {"ANSIBLE_LOCAL_TEMP": str(tmp_path / "local"), "ANSIBLE_LOG_PATH": str(tmp_path / "ansible.log")}

    def loudly(playbook, **variables):
        variables |= {"raftmend_etcd_user": "root", "raftmend_etcd_password": "{{ lookup('env', 'LOGIN') }}"}
        run = cluster.playbook(playbook, "-vvvv", "--diff", vars=variables, env={**env, "LOGIN": PASSWORD})
        assert run.rc == 0, run.output[-6000:]
        secrets.update(key_lines(cluster))
        return run

    with no_write_lost(cluster):
        runs = [loudly(tmp_path / "modules.yml")]
        names = cluster.certificate(node, paths.client_cert).extensions.get_extension_for_class(
            x509.SubjectAlternativeName
        )
        assert "lb.test" in names.value.get_values_for_type(x509.DNSName) and cluster.etcd_works(node)
        assert running_with(cluster, node, "ETCD_SNAPSHOT_COUNT=4321") and PASSWORD in node.read(ENV)
        assert pids(cluster, "node1", "node3") == {name: old_pids[name] for name in ("node1", "node3")}
        runs.append(loudly("rollback"))
        assert files(cluster, ENV, SSL) == original

        # A lost key is made anew, kubespray's master copy gets it, and Calico's links follow a renewed certificate.
        node.run(["rm", paths.server_key])
        leaf = f"{SSL}/node-{worker.name}.pem"
        expired = cluster.reissue(worker, leaf, not_before=days_from_now(-9), not_after=days_from_now(-1))
        runs.append(loudly(tmp_path / "keep.yml", raftmend_client_group="kube_node"))
        assert cluster["node1"].read(paths.server_key) == node.read(paths.server_key) and cluster.etcd_works(node)
        assert cluster.certificate(worker, "/etc/calico/certs/cert.crt") != expired
        worker.run(["test", leaf, "-ef", "/etc/calico/certs/cert.crt"])

    places = [tmp_path, *(run.output_dir.parent for run in runs)]
    written = {
        path: path.read_text(errors="replace") for place in places for path in place.rglob("*") if path.is_file()
    }
    assert any(kept in path.parents and "raftmend" in path.parts for path in written)
    assert {str(path) for path, text in written.items() if any(secret in text for secret in secrets)} == set()


PLANTED_IN_ENV = """\
# the login is root, hush01
ETCDCTL_USER=root:7-hush02
ETCD_ROOT_PWD=hush03
PIN=80417263950384
FOO="hush04 and
hush05"
export BAR=hush06
HTTP_PROXY=http://me:hush07@127.0.0.1:9
WALS=7
"""
PLANTED_IN_UNIT = """\
[Service]
# password: hush08 hush09
Environment="BAZ=hush10 hush11"
ExecStartPre=/bin/echo logging in with ${ETCD_ROOT_PWD}
ExecStartPre=/bin/true -u root:hush12
ExecStart=
ExecStart=/usr/local/bin/etcd --max-wals=${WALS}
"""
DROP_IN = "/etc/systemd/system/etcd.service.d/own.conf"


def test_planted_secrets_stay_on_the_host_through_a_repair_and_ours_stay_off_it(lab, tmp_path):
    cluster = lab(Spec("kubespray", apiservers=0, workers=1))
    node, first, paths = cluster["node2"], cluster["node1"], cluster.paths("node2")
    stock = node.read(ENV).replace("ETCD_MAX_WALS=5\n", "")
    broken = stock.replace("ETCD_SNAPSHOT_COUNT=100000", "ETCD_SNAPSHOT_COUNT=100000 # ask hush13") + PLANTED_IN_ENV
    node.write(ENV, broken)
    node.run(["mkdir", "-p", DROP_IN.rpartition("/")[0]])
    node.write(DROP_IN, PLANTED_IN_UNIT)
    node.run("systemctl daemon-reload")
    cluster.restart_etcd(node)
    wait_until(lambda: all(text in cluster.etcd_log(node) for text in ("hush03", "hush13")), "etcd to refuse its file")
    assert not cluster.etcd_works(node)

    # Only the controller has the CA's key, and a leaf needs it.
    expired = cluster.reissue(node, paths.server_cert, not_before=days_from_now(-9), not_after=days_from_now(-1))
    ca_key = first.read(paths.ca_key)
    for host in cluster.hosts:
        host.run(["rm", "-f", paths.ca_key])
    variables = {
        "raftmend_workers": True,
        "raftmend_etcd_user": "root",
        "raftmend_etcd_password": "{{ lookup('env', 'LOGIN') }}",
        "raftmend_ca_key": "{{ lookup('env', 'CA_KEY') }}",
    }
    run = cluster.playbook("repair", "-vvv", "--diff", vars=variables, env={"LOGIN": PASSWORD, "CA_KEY": ca_key})
    assert run.rc == 0, run.output[-6000:]

    assert cluster.etcd_works(node) and running_with(cluster, node, "--max-wals=7"), run.output[-6000:]
    assert cluster.certificate(node, paths.server_cert) != expired
    assert "+ETCD_SNAPSHOT_COUNT=100000\n" in run.output
    mended = broken.replace("ETCD_SNAPSHOT_COUNT=100000 # ask hush13", "# ask hush13\nETCD_SNAPSHOT_COUNT=100000")
    assert node.read(ENV).replace("export BAR", "BAR") == mended.replace("export BAR", "BAR")
    assert node.read(DROP_IN) == PLANTED_IN_UNIT

    ours = [PASSWORD, *ca_key.splitlines()[1:-2]]
    reports = [path.read_text() for path in run.output_dir.iterdir() if path.is_file()]
    assert any("ETCD_ROOT_PWD" in text for text in reports)
    for text in (run.output, *reports):
        assert re.findall(r".{0,80}(?:hush\d\d|80417263950384)", text) == []
        assert not any(secret in text for secret in ours)
    for host in cluster.hosts:
        left = host.run("journalctl --no-pager --all -o export | tr -cd '[:print:]\\n'").stdout
        left += host.run("find /var/lib/raftmend -name '*.json' -exec cat {} +", check=False).stdout
        assert "ansible" in left and not any(secret in left for secret in ours)
