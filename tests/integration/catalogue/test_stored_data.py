"""Faults in what the members store. Where the fix is advice, its commands are run as they are printed."""

import json
import re

from tests.integration.catalogue.harness import KUBESPRAY, Fault, advised, alarms, logs, offered, run_faults
from tests.integration.catalogue.printed import follow
from tests.integration.catalogue.test_cluster_faults import alarm_is, raise_corrupt
from tests.integration.discovering import assert_clean
from tests.lab import Spec, SteadyWriter, binaries, wait_until
from tests.lab.agreement import assert_members_agree

ENV = "/etc/etcd.env"
DATA = "/var/lib/etcd"
ALONE = Spec("kubespray", members=1, apiservers=0)
GOOD, BAD = "the-value-that-was-written", "THE-VALUE-THAT-HAS-ROTTED!"


def status(cluster, host):
    return json.loads(cluster.etcdctl(host, "endpoint", "status", "--write-out=json").stdout)[0]["Status"]


def finding_in(run, finding_id):
    (finding,) = (each for each in run.report["findings"] if each["id"] == finding_id)
    return finding


def restart_with(cluster, **variables):
    host = cluster["node1"]
    kept = [line for line in host.read(ENV).splitlines() if line.partition("=")[0] not in variables]
    host.write(ENV, "\n".join([*kept, *(f"{name}={value}" for name, value in variables.items()), ""]))
    cluster.restart_etcd(host)


def rot(cluster, host, value):
    wait_until(lambda: GOOD in cluster.etcdctl(host, "get", "key").stdout, "the write")
    cluster.stop_etcd(host)
    path = f"{DATA}/member/snap/db"
    cluster[host].write(path, cluster[host].read_bytes(path).replace(GOOD.encode(), value.encode()))
    cluster.start_etcd(host)
    cluster.wait_healthy()


def rot_the_leader(cluster):
    cluster.etcdctl("node1", "put", "key", GOOD)
    rot(cluster, "node2", BAD)
    said = {host: status(cluster, host) for host in cluster.members}
    leader = next(host for host, each in said.items() if each["leader"] == each["header"]["member_id"])
    cluster.etcdctl(leader, "move-leader", f"{said[cluster['node2']]['header']['member_id']:x}")


def serves(value):
    return lambda cluster: value in cluster.etcdctl("node2", "get", "key").stdout


def test_a_leader_with_a_rotten_value_is_named_and_replaced(lab):
    cluster, _ = run_faults(lab, offered("rotten", rot_the_leader, serves(BAD), "storage.corrupt", "node2"))
    raise_corrupt(cluster)
    run = cluster.playbook("diagnose")
    assert alarms(run) == [("storage.corrupt", ["node2"], "critical", "on_request")], run.output

    follow(cluster, finding_in(run, "storage.corrupt"))
    snapshots = "cat /var/lib/raftmend/snapshots/*.db | grep -ac"
    kept = {
        value: [int(host.run(f"{snapshots} {value}", check=False).stdout) for host in cluster.members]
        for value in (GOOD, BAD)
    }
    assert any(kept[GOOD]) and not any(kept[BAD])
    wait_until(lambda: serves(GOOD)(cluster), "node2 to serve the right value")
    assert not alarm_is("CORRUPT")(cluster)
    assert "storage.corrupt" not in [each[0] for each in alarms(cluster.playbook("diagnose"))]


def test_without_a_majority_the_chosen_copy_is_restored_on_all(lab):
    cluster = lab(KUBESPRAY)
    cluster.etcdctl("node1", "put", "key", GOOD)
    rot(cluster, "node2", BAD)
    rot(cluster, "node3", BAD.lower())
    assert serves(BAD)(cluster)
    run = cluster.playbook("diagnose")
    assert alarms(run) == [("storage.corrupt", ["node1", "node2", "node3"], "critical", "advice")], run.output
    follow(cluster, finding_in(run, "storage.corrupt"))
    cluster.wait_healthy()
    assert_members_agree(cluster)
    assert serves(GOOD)(cluster)


def test_a_cluster_under_writes_is_compared_and_quiet(lab):
    cluster = lab(KUBESPRAY)
    with SteadyWriter(cluster, rate=200):
        run = cluster.playbook("diagnose")
    assert_clean(run)
    assert '"rounds"' in (run.output_dir / "evidence.json").read_text()


def fill_and_empty(cluster):
    put = cluster.layout.etcdctl_command(cluster["node1"], "--command-timeout=60s", "put")
    for number in range(150):
        cluster["node1"].run([*put, f"large{number}"], stdin="x" * 1_000_000)
    cluster.etcdctl("node1", "del", "--prefix", "large")
    cluster.etcdctl("node1", "compaction", "--physical", str(status(cluster, "node1")["header"]["revision"]))


def is_mostly_free(cluster):
    said = status(cluster, "node1")
    return said["dbSize"] > 100 * said["dbSizeInUse"]


def test_free_pages_are_given_back_in_a_pod_whose_host_has_no_etcdctl(lab):
    spec = Spec("kubeadm", members=1, apiservers=0)
    fault = advised("free", fill_and_empty, is_mostly_free, "storage.free_pages", "node1", "warning", spec=spec)
    cluster, run = run_faults(lab, fault)
    follow(cluster, finding_in(run, "storage.free_pages"), by_hand=True)
    assert status(cluster, "node1")["dbSize"] < 1 << 20


def test_room_is_made_under_the_quota(lab):
    cluster = lab(ALONE)
    put = cluster.layout.etcdctl_command(cluster["node1"], "--command-timeout=60s", "put", "large")
    restart_with(cluster, ETCD_QUOTA_BACKEND_BYTES=16 << 20)
    cluster.wait_healthy()
    while status(cluster, "node1")["dbSize"] < 13.5 * (1 << 20):
        cluster["node1"].run(put, stdin="x" * 500_000)
    follow(cluster, finding_in(cluster.playbook("diagnose"), "storage.near_quota"), by_hand=True)
    assert status(cluster, "node1")["dbSize"] < 1 << 20


def write_v2_keys(cluster):
    restart_with(cluster, ETCD_ENABLE_V2="true", ETCD_SNAPSHOT_COUNT=5)
    cluster.wait_healthy()
    paths, host = cluster.paths("node1"), cluster["node1"]
    files = [f"--ca-file={paths.ca}", f"--cert-file={paths.client_cert}", f"--key-file={paths.client_key}"]
    v2 = ["env", "ETCDCTL_API=2", "etcdctl", f"--endpoints=https://{host.address}:2379", *files]
    for number in range(8):
        host.run([*v2, "set", f"/coreos.com/network/{number}", "value"])


def refuse_v2_keys(cluster):
    write_v2_keys(cluster)
    restart_with(cluster, ETCD_ENABLE_V2="false", ETCD_V2_DEPRECATION="write-only")


def test_a_member_that_refuses_its_v2_keys_is_started_on_request(lab):
    bites = logs("node1", "illegal v2store content")
    run_faults(lab, Fault("v2", ALONE, refuse_v2_keys, bites, "storage.v2_keys", ["node1"], mode="on_request"))


def test_v2_keys_are_cleared_before_an_upgrade(lab):
    cluster = lab(ALONE)
    write_v2_keys(cluster)

    def ahead():
        run = cluster.playbook("diagnose", vars={"raftmend_target_version": "3.6"})
        return run, [each["summary"] for each in run.report["findings"] if "v2" in each["summary"]]

    run, summaries = ahead()
    assert summaries == ["The v2 store has keys, and etcd 3.6 refuses to start with them."], run.output
    assert "coreos" not in (run.output_dir / "evidence.json").read_text()
    follow(cluster, finding_in(run, "storage.v2_keys"))
    restart_with(cluster, ETCD_SNAPSHOT_COUNT=1)
    cluster.wait_healthy()
    restart_with(cluster, ETCD_SNAPSHOT_COUNT=10000, ETCD_ENABLE_V2="false", ETCD_V2_DEPRECATION="write-only")
    cluster.wait_healthy()
    assert ahead()[1] == []


def test_the_way_to_a_later_release_begins_with_the_newest_patch(lab):
    run = lab(ALONE, reset=False).playbook("diagnose", vars={"raftmend_target_version": "3.7"})
    way = finding_in(run, "config.unsafe_release")["fix"]["text"]
    assert re.search(r"to 3\.5\.\d+, then to 3\.6\.\d+, then to 3\.7", way), run.output


def install(cluster, version):
    cluster.stop_etcd("node1")
    cluster["node1"].write("/usr/local/bin/etcd", (binaries.etcd(version) / "etcd").read_bytes())
    cluster.start_etcd("node1")


def test_the_only_member_is_told_which_release_wrote_its_data(lab):
    bites = logs("node1", "cannot be downgraded")
    fault = advised("older", lambda cluster: install(cluster, "3.4"), bites, "member.version_skew", "node1", spec=ALONE)
    cluster, run = run_faults(lab, fault)
    assert any(each["fix"]["text"].startswith("Install etcd 3.5 again.") for each in run.report["findings"])
    install(cluster, "3.5")
    cluster.wait_healthy()
