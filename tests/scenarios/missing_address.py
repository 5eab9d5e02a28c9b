"""The main job: a certificate lacks its member's address, and two playbooks find and fix that."""

from tests.demo.fault import drop_own_address
from tests.integration.discovering import serious
from tests.lab import wait_until

PKI_STATE = "find /etc -type f \\( -name '*.pem' -o -name '*.crt' -o -name '*.key' \\) -exec sha256sum {} + | sort -k2"


def apiserver_dials_only_node2(cluster):
    """So that a working API proves a path through node2. kubeadm's dials its own host's member anyway."""
    if cluster.spec.layout == "kubeadm":
        return "node2"
    unit = "/etc/systemd/system/kube-apiserver.service"
    only_node2 = f"s|--etcd-servers=[^ ]*|--etcd-servers=https://{cluster['node2'].address}:2379|"
    cluster["node1"].run(f"sed -i '{only_node2}' {unit} && systemctl daemon-reload")
    cluster.restart_apiserver("node1")
    return "node1"


def find_and_repair(cluster, **collection):
    node2, paths = cluster["node2"], cluster.paths("node2")
    drop_own_address(cluster, "node2")
    assert not cluster.etcd_works("node2")

    diagnosis = cluster.playbook("diagnose", **collection)
    [finding] = serious(diagnosis)
    assert (finding["id"], finding["severity"], finding["hosts"]) == ("cert.san_missing", "critical", ["node2"])
    assert node2.address in finding["summary"]
    assert any(paths.server_cert in line for line in finding["evidence"])
    assert any("cannot reach node2" in symptom for symptom in finding["symptoms"])
    assert diagnosis.rc != 0
    assert "CRITICAL  node2  cert.san_missing" in diagnosis.output

    key, pids = node2.read(paths.server_key), [cluster.etcd_pid(member) for member in cluster.members]
    repair = cluster.playbook("repair", **collection)
    assert repair.rc == 0, repair.output
    assert serious(repair) == []
    assert node2.read(paths.server_key) == key
    assert [cluster.etcd_pid(member) for member in cluster.members] == pids
    wait_until(lambda: cluster.etcd_works("node2"), "etcdctl through node2")

    before = [host.run(PKI_STATE).stdout for host in cluster.hosts]
    again = cluster.playbook("repair", **collection)
    assert again.rc == 0, again.output
    assert again.output.count("changed=0") == len(cluster.members)
    assert [host.run(PKI_STATE).stdout for host in cluster.hosts] == before

    apiserver = apiserver_dials_only_node2(cluster)
    wait_until(lambda: cluster.api_works(apiserver), "kube-apiserver through node2", 180)
