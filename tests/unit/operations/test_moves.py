"""A repair follows hosts to their new addresses, also when it is killed after any step."""

import json
import re

import pytest

from plugins.module_utils._host.apply.members import ClusterClient
from plugins.module_utils._host.etcd.status import MemberStatus
from plugins.module_utils._host.protocol import FollowAddresses, RestartService
from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.reports.plan import closing
from tests.unit.moving import NEW, OLD, ROTATED, move
from tests.unit.operations.test_membership import lose_disk
from tests.unit.scene import ENV, Scene
from tests.unit.simulation.hosts import Killed

ALLOW = {"allow": ("config.address_absent",)}
CHAIN = {"node1": OLD["node2"], "node2": OLD["node3"], "node3": NEW["node3"]}
SWAP = {"node2": OLD["node3"], "node3": OLD["node2"]}
ONE = {"node2": NEW["node2"]}


def assert_followed(cluster):
    scene = cluster.scene
    assert [each.summary for each in scene.findings(cluster.evidence())] == []
    assert [(entry["ID"], entry["peerURLs"]) for entry in scene.stored] == [
        (str(0xA0 + node.number), [node.peer_url]) for node in scene.members
    ]
    everyone = ",".join(f"{node.member_name}={node.peer_url}" for node in scene.members)
    for node in scene.members:
        assert f"={everyone}\n" in node.read(node.paths.config)
        cluster.hosts.enter(node.name)
        assert cluster.hosts.marks() == {}
        if scene.layout == "kubespray" and "kube-apiserver" in node.processes:
            (servers,) = (word for word in node.processes["kube-apiserver"]["args"] if "--etcd-servers" in word)
            assert sorted(servers.partition("=")[2].split(",")) == sorted(each.client_url for each in scene.members)


def refusals(run):
    return " ".join(refusal.why for plan in run.plans for refusal in plan.refusals)


@pytest.mark.parametrize("addresses", [ONE, CHAIN], ids=["one", "all, in a chain"])
def test_a_run_that_is_killed_after_any_step_is_finished_by_the_same_command(simulate, addresses):
    cluster, moments = simulate(Scene(apiservers=1)), []
    move(cluster.scene, addresses)
    options = {**ALLOW, "allow_downtime": True}
    run = cluster.succeed("repair", after_each_step=lambda: moments.append(cluster.moment()), **options)
    assert_followed(cluster)
    for moment in moments:
        cluster.go_back(moment)
        assert cluster.succeed("repair", **options) == run
        assert_followed(cluster)


@pytest.mark.parametrize("crash", [True, False], ids=["crashed", "running"])
@pytest.mark.parametrize(
    ("scene", "addresses"),
    [
        ({"apiservers": 2}, SWAP),
        ({"apiservers": 1}, CHAIN),
        ({"members": 1}, {"node1": NEW["node1"]}),
        ({"members": 5, "apiservers": 0}, SWAP),
        ({"layout": "kubeadm", "apiservers": 0}, ONE),
        ({"layout": "kubeadm", "apiservers": 0}, {name: NEW[name] for name in SWAP}),
    ],
    ids=["swap", "chain", "the only member", "swap with a quorum", "a pod", "two pods"],
)
def test_one_run_follows(simulate, scene, addresses, crash):
    cluster = simulate(Scene(**scene))
    move(cluster.scene, addresses, crash)
    cluster.succeed("repair", **ALLOW, allow_downtime=not crash)
    assert_followed(cluster)


def test_the_only_kube_apiserver_waits_for_consent_and_the_finding_stays(simulate):
    cluster = simulate(Scene())
    move(cluster.scene, ONE)
    cluster.succeed("repair", **ALLOW)
    assert cluster.hosts.restarts == ["etcd node2"]
    finding = cluster.scene.finding(cluster.evidence())
    assert finding.id == "config.address_absent" and "raftmend_allow_downtime" in finding.fix.text
    cluster.succeed("repair", **ALLOW, allow_downtime=True)
    assert_followed(cluster)


def test_members_that_still_serve_restart_together_only_with_consent(simulate):
    cluster = simulate(Scene(apiservers=0))
    move(cluster.scene, {name: NEW[name] for name in SWAP}, crash=False)
    run = cluster.run("repair", **ALLOW)
    assert "raftmend_allow_downtime=true" in refusals(run) and not cluster.steps


def test_nothing_begins_where_no_quorum_could_form(simulate):
    cluster = simulate(Scene(apiservers=0))
    move(cluster.scene, NEW)
    for node in cluster.scene.members:
        node.stop()
    assert "add member.stopped" in refusals(cluster.run("repair", **ALLOW)) and not cluster.steps
    cluster.succeed("repair", allow=("config.address_absent", "member.stopped"))
    assert_followed(cluster)


def test_no_host_follows_a_member_that_stays_behind(simulate):
    cluster = simulate(Scene(apiservers=0))
    move(cluster.scene, ONE)
    cluster.outside_limit = {"node2"}
    assert "waits until node2" in refusals(cluster.run("repair", **ALLOW)) and not cluster.steps


@pytest.mark.parametrize(("etcd", "first"), [("3.5.13", 2), ("3.4.32", 3)])
def test_a_release_that_takes_the_messages_of_others_starts_with_a_bare_quorum(simulate, etcd, first):
    cluster = simulate(Scene(apiservers=0, etcd=etcd))
    move(cluster.scene, ROTATED)
    cluster.succeed("repair", **ALLOW)
    kinds = [type(each) for step in cluster.steps for each in step.instructions]
    assert kinds[: kinds.index(FollowAddresses)].count(RestartService) == first
    assert_followed(cluster)


def test_such_a_release_is_not_restarted_among_members_that_run_on_swapped_addresses(simulate):
    cluster = simulate(Scene(apiservers=0, etcd="3.5.13"))
    move(cluster.scene, ROTATED, crash=False)
    assert "could lose writes" in refusals(cluster.run("repair", **ALLOW, allow_downtime=True)) and not cluster.steps


def test_settings_that_were_edited_by_hand_everywhere_need_only_the_rest(simulate):
    cluster = simulate(Scene(apiservers=0))
    move(cluster.scene, NEW)
    for node in cluster.scene.members:
        node.replace(ENV, OLD[node.name], NEW[node.name])
        node.start()
    assert cluster.scene.finding().id == "config.address_absent"
    cluster.succeed("repair", **ALLOW)
    assert cluster.hosts.restarts == []
    assert_followed(cluster)


def test_hosts_that_get_their_addresses_back_are_followed_again_and_not_rolled_back(simulate):
    cluster = simulate(Scene(apiservers=0))
    move(cluster.scene, NEW)
    cluster.succeed("repair", **ALLOW)
    followed = cluster.contents()
    with pytest.raises(RaftmendError, match=r"node\d no longer has 203\.0\.113\.1\d"):
        cluster.run("rollback", allow=("config.address_absent", "cert.san_missing"))
    assert cluster.contents() == followed
    move(cluster.scene, OLD)
    cluster.succeed("repair", **ALLOW)
    assert_followed(cluster)


def test_a_member_is_never_asked_at_an_address_that_another_has_taken(simulate):
    cluster = simulate(Scene(apiservers=0))
    move(cluster.scene, ROTATED, crash=False)
    cluster.hosts.restarts_until_killed = 0
    with pytest.raises(Killed):
        cluster.run("repair", **ALLOW, allow_downtime=True)
    cluster.steps.clear()
    cluster.succeed("repair", **ALLOW, allow_downtime=True)
    restarts = [
        (step.host, each) for step in cluster.steps for each in step.instructions if isinstance(each, RestartService)
    ]
    assert len(restarts) == 3
    for host, restart in restarts:
        assert restart.target.before.access["client_urls"] == ["https://127.0.0.1:2379"]
        assert restart.target.after.access["client_urls"][0] == cluster.scene[host].client_url
    assert_followed(cluster)


def test_the_member_list_changes_through_another_member_while_the_first_needs_a_snapshot(simulate, monkeypatch):
    cluster, ask = simulate(Scene(apiservers=0)), ClusterClient.own
    scene = cluster.scene
    move(scene, NEW)

    def own(client):
        is_first = client.etcd_client().access["client_urls"][0] == scene["node1"].client_url
        lags = scene.stored[0]["peerURLs"] != [scene["node1"].peer_url]
        return MemberStatus({"errors": {}}) if is_first and lags else ask(client)

    monkeypatch.setattr(ClusterClient, "own", own)
    cluster.succeed("repair", **ALLOW)
    assert [step.host for step in cluster.steps if "member list" in step.title] == ["node1"]
    assert_followed(cluster)


def test_a_member_without_its_data_does_not_keep_the_others_down(simulate):
    cluster = simulate(Scene(apiservers=0))
    scene = cluster.scene
    move(scene, NEW)
    mounted = dict(scene["node3"].storage)
    scene["node3"].storage.update(has_wal=False, db_bytes=None, member_id=None, cluster_id=None)
    cluster.succeed("repair", **ALLOW)
    assert cluster.hosts.restarts == ["etcd node1", "etcd node2"]
    assert scene.diagnose(cluster.evidence()).model.clusters[0].has_quorum
    scene["node3"].storage.update(mounted)
    cluster.succeed("repair", **ALLOW)
    assert scene.findings(cluster.evidence()) == []
    assert [entry["peerURLs"] for entry in scene.stored] == [[node.peer_url] for node in scene.members]


@pytest.mark.parametrize("addresses", [NEW, {"node3": NEW["node3"]}], ids=["with the others", "alone"])
def test_a_host_that_has_moved_and_lost_its_data_comes_back_by_the_printed_commands(simulate, addresses):
    cluster = simulate(Scene(apiservers=1))
    scene = cluster.scene
    move(scene, addresses)
    lose_disk(cluster, "node3")
    scene["node3"].storage.update(member_id=None, cluster_id=None)
    cluster.run("repair", **ALLOW, allow_downtime=True)
    (finding,) = (each for each in scene.findings(cluster.evidence()) if each.id == "config.address_absent")
    commands = re.findall(r"raftmend\.etcd\.(\w+) -e raftmend_member=node3", finding.fix.text)
    assert commands == ["remove_member", "add_member"]

    def keeps_its_quorum():
        assert "member.quorum_lost" not in [each.id for each in scene.findings(cluster.evidence())]

    for command in commands:
        cluster.succeed(command, member="node3", allow_downtime=True, after_each_step=keeps_its_quorum)
    assert [each.summary for each in scene.findings(cluster.evidence())] == []
    assert [entry["peerURLs"] for entry in scene.stored] == [[node.peer_url] for node in scene.members]
    assert scene["node3"].client_url in str(scene["node1"].processes["kube-apiserver"])


def test_the_timer_for_backups_follows(simulate):
    cluster = simulate(Scene(apiservers=0))
    cluster.succeed("backup", backup_schedule="daily")
    move(cluster.scene, NEW)
    cluster.succeed("repair", **ALLOW)
    jobs = {name: disk.root / "var/lib/raftmend/backup/job.json" for name, disk in cluster.hosts.disks.items()}
    stored = {name: json.loads(path.read_text())["job"] for name, path in jobs.items() if path.exists()}
    assert stored
    for name, job in stored.items():
        assert job["members"][0]["access"]["client_urls"][0] == cluster.scene[name].client_url


def kill_after(cluster, title, **options):
    def kill():
        if title in cluster.steps[-1].title:
            raise Killed

    with pytest.raises(Killed):
        cluster.run("repair", after_each_step=kill, **ALLOW, **options)


def test_a_kill_among_the_last_steps_loses_no_host_of_what_is_left(simulate):
    cluster = simulate(Scene(apiservers=0))
    move(cluster.scene, NEW)
    kill_after(cluster, "forget its old address")
    kill_after(cluster, "forget its old address")
    (plan,) = (plan for plan in cluster.run("repair", **ALLOW).plans if plan.steps)
    assert all(f"-e {old} " in dict(plan.afterwards)[""] for old in OLD.values())
    assert sorted(plan.override_files) == [f"kubespray/host_vars/{name}.yml" for name in NEW]
    assert_followed(cluster)


def test_early_edits_are_taken_back_when_the_old_address_returns(simulate):
    cluster = simulate(Scene(apiservers=0))
    move(cluster.scene, ONE)
    kill_after(cluster, ENV)
    assert NEW["node2"] in cluster.scene["node1"].read(ENV)
    move(cluster.scene, {"node2": OLD["node2"]})
    cluster.succeed("repair", **ALLOW)
    assert_followed(cluster)


def test_no_rollback_to_a_lost_address_is_offered(simulate):
    cluster = simulate(Scene(apiservers=0))
    move(cluster.scene, ONE)
    kill_after(cluster, "member list")
    with pytest.raises(RaftmendError, match="has not finished") as refusal:
        cluster.run("renew_certs", renew_all=True)
    assert "To undo it" not in str(refusal.value)
    run = cluster.run("repair", **ALLOW)
    assert run.changes and "To undo it" not in closing(run, cluster.scene.diagnose(cluster.evidence()), (), False)


def test_an_address_for_an_unknown_host_stops_the_run(simulate):
    with pytest.raises(RaftmendError, match=r"nodes2 is no etcd or control-plane host. Did you mean node2\?"):
        simulate(Scene(apiservers=0)).run("repair", new_addresses={"nodes2": (NEW["node2"],)})
