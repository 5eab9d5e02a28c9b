"""`restore` puts a whole cluster back to one snapshot, and `rollback` puts the old cluster back."""

import re

import pytest

from tests.integration.catalogue.harness import alarms
from tests.integration.membership import assert_is_quiet, assert_voters, kill_at
from tests.integration.repairing import changed, fails, pids, succeeds
from tests.integration.restoring import (
    ALL,
    CONSENT,
    DATA,
    LATEST,
    LOSS,
    assert_state,
    backed_up,
    header,
    leftovers,
    put,
    value,
    words,
)
from tests.lab import LabError, Spec, wait_until

KUBESPRAY = Spec("kubespray", apiservers=0)
NAMESPACES = "/api/v1/namespaces"
pytestmark = pytest.mark.minutes(1)
long = pytest.mark.long


def test_a_serving_cluster_is_restored_only_with_consent_and_is_rolled_back(lab):
    cluster = lab(KUBESPRAY)
    backed_up(cluster)
    old, running = header(cluster), pids(cluster)
    refusal = words(fails(cluster, "restore", raftmend_restore_from="latest", **LOSS))
    assert re.search(r"minutes? old .* so 1 revision would be lost.*allow_downtime=true", refusal), refusal
    assert pids(cluster) == running and leftovers(cluster) == []

    run = succeeds(cluster, "restore", **LATEST)
    assert alarms(run) == [] and "all 3 members have one hash" in run.output, run.output
    assert_state(cluster, "saved")
    assert_voters(cluster, *ALL)
    new = header(cluster)
    assert new["cluster_id"] != old["cluster_id"] and new["revision"] > old["revision"]
    assert "compacted" in cluster.etcdctl("node1", "get", f"--rev={old['revision']}", "state", check=False).stderr

    assert "raftmend_allow_data_loss=true" in fails(cluster, "rollback").output
    assert alarms(succeeds(cluster, "rollback", **CONSENT)) == []
    assert_state(cluster, "later")
    assert header(cluster)["cluster_id"] == old["cluster_id"] and leftovers(cluster) == []


@long
def test_what_cannot_be_restored_is_refused_before_anything_stops(lab, tmp_path):
    cluster = lab(KUBESPRAY)
    node, running, path = cluster["node1"], pids(cluster), backed_up(cluster)[0]
    whole = node.read_bytes(path)

    def refusal(source, *args, **variables):
        return words(fails(cluster, "restore", *args, **{**LATEST, "raftmend_restore_from": source, **variables}))

    preview = succeeds(cluster, "restore", "--check", **LATEST)
    assert "1 revision would be lost" in preview.output and "receive the snapshot" in preview.output
    node.write("/root/rotten.db", whole.replace(b"saved", b"SAVED"))
    assert "/root/rotten.db does not match its hash" in refusal("node1:/root/rotten.db")
    (tmp_path / "cut.db").write_bytes(whole[:-32])
    assert f"{tmp_path}/cut.db has no hash" in refusal(tmp_path / "cut.db")
    assert "Every member must take part" in refusal("latest", "--limit", "node1,node2")

    other = "--listen-peer-urls=http://127.0.0.1:12380 --listen-client-urls=http://127.0.0.1:12379"
    node.run(f"systemd-run -u other etcd --data-dir=/root/other {other} --advertise-client-urls=http://127.0.0.1:12379")
    wait_until(lambda: node.run("etcdctl --endpoints=127.0.0.1:12379 put state foreign"), "the other etcd")
    node.run(
        "etcdctl --endpoints=127.0.0.1:12379 snapshot save /root/other.db; systemctl stop other; rm -r /root/other"
    )
    assert "is of another cluster: its members are default" in refusal("node1:/root/other.db")

    cluster["node3"].run("mount -t tmpfs -o size=4k full /var/tmp; head -c 4096 /dev/zero >/var/tmp/full")
    assert "The disk of /var/tmp has 0.0 MiB free" in refusal("latest")
    cluster["node3"].run("umount /var/tmp")
    assert pids(cluster) == running and leftovers(cluster) == []

    cluster["node3"].kill()
    assert "-e raftmend_lost=node3" in refusal("latest")
    meant = {"raftmend_restore_from": "node1:/root/other.db", "raftmend_restore_foreign": True}
    succeeds(cluster, "restore", **meant, **CONSENT, raftmend_lost="node3")
    assert_state(cluster, "foreign", "node1", "node2")
    assert_voters(cluster, "node1", "node2")


@long
@pytest.mark.parametrize("spec", [Spec("debian-env", apiservers=0), Spec("debian-env", "3.4", apiservers=0)], ids=str)
def test_empty_disks_a_mount_point_a_separate_wal_and_an_alarm_from_a_file_of_the_controller(lab, tmp_path, spec):
    cluster = lab(spec)
    paths = cluster.paths("node1")
    put(cluster, "state", "saved")
    cluster["node1"].run(["python3", "-c", ALARM.format(paths=paths, url=cluster.layout.client_url(cluster["node1"]))])
    assert "space exceeded" in cluster.etcdctl("node1", "put", "a", "b", check=False).stderr
    cluster.etcdctl("node1", "snapshot", "save", "/root/saved.db")
    (tmp_path / "my backup.db").write_bytes(cluster["node1"].read_bytes("/root/saved.db"))
    for host in cluster.members:
        cluster.stop_etcd(host)
        host.run(f"rm -r {paths.data_dir}")
    cluster["node1"].run(
        f"mkdir {paths.data_dir}; mount -t tmpfs disk {paths.data_dir}; mkdir {paths.data_dir}/lost+found"
    )
    cluster["node2"].write(paths.config, cluster["node2"].read(paths.config) + "ETCD_WAL_DIR=/srv/wal\n")
    cluster["node3"].run("rm -f /usr/bin/etcdutl; mv /usr/bin/etcdctl /root")

    source = {"raftmend_restore_from": tmp_path / "my backup.db"}
    run = cluster.playbook("restore", vars={**source, **LOSS})
    # The lab's stand-in for a disk is a tmpfs, which is a finding.
    assert [alarm[0] for alarm in alarms(run)] == ["member.data_on_tmpfs"], run.output
    assert "NOSPACE alarm came back" in run.output and "lend its" in run.output, run.output
    assert ("cannot bump the revision" in run.output) == (spec.etcd == "3.4")
    cluster["node3"].run("cp /root/etcdctl /usr/bin")
    assert_state(cluster, "saved")
    assert_voters(cluster, *ALL)

    # Now there is old data to move aside on that mount point and in that WAL directory.
    put(cluster, "state", "later")
    cluster.playbook("restore", vars={**source, **CONSENT})
    assert_state(cluster, "saved")
    assert cluster.playbook("rollback", vars=CONSENT).rc == 0
    assert_state(cluster, "later")
    assert cluster["node2"].run("stat -c %U /srv/wal/*.wal").stdout.split() == ["etcd"] and leftovers(cluster) == []


ALARM = """
import json, ssl, urllib.request
context = ssl.create_default_context(cafile="{paths.ca}")
context.load_cert_chain("{paths.client_cert}", "{paths.client_key}")
body = json.dumps(dict(action="ACTIVATE", memberID=7, alarm="NOSPACE")).encode()
urllib.request.urlopen("{url}/v3/maintenance/alarm", body, context=context)
"""


@long
def test_kills_are_finished_by_the_same_command_or_rolled_back(lab):
    cluster = lab(KUBESPRAY)
    backed_up(cluster)
    kill_at(cluster, "restore", "] node3  receive the snapshot", **LATEST)
    kill_at(cluster, "restore", "] node2  move its data aside", **LATEST)
    found = cluster.playbook("diagnose")
    assert [alarm[0] for alarm in alarms(found)] == ["member.restore_unfinished"], found.output
    assert not changed(fails(cluster, "repair", raftmend_allow="member.stopped"))
    assert "To finish that run" in fails(cluster, "restore", **{**LATEST, "raftmend_restore_from": "node1:/x"}).output
    kill_at(cluster, "rollback", "] node2  move the restored data aside", **CONSENT)
    succeeds(cluster, "rollback", **CONSENT)
    assert_state(cluster, "later")

    kill_at(cluster, "restore", "] node2  start", **LATEST)
    cluster["node3"].kill()
    cluster["node3"].boot()
    assert not cluster.etcd_pid("node3")
    run = succeeds(cluster, "restore", **LATEST)
    assert "This goes on with" in run.output and "receive the snapshot" not in run.output
    assert_state(cluster, "saved")
    assert_voters(cluster, *ALL)
    assert leftovers(cluster) == []


def _watch(cluster, version):
    """The first answer to a watch from this version, which is an error where the watcher must list again."""
    try:
        return str(cluster.api("node1", f"{NAMESPACES}?watch=true&timeoutSeconds=1&resourceVersion={version}"))
    except LabError as error:
        return str(error)


@long
@pytest.mark.parametrize(
    "spec", [Spec("kubespray"), Spec("kubeadm", apiservers=1), Spec("kubeadm", "3.4", apiservers=1)], ids=str
)
def test_a_deleted_namespace_comes_back_and_watchers_list_again(lab, spec):
    cluster = lab(spec)

    def names():
        # Version 0 is answered from kube-apiserver's cache.
        return {item["metadata"]["name"] for item in cluster.api("node1", f"{NAMESPACES}?resourceVersion=0")["items"]}

    cluster.api("node1", NAMESPACES, {"metadata": {"name": "shop"}})
    backed_up(cluster)
    # The lab has no controller that would finish the deletion.
    cluster.etcdctl("node1", "del", "/registry/namespaces/shop")
    seen = cluster.api("node1", NAMESPACES, {"metadata": {"name": "later"}})["metadata"]["resourceVersion"]
    wait_until(lambda: names() & {"shop", "later"} == {"later"}, "kube-apiserver to see the changes")
    apiserver = cluster.apiserver_pid("node1")

    run = succeeds(cluster, "restore", **LATEST)
    assert cluster.api_works("node1")
    wait_until(lambda: names() & {"shop", "later"} == {"shop"}, "the namespace to come back", timeout=30)
    if spec.etcd == "3.4":
        assert cluster.apiserver_pid("node1") != apiserver and "kubelet has restarted" in run.output
    else:
        assert "too old resource version" in _watch(cluster, seen)
    assert_voters(cluster, *ALL)

    succeeds(cluster, "rollback", **CONSENT)
    assert names() & {"shop", "later"} == {"later"} and cluster.api_works("node1")
    assert leftovers(cluster) == []
    assert_is_quiet(cluster)


@long
def test_one_of_two_clusters_in_containers_that_do_not_run(lab):
    cluster = lab(Spec("kubespray-docker", apiservers=0))
    backed_up(cluster)
    events = [host.run("systemctl show -p MainPID etcd-events").stdout for host in cluster.members]
    for host in cluster.members:
        cluster.stop_etcd(host)
        host.run(f"rm -r {DATA}/member; mv /usr/local/bin/etcd[cu]tl /root")
    assert "There are several clusters" in fails(cluster, "restore", **LATEST).output
    succeeds(cluster, "restore", **LATEST, raftmend_member="etcd1")
    for host in cluster.members:
        host.run("mv /root/etcd[cu]tl /usr/local/bin")
    assert value(cluster, "state") == "saved" and leftovers(cluster) == []
    assert [host.run("systemctl show -p MainPID etcd-events").stdout for host in cluster.members] == events
