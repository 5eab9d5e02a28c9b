"""enable_tls through the real engine and the real host code, on a simulated cluster."""

import json

import pytest

from plugins.module_utils._host.apply import survey
from plugins.module_utils._host.redaction.profile_text import PROFILE
from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.diagnosis.checks.client.etcdctl_profile import install, settings_for
from plugins.plugin_utils._core.diagnosis.checks.config.settings import change
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.operations.engine.types import Situation
from plugins.plugin_utils._core.operations.tls.callers import listing_steps, still_connected
from plugins.plugin_utils._core.operations.tls.move import Move
from plugins.plugin_utils._core.operations.tls.operation import ENABLE_TLS
from plugins.plugin_utils._core.operations.tls.phases import TlsPhase
from plugins.plugin_utils._core.plan.planner import make_plan
from plugins.plugin_utils._core.plan.types import Request
from tests.unit import pki
from tests.unit.rotation.test_own_ca import MIDDLE, ROOT, is_kubernetes_ca, own
from tests.unit.scene import ENV, Scene
from tests.unit.simulation.hosts import Killed
from tests.unit.tls.plain import is_mutual, make_plain, plain_scene, restart_all, running

SSL = "/etc/ssl/etcd/ssl"


def refusals(cluster, command="enable_tls", **options):
    run = cluster.run(command, **options)
    return " ".join(f"{each.host}: {each.why}" for plan in run.plans for each in plan.refusals)


def notes(run):
    return " ".join(note for plan in run.plans for note in plan.notes)


def assert_arrived(cluster):
    assert is_mutual(cluster)
    assert cluster.scene.findings(cluster.evidence()) == []


@pytest.mark.parametrize("layout", ["kubespray", "kubeadm"])
def test_a_plain_cluster_ends_like_a_stock_one_and_goes_back(simulate, layout):
    cluster = simulate(plain_scene(layout, apiservers=2))
    before, ca_key = cluster.contents(), cluster.scene["node1"].paths.ca_key
    run = cluster.succeed("enable_tls")
    assert_arrived(cluster)
    assert [node.name for node in cluster.scene.nodes if ca_key in node.files] == ["node1"]
    assert not cluster.run("enable_tls").changes

    rollback = cluster.succeed("rollback", run=run)
    assert cluster.contents() == before
    assert cluster.scene.stored[0]["peerURLs"] == ["http://203.0.113.11:2380"]
    with pytest.raises(RaftmendError, match="in one go would part the cluster"):
        cluster.run("rollback", run=rollback)


@pytest.mark.parametrize("side", ["client", "peer"])
def test_a_cluster_with_tls_on_one_side_is_finished_with_its_own_ca(simulate, side):
    scene = plain_scene("kubeadm", [side], keep_files=True, apiservers=0)
    node = scene["node2"]
    cert, key = (getattr(node.paths, f"{side.replace('client', 'server')}_{part}") for part in ("cert", "key"))
    node.remove(cert)
    node.remove(key)
    cluster = simulate(scene)
    others = {place: checksum for place, checksum in cluster.contents().items() if place[1].endswith((".crt", ".key"))}
    cluster.succeed("enable_tls")
    assert_arrived(cluster)
    assert cluster.certificates("node2", cert)[0].signed_by(scene.ca.certificate)
    assert others.items() <= cluster.contents().items()


def only_node2_has_tls(scene):
    for node in (scene["node1"], scene["node3"]):
        make_plain(node, "peer")
        make_plain(node, "client")


def only_the_list_was_changed(scene):
    for node in scene.members:
        make_plain(node, "peer", stored=node.name != "node1")


def the_list_was_forgotten(scene):
    for node in scene.members[1:]:
        make_plain(node, "peer")
    scene.stored[0]["peerURLs"] = ["http://203.0.113.11:2380"]


def loopback_stayed_plain(scene):
    for node in scene.members:
        node.set({"listen-client-urls": f"{node.client_url},http://127.0.0.1:2379"})


def no_certificate_is_demanded(scene):
    for node in scene.members:
        node.set({"trusted-ca-file": None, "client-cert-auth": None})


@pytest.mark.parametrize(
    "leave",
    [
        only_node2_has_tls,
        only_the_list_was_changed,
        the_list_was_forgotten,
        loopback_stayed_plain,
        no_certificate_is_demanded,
    ],
)
def test_a_move_that_somebody_left_halfway_is_finished(simulate, leave):
    scene = Scene(apiservers=0)
    leave(scene)
    restart_all(scene)
    cluster = simulate(scene)
    cluster.succeed("enable_tls")
    assert cluster.scene.findings(cluster.evidence()) == []
    for node in scene.members:
        node.processes["etcd"]["env"]["ETCD_INITIAL_CLUSTER"] = node._etcd_settings()["initial-cluster"]
    assert is_mutual(cluster)


def test_a_rollback_does_not_begin_if_it_would_cut_a_member_off_again(simulate):
    scene = Scene(apiservers=0)
    only_the_list_was_changed(scene)
    restart_all(scene)
    cluster = simulate(scene)
    cluster.succeed("enable_tls")
    assert "out of its peers' reach" in refusals(cluster, "rollback")
    assert is_mutual(cluster)


def test_a_step_that_dies_between_its_write_and_its_restart_is_made_up(simulate):
    cluster = simulate(plain_scene(apiservers=0))
    cluster.succeed("enable_tls", until="leaves")
    for restarts in (0, 3, 3, 3):
        cluster.hosts.restarts_until_killed = restarts
        with pytest.raises(Killed):
            cluster.succeed("enable_tls")
    cluster.succeed("enable_tls")
    assert_arrived(cluster)


def test_other_clients_stop_it_before_a_port_closes(simulate):
    cluster = simulate(plain_scene(apiservers=0))
    node = cluster.scene["node2"]
    cluster.hosts.callers["node2"] = [("198.51.100.7", 2379), ("198.51.100.8", 7379)]
    why = refusals(cluster)
    assert "node2: These clients still use plain HTTP: 198.51.100.7 (port 2379). " in why and "port 7379" in why
    assert all("http://" in running(each)["listen-client-urls"] for each in cluster.scene.members)

    cluster.hosts.callers["node2"] = [("198.51.100.8", 7379)]
    assert "node2: These clients still use the temporary port: 198.51.100.8 (port 7379). " in refusals(cluster)
    assert "http://" not in running(node)["listen-client-urls"] and ":7379" in running(node)["listen-client-urls"]

    # One address may be two programs, of which only one has moved.
    cluster.hosts.callers["node2"] += [("198.51.100.8", 2379)]
    assert "198.51.100.8 (port 7379). Port 2379 also has a client at 198.51.100.8" in refusals(cluster)

    cluster.hosts.callers["node2"] = [("198.51.100.8", 2379)]
    cluster.succeed("enable_tls")
    assert_arrived(cluster)


def test_the_user_can_have_other_clients_cut_off(simulate):
    cluster = simulate(plain_scene(sides=["client"], keep_files=True, apiservers=0))
    cluster.hosts.callers["node2"] = [("198.51.100.7", 2379)]
    cluster.succeed("enable_tls", cut_off_clients=True)
    assert is_mutual(cluster)


@pytest.mark.parametrize("is_killed", [False, True])
def test_one_consent_covers_one_stop_and_names_who_is_cut_off(simulate, is_killed):
    cluster = simulate(plain_scene(sides=["client"], keep_files=True, members=1, apiservers=0))
    cluster.hosts.callers["node1"] = [("198.51.100.7", 2379), ("198.51.100.8", 7379)]
    node, consent = cluster.scene["node1"], {"cut_off_clients": True, "allow_downtime": True}

    def die_once_closed():
        if "http://" not in running(node)["listen-client-urls"]:
            raise Killed

    if is_killed:
        with pytest.raises(Killed):
            cluster.run("enable_tls", die_once_closed, **consent)
    run = cluster.run("enable_tls", **consent)
    (refusal,) = run.plans[-1].refusals
    assert "temporary port: 198.51.100.8 (port 7379)" in refusal.why and "covered only the phase close" in refusal.why
    assert ":7379" in running(node)["listen-client-urls"]
    assert is_killed or "plain HTTP: 198.51.100.7 (port 2379). raftmend_cut_off_clients lets" in notes(run)

    assert "198.51.100.8 (port 7379). raftmend_cut_off_clients lets" in notes(cluster.run("enable_tls", **consent))
    assert is_mutual(cluster)


def test_a_process_that_is_on_both_ports_loses_nothing():
    scene = Scene(members=1, apiservers=0)
    scene["node1"].set({"listen-client-urls": "https://203.0.113.11:2379,https://203.0.113.11:7379"})
    restart_all(scene)
    move = Move(scene.diagnose().model, Options())
    ((listing,),) = (step.instructions for step in listing_steps(move, TlsPhase.TIDY))
    connections = [(7, 2379), (7, 7379), (8, 7379)]
    callers = [{"pid": pid, "port": port, "address": "203.0.113.11", "program": "app"} for pid, port in connections]
    ((_host, connected),) = still_connected(move, TlsPhase.TIDY, {listing.output: callers})
    assert connected.who == "These clients still use the temporary port: app (process 8 on this host, port 7379)."


@pytest.mark.parametrize(("leave", "stops"), [(no_certificate_is_demanded, True), (loopback_stayed_plain, False)])
def test_a_kube_apiservers_address_is_listed_where_another_program_could_hide_behind_it(simulate, leave, stops):
    scene = Scene(apiservers=1)
    leave(scene)
    restart_all(scene)
    cluster = simulate(scene)
    cluster.hosts.callers["node2"] = [("203.0.113.11", 2379)]
    why = refusals(cluster, allow_downtime=True)
    assert "The client at 203.0.113.11 may be the kube-apiserver" in why if stops else not why


def test_a_scraper_of_https_metrics_stops_it(simulate):
    scene = Scene(members=1, apiservers=0)
    no_certificate_is_demanded(scene)
    scene["node1"].set({"listen-metrics-urls": "https://203.0.113.11:2381"})
    restart_all(scene)
    cluster = simulate(scene)
    cluster.hosts.callers["node1"] = [("198.51.100.7", 2381)]
    assert "a certificate so far: 198.51.100.7 (port 2381)" in refusals(cluster, allow_downtime=True)


def test_kubeadm_is_told_what_to_keep_for_an_etcd_that_it_does_not_run(simulate):
    cluster = simulate(plain_scene("kubeadm", ["client"], keep_files=True, members=1))
    run = cluster.run("enable_tls", allow_downtime=True)
    diagnosis = cluster.scene.diagnose(cluster.evidence())
    diagnosis.model.members[0].installer = "custom"
    said = ENABLE_TLS.finish(Situation(run, {}, diagnosis, Options(), pki.NOW)).text
    paths = cluster.scene["node1"].paths
    assert "the next kubeadm upgrade would cut kube-apiserver off" in said and "before kubeadm join" in said
    assert (
        f'Under etcd.external, set endpoints: ["https://127.0.0.1:2379"], caFile: {paths.ca}, '
        f"certFile: {paths.apiserver_cert}, keyFile: {paths.apiserver_key}."
    ) in said


def test_an_override_moves_with_the_other_endpoints(simulate):
    scene = plain_scene(sides=["client"], keep_files=True, members=1)
    scene["node1"].set({"etcd-servers-overrides": "/events#http://203.0.113.11:2379"}, "kube-apiserver")
    restart_all(scene)
    cluster = simulate(scene)
    cluster.succeed("enable_tls", allow_downtime=True)
    assert running(scene["node1"], "kube-apiserver")["etcd-servers-overrides"] == "/events#https://203.0.113.11:2379"


@pytest.mark.parametrize(
    "override",
    ["/events#https://203.0.113.12:2379", "/events#https://203.0.113.99:2379", "/leases#https://203.0.113.11:2379"],
)
def test_an_override_that_leads_elsewhere_is_still_refused(override):
    scene = Scene(apiservers=2)
    scene["node1"].set({"etcd-servers-overrides": "/events#https://203.0.113.11:2379"}, "kube-apiserver")
    restart_all(scene)
    model = scene.diagnose().model
    request = Request("edit", "", (change(model.apiservers[0], {"etcd-servers-overrides": override}),))
    (refusal,) = make_plan(model, [request], Options()).refusals
    assert "It would change etcd-servers-overrides" in refusal.why


def test_an_intermediates_chain_reaches_the_leaves_and_the_export_but_not_etcds_ca_file(simulate):
    root = pki.authority("root")
    middle = root.intermediate("middle")
    lower = middle.intermediate("lower")
    cluster, chain = simulate(plain_scene(members=1, apiservers=0)), lower.pem + middle.pem + root.pem
    run = cluster.run("enable_tls", ca_cert=chain, ca_key=lower.key_pem, allow_downtime=True)
    paths = cluster.scene["node1"].paths
    assert is_mutual(cluster) and run.written["etcd-ca.pem"] == chain
    assert cluster.certificates("node1", paths.server_cert)[1:] == (lower.certificate, middle.certificate)
    assert cluster.certificates("node1", paths.ca) == (lower.certificate,)


def test_a_pause_keeps_its_ports_and_its_order_of_undoing(simulate):
    cluster = simulate(plain_scene(apiservers=0))
    first = cluster.succeed("enable_tls", until="leaves", tls_port_offset=100)
    cluster.succeed("enable_tls", until="open", tls_port_offset=100)
    assert "https://203.0.113.11:2479" in running(cluster.scene["node1"])["listen-client-urls"]
    with pytest.raises(RaftmendError, match="another raftmend_tls_port_offset"):
        cluster.run("enable_tls")
    with pytest.raises(RaftmendError, match="has gone on with the move to TLS"):
        cluster.run("rollback", run=first)


def test_a_rollback_does_not_begin_over_a_file_of_an_early_phase_that_was_edited(simulate):
    cluster = simulate(plain_scene(apiservers=0))
    cluster.succeed("enable_tls", until="open")
    node = cluster.scene["node3"]
    node.write(node.paths.client_cert, node.read(node.paths.client_cert) + "\n")
    before = cluster.contents()
    with pytest.raises(RaftmendError, match="has been changed since"):
        cluster.run("rollback")
    assert cluster.contents() == before


def test_the_users_own_ca_signs_and_its_key_stays_on_the_controller(simulate):
    cluster, ca = simulate(plain_scene(apiservers=0)), pki.authority(name="company")
    cluster.succeed("enable_tls", until="leaves", ca_cert=ca.pem, ca_key=ca.key_pem, renew_sans=("etcd.example",))
    cluster.succeed("enable_tls")
    assert_arrived(cluster)
    for node in cluster.scene.members:
        (leaf,) = cluster.certificates(node.name, node.paths.server_cert)
        assert leaf.signed_by(ca.certificate) and "etcd.example" in leaf.dns_names
        assert cluster.certificates(node.name, node.paths.ca) == (ca.certificate,)
        assert ca.public_key_pem not in [facts.get("public_key") for facts in node.files.values()]


def test_a_key_without_its_certificate_is_an_error(simulate):
    with pytest.raises(RaftmendError, match="needs raftmend_ca_cert"):
        simulate(plain_scene(apiservers=0)).run("enable_tls", ca_key=pki.authority().key_pem)


def test_the_known_clients_follow(simulate):
    scene = plain_scene(sides=["client"], keep_files=True, apiservers=0)
    node = scene["node1"]
    node.write(ENV, node.read(ENV) + "ETCDCTL_ENDPOINTS=http://127.0.0.1:2379\n")
    member = scene.diagnose().model.members[0]
    node.write(PROFILE, install(member.host, settings_for(member), member).text)
    assert "http://203.0.113.11:2379" in node.read(PROFILE)
    restart_all(scene)
    cluster = simulate(scene)
    cluster.succeed("backup", backup_schedule="daily", backup_copies=3, backup_now=False)

    def timers_urls():
        job = json.loads((cluster.hosts.disks["node1"].root / "var/lib/raftmend/backup/job.json").read_text())["job"]
        return {url.partition(":")[0] for url in job["members"][0]["access"]["client_urls"]}

    assert timers_urls() == {"http"}
    cluster.succeed("enable_tls")
    assert "ETCDCTL_ENDPOINTS=https://127.0.0.1:2379\n" in node.read(ENV)
    assert f"ETCDCTL_CERT={node.paths.client_cert}\n" in node.read(ENV)
    assert "https://203.0.113.11:2379" in node.read(PROFILE) and node.paths.client_key in node.read(PROFILE)
    assert timers_urls() == {"https"}
    cluster.succeed("rollback")
    assert timers_urls() == {"http"}


def test_a_pod_gets_its_mount_and_a_probe_that_still_passes(simulate):
    scene = plain_scene("kubeadm", apiservers=0)
    for node in scene.members:
        path = node.paths.config
        node.replace(path, "  - {name: certs, hostPath: {path: /etc/kubernetes/pki/etcd}}\n", "")
        node.replace(path, "    - {name: certs, mountPath: /etc/kubernetes/pki/etcd}\n", "")
        probe = "    livenessProbe: {httpGet: {host: 127.0.0.1, path: /health, port: 2379}}\n"
        node.replace(path, "    command:\n", f"{probe}    command:\n")
    restart_all(scene)
    cluster = simulate(scene)
    cluster.succeed("enable_tls")
    assert_arrived(cluster)
    (probe,) = cluster.scene.diagnose(cluster.evidence()).model.members[0].pod.probes
    assert probe.handler["httpGet"]["port"] == 2381


def test_an_old_kube_apiserver_finds_its_first_name_in_every_certificate(simulate):
    cluster = simulate(plain_scene(kubernetes="1.15.0"))
    cluster.succeed("enable_tls", until="leaves", allow_downtime=True)
    assert "203.0.113.11" in cluster.certificates("node3", f"{SSL}/member-node3.pem")[0].ip_addresses


def lose_ca_key(cluster):
    cluster.scene["node2"].write(f"{SSL}/ca.pem", pki.authority().pem)


def leave_a_foreign_leaf(cluster):
    node = cluster.scene["node2"]
    node.write(node.paths.ca, cluster.scene.ca.pem)
    node.write_key(node.paths.ca_key, cluster.scene.ca)
    leaf = pki.authority(name="other").issue(name="node2", sans=[node.address])
    node.write_pair(node.paths.server_cert, node.paths.server_key, leaf)


def running_with(name, value):
    def spoil(cluster):
        cluster.scene["node3"].set({name: value})
        restart_all(cluster.scene)

    return spoil


def dial_a_balancer(cluster):
    cluster.scene["node1"].set({"etcd-servers": "http://203.0.113.11:2379,http://203.0.113.99:2379"}, "kube-apiserver")
    restart_all(cluster.scene)


def use_a_dynamic_user(cluster):
    cluster.scene["node3"].states["etcd"]["DynamicUser"] = "yes"


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (lambda cluster: cluster.scene["node3"].crash(), "etcd on node3 is not known to be up"),
        (lambda cluster: cluster.unreachable.add("node3"), "node3: It could not be read"),
        (lambda cluster: cluster.outside_limit.add("node3"), "node3: --limit leaves it out"),
        (lambda cluster: cluster.scene["node3"].set({"snapshot-count": 5}), "edits that it has not loaded"),
        (lambda cluster: cluster.scene["node2"].stop("kube-apiserver"), "only with raftmend_allow_downtime=true"),
        (lambda cluster: cluster.scene["node2"].alarms.append("NOSPACE"), "storage.nospace"),
        (lambda cluster: cluster.scene["node1"].write_key(f"{SSL}/ca-key.pem", pki.authority()), "exists already"),
        (lose_ca_key, "Give that key as raftmend_ca_key"),
        (leave_a_foreign_leaf, "cannot serve as the server certificate of etcd on node2"),
        (running_with("peer-auto-tls", "true"), "has peer-auto-tls"),
        (running_with("peer-cert-allowed-cn", "etcd"), "has peer-cert-allowed-cn"),
        (dial_a_balancer, "which is no member's own address"),
        (running_with("listen-metrics-urls", "http://127.0.0.1:7379"), "would not start after the phase open"),
        (use_a_dynamic_user, "DynamicUser=yes"),
    ],
)
def test_it_refuses_before_the_first_change(simulate, spoil, why):
    cluster = simulate(plain_scene(apiservers=2))
    spoil(cluster)
    before = cluster.contents()
    assert why in refusals(cluster)
    assert cluster.contents() == before and not cluster.hosts.restarts


def test_a_firewall_before_the_temporary_port_stops_it_before_the_first_change(simulate, monkeypatch):
    cluster = simulate(plain_scene(apiservers=2))
    monkeypatch.setattr(
        survey, "_why_unreached", lambda place, _timeout: "it cannot reach port {1} of {0}".format(*place)
    )
    assert "it cannot reach port 7379 of 203.0.113.12. raftmend_tls_port_offset" in refusals(cluster)
    assert not cluster.steps


def test_two_members_have_none_to_spare(simulate):
    cluster = simulate(plain_scene(members=2, apiservers=0))
    assert "Two members have none to spare" in refusals(cluster)
    assert not cluster.steps


def test_a_port_of_the_users_at_the_same_distance_stays(simulate):
    scene = Scene(apiservers=0)
    for node in scene.members:
        urls = f"{node.client_url},https://{node.address}:7379"
        node.set({"listen-client-urls": urls, "advertise-client-urls": urls})
    restart_all(scene)
    assert not simulate(scene).run("enable_tls").changes


@pytest.mark.parametrize("above", [False, True], ids=["the same", "its root"])
def test_a_ca_that_would_let_every_kubelet_in_is_refused(simulate, above):
    scene = plain_scene(members=1)
    is_kubernetes_ca(scene)
    restart_all(scene)
    cluster = simulate(scene)
    run = cluster.run("enable_tls", **(own(ROOT) if above else own(MIDDLE, ROOT)))
    assert "is a CA of Kubernetes or has signed one" in str([plan.refusals for plan in run.plans])
    assert not [step for step in cluster.steps if step.file_changes]
