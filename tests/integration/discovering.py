"""What the tests of healthy clusters and of layouts assert."""

import json

from plugins.plugin_utils._core.discovery.build import build_model
from plugins.plugin_utils._core.model.services import State
from tests.lab import wait_until, watching


def serious(run):
    assert run.report, run.output
    return [finding for finding in run.report["findings"] if finding["severity"] != "info"]


def model_of(run):
    return build_model(json.loads((run.output_dir / "evidence.json").read_text()))


def assert_clean(run):
    assert (serious(run), run.report["not_checked"], run.rc) == ([], [], 0), run.output


def diagnose_without_a_trace(cluster, **options):
    """Diagnose a healthy cluster, which gives no alarm, changes no file and makes etcd warn of nothing."""
    files = {host: watching.files(host) for host in cluster.hosts}
    warnings = {host: watching.warnings(cluster, host) for host in cluster.members}
    pids = [cluster.etcd_pid(host) for host in cluster.members]
    run = cluster.playbook("diagnose", **options)
    assert_clean(run)
    assert [cluster.etcd_pid(host) for host in cluster.members] == pids
    for host in cluster.hosts:
        changed = watching.files(host) ^ files[host]
        assert not changed, f"{host}: {sorted(changed)}"
    for host in cluster.members:
        added = watching.warnings(cluster, host) - warnings[host]
        assert not added, f"{host}: {added}"
    return run


def assert_traced(cluster, member, setting, value):
    """The setting has this value, and the line that it is said to come from holds it."""
    assert member.config.text(setting) == value
    place = member.config.origin(setting).place
    assert value in cluster[member.host.name].read(place.path).split("\n")[place.line - 1]


def assert_stock_and_healthy(cluster):
    spec = cluster.spec
    model = model_of(diagnose_without_a_trace(cluster))
    [found] = model.clusters
    assert (found.size, found.up, len(found.apiservers)) == (spec.members, spec.members, spec.apiservers)
    assert {member.installer for member in found.members} == {spec.layout.partition("-")[0]}


def assert_found_once_down(cluster):
    stopped, crashing = cluster.members[-1], cluster.members[1:-1]
    for host in crashing:
        crash_loop(cluster, host)
    cluster.stop_etcd(stopped)
    run = cluster.playbook("diagnose")
    assert run.rc != 0
    [found] = model_of(run).clusters
    members = {member.host.name: member for member in found.members}
    assert list(members) == [host.name for host in cluster.members]
    assert members[stopped.name].state is State.STOPPED
    assert not any(members[host.name].is_up or members[host.name].state is State.STOPPED for host in crashing)
    for host in (stopped, *crashing):
        member, paths = members[host.name], cluster.paths(host)
        assert member.storage.has_wal
        assert str(member.version).startswith(cluster.spec.etcd)
        assert member.identities["server"].leaf
        assert_traced(cluster, member, "cert-file", paths.server_cert)
        assert_traced(cluster, member, "listen-peer-urls", f"https://{host.address}:2380")
        assert any(host.name in each["hosts"] and each["severity"] == "critical" for each in run.report["findings"])


def crash_loop(cluster, host):
    """Without its key, etcd dies at each start."""
    key = cluster.paths(host).peer_key
    host.run(["mv", key, "/root/lost.key"])
    cluster.restart_etcd(host)
    wait_until(lambda: f"{key}: no such file" in cluster.etcd_log(host), f"etcd on {host.name} to fail")
