import json

import pytest

from plugins.module_utils._host.collect.preflight.proxies import variables_in
from plugins.plugin_utils._core.diagnosis.diagnose import diagnose
from plugins.plugin_utils._core.diagnosis.policy.validate import check_policy
from plugins.plugin_utils._core.inventory.options import Options
from tests.unit.preflight.bare_hosts import TIMEOUT, Hosts
from tests.unit.reports.samples import outputs, schema_errors
from tests.unit.scene import Scene


def judged(hosts):
    return [(each.id.removeprefix("preflight."), each.severity.value) for each in hosts.diagnose().findings]


def test_a_dead_host_is_one_finding():
    hosts = Hosts()
    hosts["node2"].error = "it is unreachable: No route to host"
    assert hosts.found() == [("host_unreachable", "node2")]
    assert hosts.diagnose().gaps == ()


def test_a_host_without_root_is_not_tried_and_does_not_pass():
    hosts = Hosts()
    hosts["node2"].found["uid"] = 1000
    assert [(gap.hosts, gap.fails) for gap in hosts.diagnose().gaps] == [(("node2",), True)]
    assert not [visit for name, visit in hosts.requests if name == "node2"]


@pytest.mark.parametrize("layout", ["kubespray", "kubeadm"])
@pytest.mark.parametrize("is_running", [True, False])
def test_a_host_with_etcd_is_neither_visited_nor_dialled(layout, is_running):
    hosts = Hosts()
    found = Scene(layout).evidence()["hosts"]["node2"]["found"]
    hosts["node2"].found = {key: value for key, value in found.items() if key not in ("time", "machine")}
    if not is_running:
        hosts["node2"].found["processes"] = []
    assert hosts.found() == [("etcd_present", "node2")]
    for anonymize, inventory in ((False, "hosts.ini"), (True, "INVENTORY")):
        assert f"-i {inventory} raftmend.etcd.diagnose" in hosts.diagnose(anonymize=anonymize).findings[0].fix.text
    assert "node2" not in json.dumps([[*key, request] for key, request in hosts.requests.items()])


@pytest.mark.parametrize(
    ("storage", "expected"),
    [
        ({"has_wal": True}, [("leftover_data", "critical")]),
        ({"db_bytes": 0}, [("leftover_data", "critical")]),
        ({"filesystem": "tmpfs", "free_bytes": 1}, [("data_dir", "critical")]),
        ({"free_bytes": 100 << 20}, [("disk_space", "critical")]),
        ({"free_bytes": 2 << 30, "total_bytes": 3 << 30}, [("disk_space", "warning")]),
        ({"free_bytes": 5 << 30}, [("disk_space", "warning")]),
        ({"free_bytes": 3 << 30, "total_bytes": 4 << 30}, []),
    ],
)
def test_storage(storage, expected):
    hosts = Hosts()
    hosts["node2"].storage = storage
    assert judged(hosts) == expected


@pytest.mark.parametrize(
    ("fsyncs", "free", "expected"),
    [
        ({"count": 9, "median_ms": 250.0, "longest_ms": 300.0}, 40 << 30, [("slow_disk", "warning")]),
        (None, 40 << 30, [("slow_disk", "warning")]),
        ({"directory": "/", "error": "Read-only file system", "is_full": False}, 0, [("data_dir", "critical")]),
        ({"directory": "/", "error": "No space left on device", "is_full": True}, 0, [("disk_space", "critical")]),
        ({"directory": "/", "error": "No space left on device", "is_full": True}, 40 << 30, [("data_dir", "critical")]),
    ],
)
def test_fsyncs(fsyncs, free, expected):
    hosts = Hosts()
    hosts["node2"].fsyncs, hosts["node2"].storage = fsyncs, {"free_bytes": free}
    assert judged(hosts) == expected


def test_the_listeners_show_a_skew_that_the_visits_are_too_slow_for():
    hosts = Hosts()
    hosts["node2"].ahead = 1.5
    assert hosts.found() == [("clock_skew", "node2")]
    assert hosts.found(clock_skew_ms=2000) == []


@pytest.mark.parametrize(
    ("place", "text", "expected"),
    [
        ("services", "https_proxy=http://proxy.test:3128", [("proxy", "critical")]),
        ("logins", 'export HTTPS_PROXY="http://proxy.test:3128"', [("proxy", "warning")]),
        ("services", "https_proxy=http://proxy.test:3128\nno_proxy=$'localhost, 203.0.113.0/24'", []),
        ("logins", "https_proxy=http://proxy.test:3128\nno_proxy='*'", []),
        ("logins", "#https_proxy=http://proxy.test:3128\nhttp_proxy=http://proxy.test:3128", []),
    ],
)
def test_proxies(place, text, expected):
    hosts = Hosts()
    hosts["node2"].examined = {"proxies": {place: variables_in(text)}}
    assert judged(hosts) == expected


def test_a_proxys_password_and_other_variables_stay_on_the_host():
    seen = variables_in("https_proxy=http://me:hunter22@proxy.test:3128\nTOKEN=secret")
    assert list(seen) == ["https_proxy"]
    assert "hunter22" not in seen["https_proxy"]


def test_a_shared_hostname_matters_where_kubeadm_names_the_members():
    for hosts, severity in ((Hosts(0, 3), "warning"), (Hosts(3, 0), "info")):
        for machine in hosts.values():
            machine.found["hostname"] = "localhost"
        assert judged(hosts) == [("duplicate_name", severity)]


def test_a_waiver_holds_for_its_host_alone_and_every_playbook_knows_its_id():
    hosts = Hosts()
    hosts.fault = lambda source, target, port: TIMEOUT if port == 2380 else None
    ignore = ({"id": "preflight.blocked", "hosts": ["node2"], "reason": "later"},)
    check_policy(Options(ignore=ignore))
    waived = {each.hosts: each.waived for each in hosts.diagnose(ignore=ignore).findings}
    assert waived == {("node2",): "later", ("node3", "node1"): None}


def test_the_reports_fit_their_schemas_and_can_be_anonymized():
    hosts = Hosts()
    hosts["node2"].variables |= {"etcd_access_address": "db2.bank.example.com", "kube_pods_subnet": "203.0.0.0/16"}
    files = outputs(hosts.evidence(), anonymize=True)
    for name in ("report", "evidence"):
        assert schema_errors(name, json.loads(files[f"{name}.json"])) == []
    assert not [name for name, text in files.items() if "bank" in text or "203.0." in text or "node2" in text]
    again = diagnose(json.loads(files["evidence.json"]), Options())
    assert [each.id for each in again.findings] == ["preflight.dns"]
    assert [gap.what for gap in again.gaps] == ["the pod and service ranges"]


def test_the_page_speaks_of_hosts_and_not_of_an_etcd():
    page = outputs(Hosts().evidence())["report.html"]
    assert "The hosts are ready for etcd" in page
    assert "etcd is healthy" not in page
    assert "0 of 0" not in page
