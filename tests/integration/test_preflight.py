"""`preflight` on real hosts. Each fault is first shown to bite, with a real etcd or another program, and then found."""

import json
import subprocess
from contextlib import contextmanager

import pytest

from plugins.plugin_utils._core.common.steps import pieces
from tests.lab import Spec, SteadyWriter
from tests.lab.shell import wait_until
from tests.scenarios.vacating import files, listeners, remove_etcd, see_no_listener
from tests.unit.reports.samples import schema_errors

pytestmark = pytest.mark.minutes(1)
# node4 plays a control-plane host that is no member.
FOUR = Spec("kubespray", apiservers=0, workers=1)
# The lab's disks are in memory, and may be small.
USUAL = {"raftmend_timeout": 3, "etcd_quota_backend_bytes": 100_000_000}


@pytest.fixture
def bare(lab):
    cluster = lab(FOUR)
    remove_etcd(cluster)
    return cluster


def inventory(cluster, directory, **lines):
    """`lines` add variables to a host, or replace them."""
    text = cluster.inventory.read_text().replace("[kube_control_plane]\n", "[kube_control_plane]\nnode1\nnode4\n")
    path = directory / "hosts.ini"
    path.write_text(text + "\n[changed]\n" + "".join(f"{host} {line}\n" for host, line in lines.items()))
    return path


def preflight(cluster, directory, *args, variables=None, **lines):
    run = cluster.playbook(
        "preflight", *args, vars=USUAL | (variables or {}), inventory=inventory(cluster, directory, **lines)
    )
    assert run.report, run.output
    return run


def found(run):
    return sorted((each["id"].removeprefix("preflight."), *each["hosts"]) for each in run.report["findings"])


def finding(run, name):
    (only,) = (each for each in run.report["findings"] if each["id"] == f"preflight.{name}")
    return only


def firewall(host, hook, *rules):
    chain = f"add table ip t; add chain ip t c {{ type {hook} priority 0; }}"
    host.run(["nft", "; ".join([chain, *(f"add rule ip t c {rule}" for rule in rules)])])


def serve(host, port, address="0.0.0.0"):
    host.run(f"systemd-run -u web{port} python3 -m http.server {port} --bind {address} -d /usr/share")
    wait_until(lambda: f":{port} " in listeners(host), "the web server")


def curl(host, address, port, *options):
    """curl's exit status."""
    return host.run(["curl", "-sm2", *options, f"http://{address}:{port}/"], check=False).returncode


def start_etcd(host, address=None, *flags):
    """What a real etcd says in its first seconds."""
    address = address or host.address
    urls = f"--listen-peer-urls http://{address}:2380 --listen-client-urls http://{address}:2379"
    command = f"timeout 3 etcd --data-dir /run/trial {urls} --advertise-client-urls http://{address}:2379"
    return host.run(f"{command} {' '.join(flags)} 2>&1; rm -rf /run/trial").stdout


@contextmanager
def slow_fsyncs(cluster, host):
    """strace holds back each fdatasync of whatever is started through ssh."""
    pids = cluster.ctl("ip", "netns", "pids", host.namespace).stdout.split()
    names = cluster.ctl("ps", "-o", "pid=,comm=", "-p", ",".join(pids)).stdout.splitlines()
    attach = [word for line in names if "sshd" in line for word in ("-p", line.split()[0])]
    delay = ["-e", "trace=fdatasync", "-e", "inject=fdatasync:delay_enter=250ms", "-o", "/dev/null"]
    with subprocess.Popen(["strace", "-q", "-f", *attach, *delay]) as strace:
        try:
            yield
        finally:
            strace.terminate()


@pytest.mark.long
def test_sound_hosts_pass_and_keep_nothing(bare, tmp_path):
    before = [files(host) for host in bare.hosts]
    for args in ((), ("--check", "--limit", "node2")):
        run = preflight(bare, tmp_path, *args)
        assert (run.rc, run.report["verdict"]["status"], found(run), run.report["not_checked"]) == (
            0,
            "healthy",
            [],
            [],
        )
        assert "changed=1" not in run.output
        evidence = json.loads((run.output_dir / "evidence.json").read_text())
        paths = {name: entry["preflight"]["dial"]["paths"] for name, entry in evidence["hosts"].items()}
        assert {name: len(each) for name, each in paths.items()} == {"node1": 5, "node2": 5, "node3": 5, "node4": 3}
        assert schema_errors("evidence", evidence) == schema_errors("report", run.report) == []
        see_no_listener(bare)
        assert [files(host) for host in bare.hosts] == before
    assert "ready to serve client requests" in start_etcd(bare["node1"])


def test_a_taken_port_a_firewall_old_data_and_a_proxy(lab, tmp_path):
    cluster = lab(FOUR)
    node1, node2, node3, node4 = cluster.hosts
    node3.run("systemctl stop etcd; cp -a /var/lib/etcd /var/lib/old")
    remove_etcd(cluster)
    node3.run("mv /var/lib/old /var/lib/etcd")
    assert "restarting local member" in start_etcd(node3, None, "--data-dir /var/lib/etcd")

    serve(node1, 2379)
    assert "address already in use" in start_etcd(node1)

    serve(node2, 2380)
    assert curl(node3, node2.address, 2380) == 0
    firewall(node2, "filter hook input", "iifname eth0 tcp dport { 2379, 2380 } drop")
    assert curl(node3, node2.address, 2380) == 28
    node2.run("systemctl stop web2380")

    dial = f"systemd-run -qP curl -sm2 -k https://{node1.address}:2379/ -v 2>&1; true"
    assert "127.0.0.1:3128" not in node4.run(dial).stdout
    node4.run("systemctl set-environment https_proxy=http://me:hunter22@127.0.0.1:3128 'no_proxy=localhost, a.test'")
    assert "127.0.0.1:3128" in node4.run(dial).stdout
    asked = node1.run("journalctl -u web2379 -o cat").stdout

    run = preflight(cluster, tmp_path)
    assert run.rc == 2
    assert found(run) == [("blocked", "node2"), ("leftover_data", "node3"), ("port_taken", "node1"), ("proxy", "node4")]
    assert "python3" in finding(run, "port_taken")["summary"]
    assert node1.run("journalctl -u web2379 -o cat").stdout == asked
    assert not any("hunter22" in path.read_text() for path in run.output_dir.iterdir())

    again = cluster.playbook("analyze", vars={"raftmend_evidence": run.output_dir / "evidence.json"})
    assert again.report["findings"] == run.report["findings"]

    for host, name in ((node1, "port_taken"), (node3, "leftover_data")):
        (command,) = (text for text, is_command in pieces(finding(run, name)["fix"]["text"]) if is_command)
        host.run(command)
    node1.run("systemctl stop web2379")
    node2.run("nft flush ruleset")
    ignore = [{"id": "preflight.proxy", "hosts": ["node4"], "reason": "It goes before the installation."}]
    run = preflight(cluster, tmp_path, variables={"raftmend_ignore": ignore, "raftmend_fail_on": "warning"})
    assert (run.rc, found(run)) == (0, [("proxy", "node4")])


@pytest.mark.long
def test_the_inventorys_addresses_and_names(bare, tmp_path):
    node1, node2, _node3, node4 = bare.hosts
    assert "cannot assign requested address" in start_etcd(node2, "203.0.113.99")
    peer = f"http://{node1.address}:2380"
    assert "duplicate url" in start_etcd(
        node1, None, f"--name a --initial-advertise-peer-urls {peer} --initial-cluster a={peer},b={peer}"
    )
    for host in bare.members:
        host.run(f"echo {node1.address} one.etcd.test >> /etc/hosts")
    assert curl(node4, "one.etcd.test", 2379) == 6
    (tmp_path / "group_vars/k8s_cluster").mkdir(parents=True)
    (tmp_path / "group_vars/k8s_cluster/k8s-cluster.yml").write_text("kube_pods_subnet: 203.0.112.0/22\n")
    run = preflight(
        bare,
        tmp_path,
        node1="etcd_access_address=one.etcd.test etcd_member_name=etcd2",
        node2="ip=203.0.113.99",
        node3=f"ip={node1.address}",
        node4="ip6='{{ ansible_facts.nothing }}'",
    )
    assert found(run) == [
        ("address_absent", "node2"),
        ("dns", "node4"),
        ("duplicate_address", "node3"),
        ("duplicate_name", "node1", "node2"),
        ("range_overlap", "node1", "node2", "node3", "node4"),
    ]
    assert "the variable ip6" in [gap["what"] for gap in run.report["not_checked"]]
    see_no_listener(bare)


@pytest.mark.long
def test_disks_and_a_clock(bare, tmp_path):
    node1, node2, node3, node4 = bare.hosts
    node1.run("mkdir /var/lib/etcd; mount -t tmpfs -o size=20m tmpfs /mnt; mkdir /mnt/{a,b,c}")
    node1.run("mount -t overlay overlay -o lowerdir=/mnt/a,upperdir=/mnt/b,workdir=/mnt/c /var/lib/etcd")
    assert "no space left on device" in start_etcd(node1, None, "--data-dir /var/lib/etcd")
    node1.run("rm -rf /var/lib/etcd/member")
    node2.run("mkdir /var/lib/etcd; mount --bind -o ro /var/lib/etcd /var/lib/etcd")
    assert "read-only file system" in start_etcd(node2, None, "--data-dir /var/lib/etcd")
    # The hosts share the machine's clock, so only Python's is moved.
    node4.write(
        "/usr/lib/python3/dist-packages/late.pth", "import time; time.time = lambda now=time.time: now() - 90\n"
    )
    times = node4.run("python3 -c 'import time; print(time.time())'; date +%s").stdout.split()
    assert float(times[1]) - float(times[0]) > 88

    ssh = [str(bare.controller.directory / "ssh"), node3.address]
    with slow_fsyncs(bare, node3):
        write = "dd if=/dev/zero of=/root/trial count=1 conv=fdatasync 2>&1; rm /root/trial"

        def is_slow():
            return float(subprocess.check_output([*ssh, write], text=True).split("copied, ")[1].split()[0]) > 0.2

        wait_until(is_slow, "strace to attach")
        run = preflight(bare, tmp_path, variables={"raftmend_timeout": 8})
    assert found(run) == [
        ("clock_skew", "node4"),
        ("data_dir", "node2"),
        ("disk_space", "node1"),
        ("slow_disk", "node3"),
    ]


@pytest.mark.long
def test_a_small_mtu_a_port_forward_and_a_wrong_access_ip_in_one_family(bare, tmp_path):
    node1, node2, node3, node4 = bare.hosts
    serve(node1, 2380)
    firewall(node1, "filter hook input", "iifname eth0 tcp dport { 2379, 2380 } meta length gt 1000 drop")
    assert (curl(node2, node1.address, 2380), curl(node2, node1.address, 2380, "-H", "X: " + "x" * 3000)) == (0, 28)
    node1.run("systemctl stop web2380")

    serve(node2, 2379)
    firewall(node2, "nat hook prerouting", "tcp dport 2380 redirect to 2379")
    assert curl(node3, node2.address, 2380) == 0
    node2.run("systemctl stop web2379")

    assert curl(node4, "203.0.113.99", 22) in (7, 28)
    run = preflight(bare, tmp_path, node3="access_ip=203.0.113.99")
    assert found(run) == [("access_address", "node3"), ("large_packets", "node1"), ("wrong_answer", "node2")]

    # None of that touches IPv6. Only node1 is given its address, and the others take that of their default route.
    for host in bare.hosts:
        host.run(f"ip address add 2001:db8::{host.number}/64 dev eth0 nodad; ip -6 route add default dev eth0")
    run = preflight(bare, tmp_path, variables={"ipv4_stack": False, "ipv6_stack": True}, node1="ip6=2001:DB8:0::1")
    assert (run.rc, found(run), run.report["not_checked"]) == (0, [], [])
    assert "http://[2001:db8::3]:2380" in (run.output_dir / "evidence.json").read_text()


@pytest.mark.long
def test_a_running_etcd_is_left_alone_and_a_dead_host_is_a_finding(lab, tmp_path):
    cluster = lab(FOUR)
    cluster.stop_etcd("node3")
    cluster["node4"].kill()
    pids = [cluster.etcd_pid(host) for host in ("node1", "node2")]
    with SteadyWriter(cluster) as writer:
        run = preflight(cluster, tmp_path)
    assert found(run) == [("etcd_present", "node1", "node2", "node3"), ("host_unreachable", "node4")]
    assert "raftmend.etcd.diagnose" in finding(run, "etcd_present")["fix"]["text"]
    evidence = json.loads((run.output_dir / "evidence.json").read_text())
    assert [list(entry["preflight"]) for entry in evidence["hosts"].values()] == [["intended"]] * 4
    assert [cluster.etcd_pid(host) for host in ("node1", "node2")] == pids
    assert writer.lost() == []


@pytest.mark.long
def test_listeners_end_by_themselves_when_the_controller_is_killed(bare, tmp_path):
    def kill_while_they_listen():
        variables = USUAL | {"raftmend_timeout": 1}
        playbook = bare.start_playbook("preflight", vars=variables, inventory=inventory(bare, tmp_path))
        wait_until(lambda: "TASK [raftmend.etcd.preflight : Try every path]" in playbook.output, "them", interval=0.02)
        playbook.kill()
        assert all("raftmend-listen" in listeners(host) for host in bare.members)

    before = [files(host) for host in bare.hosts]
    kill_while_they_listen()
    # The next run takes the ports over. It also shows that an access_ip behind a NAT is no fault.
    for host in bare.hosts:
        firewall(host, "nat hook output", f"ip daddr 203.0.113.99 dnat to {bare['node3'].address}")
    run = preflight(bare, tmp_path, node3="access_ip=203.0.113.99")
    assert (run.rc, found(run), run.report["not_checked"]) == (0, [], [])
    see_no_listener(bare)

    kill_while_they_listen()
    wait_until(lambda: not any(map(listeners, bare.hosts)), "the listeners to end", 180, interval=1)
    assert [files(host) for host in bare.hosts] == before
