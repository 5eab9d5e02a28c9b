import pytest

from tests.unit.preflight.bare_hosts import TIMEOUT, Hosts


def blocked(rule, **shape):
    hosts = Hosts(**shape)
    hosts.fault = lambda source, target, port: TIMEOUT if source != target and rule(source, target, port) else None
    return hosts


def test_sound_hosts_pass_and_every_path_is_tried():
    hosts = Hosts()
    diagnosis = hosts.diagnose()
    assert (diagnosis.findings, diagnosis.gaps) == ((), ())
    tried = {name: [(path["host"], path["port"]) for path in hosts.requests[name, "dial"]["paths"]] for name in hosts}
    assert tried["node1"] == [("node1", 2379), ("node2", 2379), ("node2", 2380), ("node3", 2379), ("node3", 2380)]
    assert tried["cp1"] == [("node1", 2379), ("node2", 2379), ("node3", 2379)]
    assert "member" not in hosts.requests["cp1", "examine"]


def test_without_an_etcd_group_the_control_plane_hosts_are_the_members():
    hosts = blocked(lambda _, target, port: (target, port) == ("cp2", 2380), members=0, control_plane=3)
    assert hosts.found() == [("blocked", "cp2")]


@pytest.mark.parametrize(
    ("rule", "named", "summary"),
    [
        (lambda s, t, p: t == "node2", ["node2"], "All incoming connections to ports 2379 and 2380 are blocked."),
        (lambda s, t, p: (t, p) == ("node2", 2380), ["node2"], "All incoming connections to port 2380 are blocked."),
        (lambda s, t, p: s == "node2", ["node2"], "All outgoing connections to ports 2379 and 2380 are blocked."),
        (lambda s, t, p: "node2" in (s, t), ["node2"], "and all outgoing"),
        (lambda s, t, p: t != "node1" and p == 2380, ["node2", "node3"], "All incoming"),
        (lambda s, t, p: s != "node1" and p == 2380, ["node2", "node3"], "All outgoing"),
        (lambda s, t, p: True, ["node1", "node2", "node3"], "All incoming connections to ports 2379 and 2380 are"),
        (lambda s, t, p: s.startswith("cp"), ["cp1", "cp2"], "All outgoing connections to port 2379"),
        (
            lambda s, t, p: (s, t) == ("node1", "node3"),
            ["node1", "node3"],
            "from node1 to ports 2379 and 2380 of node3",
        ),
        (lambda s, t, p: {s, t} == {"node1", "node3"}, ["node1", "node3"], "Connections from"),
        (lambda s, t, p: t == "node2" and s.startswith("cp"), ["node2"], "from cp1 and cp2 to port 2379 of node2"),
        (lambda s, t, p: t == "node2" and s != "cp1", ["node2"], "All incoming connections to port 2380"),
    ],
)
def test_one_firewall_is_one_finding(rule, named, summary):
    (finding,) = blocked(rule, control_plane=2).diagnose().findings
    assert (finding.id, sorted(finding.hosts)) == ("preflight.blocked", named)
    assert summary in finding.summary


def test_of_two_hosts_neither_can_be_blamed_alone():
    assert blocked(lambda s, t, p: t == "node2", members=2, control_plane=0).found() == [("blocked", "node1", "node2")]


def test_two_different_firewalls_are_two_findings():
    hosts = blocked(lambda s, t, p: (t, p) in (("node1", 2379), ("node3", 2380)))
    assert hosts.found() == [("blocked", "node1"), ("blocked", "node3")]


def test_a_loopback_that_is_down_is_named():
    hosts = Hosts()
    hosts["node2"].found["loopback_is_down"] = True
    hosts.fault = lambda source, target, port: TIMEOUT if source == target == "node2" else None
    (finding,) = hosts.diagnose().findings
    assert finding.hosts == ("node2",)
    assert "ip link set lo up" in finding.fix.text


def test_a_listener_that_ended_early_is_no_firewall_and_no_pass():
    hosts = Hosts()
    hosts["node2"].lasts = False
    diagnosis = hosts.diagnose()
    assert diagnosis.findings == ()
    assert [(gap.hosts, gap.fails) for gap in diagnosis.gaps] == [(("node2",), True)]


def test_a_program_that_holds_a_port_is_not_dialled():
    hosts = Hosts()
    holder = {"address": "0.0.0.0", "port": 2379, "pid": 99, "program": "nginx"}
    taken = {"port": 2379, "error": "Address already in use", "is_taken": True, "holders": [holder]}
    ports = [taken, {"port": 2380, "token": "node2:2380"}]
    hosts["node2"].examined = {"listener": {"pid": 7, "ports": ports}, "loopback": taken}
    assert hosts.found() == [("port_taken", "node2")]
    assert [path["port"] for path in hosts.requests["node1", "dial"]["paths"] if path["host"] == "node2"] == [2380]


def by_name():
    hosts = Hosts()
    for machine in hosts.values():
        machine.variables["etcd_access_address"] = f"{machine.name}.test"
        machine.names = {f"{each.name}.test": each.address for each in hosts.values()}
    return hosts


def test_names_that_resolve_pass():
    assert by_name().found() == []


def test_a_missing_record_and_a_broken_resolver_are_one_finding_each():
    hosts = by_name()
    for machine in hosts.values():
        del machine.names["node2.test"]
    assert hosts.found() == [("dns", "node1", "node2", "node3", "cp1")]
    hosts = by_name()
    hosts["cp1"].names = {}
    assert hosts.found() == [("dns", "cp1")]


def test_a_host_that_gives_its_own_name_a_loopback_address():
    hosts = by_name()
    hosts["node3"].names["node3.test"] = "127.0.1.1"
    (finding,) = hosts.diagnose().findings
    assert (finding.id, finding.evidence) == ("preflight.dns", (("node3", "node3.test gives 127.0.1.1"),))


def test_a_firewall_is_no_dns_fault():
    hosts = by_name()
    hosts.fault = lambda source, target, port: TIMEOUT if target == "node2" != source else None
    assert hosts.found() == [("blocked", "node2")]
