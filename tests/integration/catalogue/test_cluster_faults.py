"""Faults of the network, the members, the storage and the installer."""

import json
import re
import shlex
import subprocess
from datetime import datetime, timedelta

from plugins.plugin_utils._core.diagnosis.diagnose import diagnose
from plugins.plugin_utils._core.inventory.options import Options
from tests.integration.catalogue.harness import (
    KUBESPRAY,
    Fault,
    advised,
    alarms,
    catalogue_test,
    logs,
    offered,
    run_faults,
)
from tests.lab import Spec, binaries, wait_until

ENV = "/etc/etcd.env"
DATA = "/var/lib/etcd"
SSL = "/etc/ssl/etcd/ssl"
NOWHERE = "https://203.0.113.99:2380"


def members(cluster, host="node1"):
    return cluster.etcdctl(host, "member", "list").stdout


def restart(cluster, host):
    cluster.restart_etcd(host)
    cluster.wait_healthy()


def alarm_is(name):
    return lambda cluster: name in cluster.etcdctl("node1", "alarm", "list").stdout


def change_members(cluster, *args):
    """etcd refuses until every member has been connected for five seconds."""
    wait_until(lambda: cluster.etcdctl("node1", "member", *args), "the member list to change")


def drop_incoming_peers(cluster):
    rules = "add table inet t; add chain inet t i { type filter hook input priority 0; }"
    cluster["node2"].run(["nft", f"{rules}; add rule inet t i iifname eth0 tcp dport 2380 drop"])


def only_one_way(cluster):
    return logs("node1", "i/o timeout")(cluster) and all(map(cluster.etcd_works, cluster.members))


def remount_data(host, mount):
    def inject(cluster):
        cluster.stop_etcd(host)
        cluster[host].run(f"set -e; mv {DATA} /root/data; mkdir {DATA}; {mount}; cp -a /root/data/. {DATA}")
        restart(cluster, host)

    return inject


def df(host, column):
    return lambda cluster: cluster[host].run(f"df --output={column} {DATA}").stdout.split()[-1]


# An overlay has the size of its upper layer, and is not itself a filesystem in memory.
SMALL_DISK = (
    "mkdir /mnt/disk; mount -t tmpfs -o size=600M tmpfs /mnt/disk; cd /mnt/disk; mkdir lower upper work; "
    f"mount -t overlay overlay -o lowerdir=lower,upperdir=upper,workdir=work {DATA}; fallocate -l 380M filler"
)


def rename_in_inventory(cluster):
    cluster.inventory.write_text(cluster.inventory.read_text().replace("etcd_member_name=etcd2", "etcd_member_name=b"))


def narrow_path(cluster):
    """The switch port of node3 drops frames that the hosts take to fit."""
    for host in cluster.members:
        host.run("ip link set eth0 gso_max_segs 1")
    cluster.ctl("ip", "link", "set", "br0", "mtu", "1500")
    cluster.ctl("ip", "link", "set", "v3", "mtu", "900")


def only_small_requests_work(cluster):
    def works(size):
        command = cluster.layout.etcdctl_command(cluster["node1"], "put", "big", "x" * size)
        return cluster["node1"].run(command, check=False).returncode == 0 and size

    across = cluster.layout.etcdctl_command(cluster["node3"], "get", "health")
    hangs = cluster["node1"].run(across, check=False).returncode != 0
    return works(1) and hangs and cluster["node1"].run(": </dev/tcp/203.0.113.13/22")


def add_proxy(cluster):
    node = cluster["node2"]
    node.write(ENV, node.read(ENV) + "HTTPS_PROXY=http://203.0.113.1:3128\nno_proxy=localhost,203.0.113.0/30\n")
    restart(cluster, "node2")


def proxy_is_bypassed(cluster):
    since_start = cluster.etcd_log("node2").rpartition("starting an etcd server")[2]
    return '"stream-reader-type"' in since_start and "proxyconnect" not in since_start


def crash(host):
    def inject(cluster):
        once = "/etc/systemd/system/etcd.service.d/once.conf"
        cluster[host].write(once, "[Service]\nRestart=no\n")
        cluster[host].run("systemctl daemon-reload; systemctl kill --signal=KILL etcd")
        wait_until(lambda: cluster[host].run("systemctl is-failed etcd"), "the unit to fail")
        cluster[host].run(f"rm {once}; systemctl daemon-reload")

    return inject


def move_peer_port(cluster):
    for name in ("LISTEN_PEER_URLS", "INITIAL_ADVERTISE_PEER_URLS"):
        cluster["node2"].replace(ENV, f"{name}=https://203.0.113.12:2380", f"{name}=https://203.0.113.12:2390")
    restart(cluster, "node2")


def fill(share):
    """Make node1's database take this share of its quota. The others keep theirs, which saves two restarts."""

    def inject(cluster):
        cluster.etcdctl("node1", "put", "kept", "safe")
        for _ in range(8):
            cluster["node1"].run(cluster.layout.etcdctl_command(cluster["node1"], "put", "big"), stdin="x" * 500_000)
        # Otherwise the next write would copy a page with large values, and the file would grow.
        for _ in range(8):
            cluster.etcdctl("node1", "put", "small", "x")
        wait_until(lambda: database_bytes(cluster) > 4_000_000, "the writes to reach the database")
        quota = int(database_bytes(cluster) / share)
        cluster["node1"].replace(ENV, "QUOTA_BACKEND_BYTES=2147483648", f"QUOTA_BACKEND_BYTES={quota}")
        restart(cluster, "node1")
        cluster.etcdctl("node1", "put", "small", "x", check=False)

    return inject


def takes_writes_and_kept_data(cluster):
    cluster.etcdctl("node1", "put", "big", "small")
    return "safe" in cluster.etcdctl("node1", "get", "kept").stdout


def database_bytes(cluster):
    return json.loads(cluster.etcdctl("node1", "endpoint", "status", "-w", "json").stdout)[0]["Status"]["dbSize"]


def is_near_quota(cluster):
    quota = re.search(r"QUOTA_BACKEND_BYTES=(\d+)", cluster["node1"].read(ENV))[1]
    return database_bytes(cluster) > 0.8 * int(quota) and not alarm_is("NOSPACE")(cluster)


def raise_corrupt(cluster):
    """As etcd's own periodic check does, through the same API."""
    member = int(re.search(r"^(\w+), started, etcd3", members(cluster), re.MULTILINE)[1], 16)
    body = {"action": "ACTIVATE", "memberID": str(member), "alarm": "CORRUPT"}
    ask_node(cluster, "node1", "/v3beta/maintenance/alarm", json.dumps(body))


def ask_node(cluster, host, path, body=""):
    paths = cluster.paths(host)
    script = (
        "import ssl, sys, urllib.request as r; c = ssl.create_default_context(cafile=sys.argv[1]); "
        "c.load_cert_chain(*sys.argv[2:4]); "
        "print(r.urlopen(sys.argv[4], sys.argv[5].encode() or None, context=c).read().decode())"
    )
    files = (paths.ca, paths.client_cert, paths.client_key)
    return cluster[host].run(["python3", "-c", script, *files, f"https://127.0.0.1:2379{path}", body]).stdout


def wipe(*edits):
    def inject(cluster):
        cluster.stop_etcd("node2")
        cluster["node2"].run(f"rm -r {DATA}/member")
        for old, new in edits:
            cluster["node2"].replace(ENV, old, new)
        cluster.start_etcd("node2")

    return inject


AS_NEW = ("CLUSTER_STATE=existing", "CLUSTER_STATE=new")
ELSEWHERE = (AS_NEW, ("TOKEN=k8s_etcd", "TOKEN=other"))


def add_member(*options):
    return lambda cluster: change_members(cluster, "add", "etcd4", f"--peer-urls={NOWHERE}", *options)


def has_unstarted(cluster):
    return "unstarted" in members(cluster)


def remove_node3(cluster):
    change_members(cluster, "remove", re.search(r"^(\w+), started, etcd3", members(cluster), re.MULTILINE)[1])


def downgrade(cluster):
    wait_until(lambda: "3.5" in cluster.etcd_log("node3").partition("cluster version")[2], "a cluster version")
    cluster.stop_etcd("node3")
    cluster["node3"].write("/usr/local/bin/etcd", (binaries.etcd("3.4") / "etcd").read_bytes())
    cluster.start_etcd("node3")


def is_down(host):
    return lambda cluster: cluster.etcd_pid(host) is None


FAULTS = [
    (
        advised(
            "tmpfs",
            remount_data("node3", f"mount -t tmpfs tmpfs {DATA}"),
            lambda cluster: df("node3", "fstype")(cluster) == "tmpfs",
            "member.data_on_tmpfs",
            "node3",
        ),
        advised(
            "full-disk",
            remount_data("node1", SMALL_DISK),
            lambda cluster: int(df("node1", "pcent")(cluster)[:-1]) > 80,
            "storage.disk_full",
            "node1",
            "warning",
        ),
        advised(
            "no-ca-key",
            lambda cluster: cluster["node1"].run(f"rm {SSL}/ca-key.pem"),
            lambda cluster: not cluster["node1"].exists(f"{SSL}/ca-key.pem"),
            "installer.ca_key_missing",
            "node1",
            "warning",
        ),
        advised(
            "renamed",
            rename_in_inventory,
            lambda cluster: ", etcd2," in members(cluster),
            "installer.inventory",
            "node2",
            "warning",
        ),
        advised("one-way", drop_incoming_peers, only_one_way, "network.blocked", "node2"),
    ),
    advised("large-packets", narrow_path, only_small_requests_work, "network.large_packets", "node3"),
    (
        Fault(
            "proxy",
            KUBESPRAY,
            add_proxy,
            logs("node2", "proxyconnect"),
            "network.proxy",
            ["node2"],
            healed=proxy_is_bypassed,
        ),
        Fault(
            "stopped",
            KUBESPRAY,
            lambda cluster: cluster.stop_etcd("node3"),
            is_down("node3"),
            "member.stopped",
            ["node3"],
            mode="on_request",
        ),
    ),
    (
        Fault("crashed", KUBESPRAY, crash("node2"), is_down("node2"), "member.down", ["node2"]),
        Fault("no-quorum", KUBESPRAY, crash("node3"), lambda c: not c.etcd_works("node1"), "member.down", ["node3"]),
    ),
    (
        Fault(
            "peer-url",
            KUBESPRAY,
            move_peer_port,
            logs("node1", "203.0.113.12:2380: connect: connection refused"),
            "member.peer_url",
            ["node2"],
            mode="on_request",
            healed=lambda cluster: "203.0.113.12:2390" in members(cluster),
        ),
        Fault(
            "nospace",
            KUBESPRAY,
            fill(1.1),
            alarm_is("NOSPACE"),
            "storage.nospace",
            ["node1"],
            mode="on_request",
            healed=takes_writes_and_kept_data,
        ),
    ),
    (
        advised("near-quota", fill(0.83), is_near_quota, "storage.near_quota", "node1", "warning"),
        offered("removed", remove_node3, logs("node3", "permanently removed"), "member.removed", "node3"),
        advised("stuck-learner", add_member("--learner"), has_unstarted, "member.learner", "203.0.113.99", "warning"),
    ),
    # Without a quorum, it would be a part of that finding.
    advised("unstarted", add_member(), has_unstarted, "member.unstarted", "203.0.113.99"),
    (
        advised("data-lost", wipe(AS_NEW), logs("node2", "already been bootstrapped"), "member.data_lost", "node2"),
        advised("downgraded", downgrade, logs("node3", "cannot be downgraded"), "member.version_skew", "node3"),
    ),
    (
        offered("joined-as-new", wipe(*ELSEWHERE), logs("node2", "ID mismatch"), "member.cluster_id_mismatch", "node2"),
        advised("corrupt", raise_corrupt, alarm_is("CORRUPT"), "storage.corrupt", "node3"),
    ),
    advised(
        "alarm-on-3.3",
        raise_corrupt,
        alarm_is("CORRUPT"),
        "storage.corrupt",
        "node3",
        spec=Spec("kubespray", etcd="3.3", apiservers=0),
    ),
]

test_fault = catalogue_test(FAULTS)


def test_a_slow_disk_is_reported_only_while_it_is_slow(lab):
    """strace holds each of the real member's fsyncs back, and a writer keeps it busy."""
    helpers = []

    def slow_down(cluster):
        (pid,) = (
            pid
            for pid in cluster.ctl("ip", "netns", "pids", cluster["node2"].namespace).stdout.split()
            if _is_etcd(pid)
        )
        delay = ["-e", "trace=fdatasync", "-e", "inject=fdatasync:delay_enter=250ms", "-o", "/dev/null"]
        helpers.append(subprocess.Popen(["strace", "-q", "-f", "-p", pid, *delay]))
        cluster["node1"].write("/root/writer", f"while :; do {shlex.join(_put(cluster))}; sleep 0.2; done")
        cluster["node1"].run("systemd-run sh /root/writer")

    def bites(cluster):
        metrics = ask_node(cluster, "node2", "/metrics")
        return float(re.search(r"^etcd_disk_wal_fsync_duration_seconds_sum (.+)", metrics, re.MULTILINE)[1]) > 3

    try:
        cluster, _ = run_faults(lab, advised("slow", slow_down, bites, "storage.slow_disk", "node2", "warning"))
    finally:
        for helper in helpers:
            helper.terminate()
            helper.wait()
    after = cluster.playbook("diagnose")
    assert "storage.slow_disk" not in [finding["id"] for finding in after.report["findings"]], after.output


def test_clocks_are_compared_through_the_real_peer_ports(lab):
    """The hosts share the machine's clock, so the skew is put into real evidence: node2's readings move by 30 s."""
    run = lab(KUBESPRAY, reset=False).playbook("diagnose")
    assert alarms(run) == [], run.output
    assert _with_late_clock(json.loads((run.output_dir / "evidence.json").read_text())) == [("node2",)]


def _with_late_clock(evidence):
    for name, entry in evidence["hosts"].items():
        del entry["visit"]
        clocks = [link for link in entry["inspected"]["members"]["etcd.service"]["links"] if "clock" in link]
        for clock in (link["clock"] for link in clocks if name == "node2"):
            clock.update(sent=clock["sent"] - 30, received=clock["received"] - 30)
        for clock in (link["clock"] for link in clocks if link["address"] == "203.0.113.12"):
            earlier = datetime.fromisoformat(clock["theirs"][:19]) - timedelta(seconds=30)
            clock["theirs"] = earlier.isoformat() + clock["theirs"][19:]
    return [each.hosts for each in diagnose(evidence, Options()).findings if each.id == "network.clock_skew"]


def _put(cluster):
    return cluster.layout.etcdctl_command(cluster["node2"], "put", "key", "value")


def _is_etcd(pid):
    return subprocess.run(["grep", "-qx", "etcd", f"/proc/{pid}/comm"], check=False).returncode == 0
