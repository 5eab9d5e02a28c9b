"""A member that keeps being ended, and one that is out of file descriptors."""

import re

import pytest

from tests.integration.catalogue.harness import KUBESPRAY, alarms
from tests.integration.catalogue.printed import follow
from tests.lab import Spec, wait_until

ONE_UNIT = Spec("debian-env", members=1, apiservers=0)
ONE_POD = Spec("kubeadm", members=1, apiservers=0)
UNITS = "/etc/systemd/system"
DROP_IN = f"{UNITS}/etcd.service.d/zz-fault.conf"
HOLD = """
import socket, sys, time
held = [socket.create_connection((sys.argv[1], 2379)) for _ in range(900)]
open("/run/held", "w").close()
time.sleep(600)
"""


def set_unit(cluster, *lines, host="node1"):
    cluster[host].write(DROP_IN, "\n".join(["[Service]", "Restart=always", "RestartSec=1", *lines, ""]))
    cluster[host].run("systemctl daemon-reload && systemctl restart --no-block etcd")


def next_process(cluster, old):
    wait_until(lambda: cluster.etcd_pid("node1") not in (old, None), "another process", 240)
    wait_until(lambda: cluster.etcd_works("node1"), "it to serve")


def end(cluster, times, command="true"):
    """Run the command, in which PID is etcd's, and see the process replaced."""
    for _unused in range(times):
        wait_until(lambda: cluster.etcd_works("node1"), "it to serve")
        pid = cluster.etcd_pid("node1")
        cluster["node1"].run(command.replace("PID", str(pid)))
        next_process(cluster, pid)


def only_finding(cluster, *, id="member.keeps_restarting"):
    run = cluster.playbook("diagnose")
    assert [each[0] for each in alarms(run)] == [id], run.output
    return next(each for each in run.report["findings"] if each["id"] == id)


def commands(finding):
    return re.findall(r"`([^`]+)`", finding["fix"]["text"])


def assert_quiet(cluster):
    run = cluster.playbook("diagnose")
    assert alarms(run) == [], run.output


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("kill -KILL PID", "killed with SIGKILL, by another process"),
        ("kill -TERM PID", "killed with SIGTERM, by another process"),
        ("systemctl kill -s KILL etcd", "has systemctl kill it"),
        ("kill -SEGV PID", "keeps crashing by itself"),
    ],
    ids=["kill", "term", "systemctl-kill", "panic"],
)
def test_a_unit_that_is_signalled(lab, command, words):
    cluster = lab(ONE_UNIT)
    old = cluster.etcd_pid("node1")
    set_unit(cluster)
    next_process(cluster, old)
    end(cluster, 3, command)
    assert words in only_finding(cluster)["summary"]


@pytest.mark.parametrize("setting", ["WatchdogSec", "RuntimeMaxSec"])
def test_a_unit_that_systemd_ends(lab, setting):
    cluster = lab(ONE_UNIT)
    set_unit(cluster, f"{setting}=15")
    end(cluster, 3)
    run = cluster.playbook("diagnose")
    assert len(alarms(run)) == 1, run.output
    assert setting in run.report["findings"][0]["summary"], run.output
    follow(cluster, run.report["findings"][0])
    wait_until(lambda: cluster["node1"].run("systemctl is-active etcd") and cluster.etcd_works("node1"), "it to serve")
    assert_quiet(cluster)


def test_a_timer_that_restarts_it(lab):
    cluster = lab(ONE_UNIT)
    cluster["node1"].write("/usr/local/bin/tidy", "#!/bin/sh\nsystemctl restart etcd\n", 0o755)
    cluster["node1"].write(f"{UNITS}/tidy.service", "[Service]\nType=oneshot\nExecStart=/usr/local/bin/tidy\n")
    cluster["node1"].write(f"{UNITS}/tidy.timer", "[Timer]\nOnActiveSec=1\nOnUnitActiveSec=25\nAccuracySec=1\n")
    cluster["node1"].run("systemctl daemon-reload && systemctl start tidy.timer")
    end(cluster, 3)
    finding = only_finding(cluster)
    assert "restarted by the timer tidy.timer" in finding["summary"]
    cluster["node1"].run(commands(finding)[0])
    wait_until(lambda: cluster.etcd_works("node1"), "it to serve")
    assert_quiet(cluster)


def test_ordinary_restarts_of_a_unit_are_quiet(lab):
    cluster = lab(ONE_UNIT)
    end(cluster, 5, "systemctl reset-failed etcd && systemctl restart etcd")
    assert_quiet(cluster)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("kill -KILL PID", "killed with SIGKILL"),
        ("kill -KILL $(pgrep -x sleep -P $(ps -o ppid= -p PID))", "sandbox dies"),
    ],
    ids=["kill", "sandbox"],
)
def test_a_pod_that_is_killed(lab, command, words):
    cluster = lab(ONE_POD)
    end(cluster, 3, command)
    assert words in only_finding(cluster)["summary"]


def test_a_pod_that_fails_its_liveness_probe(lab):
    cluster = lab(ONE_POD)
    node, old = cluster["node1"], cluster.etcd_pid("node1")
    text = node.read(cluster.paths(node).config).replace("failureThreshold: 8", "failureThreshold: 1")
    node.write(cluster.paths(node).config, text.replace("timeoutSeconds: 15", "timeoutSeconds: 2"))
    next_process(cluster, old)
    for _unused in range(2):
        pid = cluster.etcd_pid("node1")
        wait_until(lambda pid=pid: int(node.run(f"ps -o etimes= -p {pid}").stdout) > 25, "the startup probe to pass")
        node.run("nft 'add table inet late; add chain inet late in { type filter hook input priority 0; }'")
        node.run("nft add rule inet late in tcp dport 2381 drop")
        wait_until(lambda pid=pid: cluster.etcd_pid("node1") != pid, "kubelet to kill it")
        node.run("nft delete table inet late")
        next_process(cluster, pid)
    assert "killed by kubelet" in only_finding(cluster)["summary"]


def test_ordinary_restarts_of_a_pod_are_quiet(lab):
    cluster = lab(ONE_POD)
    manifest = cluster.paths("node1").config
    for _unused in range(3):
        pid = cluster.etcd_pid("node1")
        cluster["node1"].run(["mv", manifest, "/root/etcd.yaml"])
        wait_until(lambda: cluster.etcd_pid("node1") is None, "it to stop")
        cluster["node1"].run(["mv", "/root/etcd.yaml", manifest])
        next_process(cluster, pid)
    assert_quiet(cluster)


@pytest.mark.parametrize(
    ("client", "address", "words"),
    [("node2", "127.0.0.1", "python3 (process "), ("node1", "203.0.113.12", "a client on node1 (203.0.113.11)")],
    ids=["local", "remote"],
)
def test_a_member_that_is_out_of_file_descriptors(lab, client, address, words):
    cluster = lab(KUBESPRAY)
    node, old = cluster["node2"], cluster.etcd_pid("node2")
    set_unit(cluster, "LimitNOFILE=1024", host="node2")
    wait_until(lambda: cluster.etcd_pid(node) not in (old, None) and cluster.etcd_works(node), "the new process")
    cluster[client].run(["systemd-run", "--unit=leak", "python3", "-c", HOLD, address])
    wait_until(lambda: cluster[client].exists("/run/held"), "the connections")

    def answers():
        handshake = f"timeout 5 openssl s_client -connect {address}:2379 </dev/null"
        return node.run(handshake, check=False).returncode != 124

    assert not answers()
    finding = only_finding(cluster, id="member.file_descriptors")
    assert (finding["hosts"], finding["severity"]) == (["node2"], "critical")
    assert words in finding["summary"]
    for command in commands(finding)[-2:]:
        node.run(command)
    assert int(re.search(r"open files +(\d+)", node.read(f"/proc/{cluster.etcd_pid(node)}/limits"))[1]) > 1024
    assert answers()
    assert_quiet(cluster)


def test_a_script_that_goes_on_killing_one_of_three(lab):
    """Whether the diagnosis meets it up, starting or down."""
    cluster = lab(KUBESPRAY)
    node = cluster["node2"]
    node.write("/usr/local/bin/reaper", "#!/bin/sh\nwhile pkill -KILL -x etcd || true; do sleep 16; done\n", 0o755)
    node.run("systemd-run --unit=reaper /usr/local/bin/reaper")
    wait_until(lambda: node.run("journalctl -b _PID=1 UNIT=etcd.service").stdout.count("=9/KILL") >= 3, "three kills")
    for _unused in range(3):
        finding = only_finding(cluster)
        assert finding["hosts"] == ["node2"]
        assert "killed with SIGKILL, most likely by the unit reaper.service" in finding["summary"]


def test_our_own_restarts_are_quiet(lab):
    cluster = lab(KUBESPRAY)
    run = cluster.playbook("rotate_ca")
    assert run.rc == 0, run.output
    assert cluster["node2"].run("journalctl -b _PID=1 UNIT=etcd.service").stdout.count("Stopping ") >= 2
    assert_quiet(cluster)
