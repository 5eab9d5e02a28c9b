import sys

import pytest

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.diagnosis.preflight.networks import load_netaddr
from tests.unit.preflight.bare_hosts import Hosts

EVERY = ("node1", "node2", "node3", "cp1")


def with_variables(host, **variables):
    hosts = Hosts()
    for name in [host] if host else hosts:
        hosts[name].variables |= variables
    return hosts


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"ip": "203.0.113.99"}, [("address_absent", "node2")]),
        ({"ip": "203.0.113.99", "access_ip": "203.0.113.99"}, [("address_absent", "node2")]),
        ({"ip6": "2001:db8::2"}, [("address_absent", "node2")]),
        ({"ip": "203.0.113.11"}, [("duplicate_address", "node2")]),
        ({"ip": "203.0.113.11", "access_ip": "203.0.113.11"}, [("duplicate_address", "node2")]),
        ({"access_ip": "203.0.113.11"}, [("duplicate_address", "node2")]),
        ({"access_ip": "203.0.113.14"}, [("duplicate_address", "node2")]),
        ({"access_ip": "198.51.100.2"}, [("access_address", "node2")]),
        ({"access_ip": "203.0.113.12"}, []),
        ({"etcd_address": "0.0.0.0"}, []),
        ({"ip": "203.0.113.12/24"}, [("invalid_value", "node2")]),
        ({"ip": "203.0.113"}, [("invalid_value", "node2")]),
        ({"access_ip": "node2"}, [("invalid_value", "node2")]),
        ({"etcd_access_address": "https://node2:2379"}, [("invalid_value", "node2")]),
        ({"etcd_access_address": "203.0.113.312"}, [("invalid_value", "node2")]),
        ({"etcd_data_dir": "etcd"}, [("invalid_value", "node2")]),
        ({"etcd_quota_backend_bytes": "8G"}, [("invalid_value", "node2")]),
        ({"etcd_member_name": "a=b"}, [("invalid_value", "node2")]),
        ({"etcd_member_name": "etcd3"}, [("duplicate_name", "node2", "node3")]),
    ],
)
def test_one_mistake_in_a_hosts_line_is_one_finding(variables, expected):
    assert with_variables("node2", **variables).found() == expected


def test_two_spellings_are_one_address():
    hosts = with_variables("node1", access_ip6="2001:db8::1")
    hosts["node2"].variables["access_ip6"] = "2001:DB8:0:0::1"
    assert hosts.found() == [("duplicate_address", "node1", "node2")]


def test_hosts_whose_default_routes_have_one_address():
    hosts = Hosts()
    for machine in hosts.values():
        machine.variables, machine.address = {}, "10.0.2.15"
    assert hosts.found() == [("duplicate_address", *EVERY)]


def test_a_host_with_no_default_route_and_no_ip():
    hosts = Hosts()
    hosts["node2"].variables, hosts["node2"].examined = {}, {"default_address": None}
    assert hosts.found() == [("address_absent", "node2")]


def test_an_ip_that_cannot_be_evaluated_is_not_guessed():
    hosts = with_variables("node2", ip=None)
    diagnosis = hosts.diagnose()
    assert diagnosis.findings == ()
    assert [gap.what for gap in diagnosis.gaps if gap.fails] == ["the variable ip"]
    assert hosts.requests["node2", "examine"]["member"]["address"] is None


@pytest.mark.parametrize(("alias", "expected"), [("cp1", []), ("node2", [("duplicate_address", "node1", "node2")])])
def test_a_machine_may_have_two_names_but_not_two_members(alias, expected):
    hosts = Hosts()
    hosts[alias].address, hosts[alias].variables = hosts["node1"].address, hosts["node1"].variables
    hosts[alias].found["machine"] = "node1"
    assert hosts.found() == expected
    assert (alias, "examine") not in hosts.requests


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"kube_pods_subnet": "10.244.0.0/16", "kube_service_addresses": "10.96.0.0/12"}, []),
        ({"kube_pods_subnet": "203.0.0.0/16"}, [("range_overlap", "critical", EVERY)]),
        ({"kube_service_addresses": "203.0.113.128/25"}, [("range_overlap", "warning", EVERY)]),
        (
            {"kube_pods_subnet": "10.0.0.0/8", "kube_service_addresses": "10.96.0.0/12"},
            [("range_overlap", "critical", ())],
        ),
        ({"kube_pods_subnet": "10.0.0.0/8"}, [("range_overlap", "warning", ())]),
        ({"kube_pods_subnet": "10.244.0.0"}, [("invalid_value", "critical", ())]),
        ({"kube_pods_subnet": "10.244.0.0/33"}, [("invalid_value", "critical", ())]),
        ({"kube_pods_subnet": "10/8"}, [("invalid_value", "critical", ())]),
        ({"kube_pods_subnet_ipv6": "fd85::/16"}, []),
        ({"kube_pods_subnet_ipv6": "fd85::/16", "ipv6_stack": "True"}, [("range_overlap", "warning", ())]),
    ],
)
def test_ranges(variables, expected):
    findings = with_variables(None, **variables).diagnose().findings
    assert [(each.id.removeprefix("preflight."), each.severity.value, each.hosts) for each in findings] == expected


def test_a_missing_netaddr_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "netaddr", None)
    with pytest.raises(RaftmendError, match=r"preflight needs netaddr on the controller.*-m pip install netaddr"):
        load_netaddr()
