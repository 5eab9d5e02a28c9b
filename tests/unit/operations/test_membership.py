"""Rebuilding, removing and adding a member, through the real engine and the hosts' real steps."""

import shutil

import pytest

from plugins.plugin_utils._core.common.errors import RaftmendError
from tests.unit.contents import answers, tell
from tests.unit.scene import ENV, UNITS, Scene

LOST = {"allow": ("member.data_lost",)}
DOWNTIME = {"allow_downtime": True}


def lose_disk(cluster, name):
    cluster.scene[name].crash()
    cluster.scene[name].storage.update(has_wal=False, db_bytes=None)
    shutil.rmtree(cluster.hosts.disks[name].root / "var/lib/etcd/member")


def voters(cluster):
    return sorted(entry["name"] for entry in cluster.scene.stored if "name" in entry and not entry.get("isLearner"))


def alarms(cluster):
    return [finding.id for finding in cluster.scene.findings(cluster.evidence())]


def refusals(run):
    return " ".join(refusal.why for plan in run.plans for refusal in plan.refusals)


def after_every_step(cluster, command, **options):
    """Kills the command after each of its steps in turn, and runs it again."""
    moments = []
    cluster.succeed(command, after_each_step=lambda: moments.append(cluster.moment()), **options)
    assert len(moments) > 3
    for moment in moments:
        cluster.go_back(moment)
        assert all("name" in entry or entry["isLearner"] for entry in cluster.scene.stored)
        cluster.succeed(command, **options)
        yield


def assert_is_whole(cluster):
    assert voters(cluster) == [node.member_name for node in cluster.scene.members] and alarms(cluster) == []
    assert [entry["found"]["marks"] for entry in cluster.evidence()["hosts"].values() if entry["found"]["marks"]] == []


def test_a_rebuild_that_is_killed_after_any_step_is_finished_by_the_same_command(simulate):
    cluster = simulate(Scene(apiservers=0))
    cluster.scene["node1"].set({"initial-cluster-state": "new"})
    lose_disk(cluster, "node1")
    for _ in after_every_step(cluster, "repair", **LOST):
        assert_is_whole(cluster)
        assert cluster.scene["node1"].member_id != 0xA1
    assert set(cluster.hosts.restarts) == {"etcd node1"}


def test_a_member_whose_data_differs_is_still_rebuilt_once_its_stop_has_hidden_that(simulate):
    cluster = simulate(Scene(apiservers=0))
    node = cluster.scene["node2"]

    def with_hashes(evidence):
        if node.member_id == 0xA2 and "etcd" in node.processes:
            tell(evidence, "node1", hashes={"rounds": [answers(7, 8, 7)] * 2})

    cluster.bend = with_hashes
    for _ in after_every_step(cluster, "repair", allow=("storage.corrupt",)):
        assert_is_whole(cluster)
        assert node.member_id != 0xA2 and list(
            cluster.hosts.disks["node2"].root.glob("var/lib/etcd.aside-*/member/wal")
        )


def test_without_consent_nothing_changes_also_halfway(simulate):
    cluster, moments = simulate(Scene(apiservers=0)), []
    lose_disk(cluster, "node2")
    assert not cluster.run("repair").changes
    cluster.succeed("repair", after_each_step=lambda: moments.append(cluster.moment()), **LOST)
    cluster.go_back(moments[2])
    assert len(cluster.scene.stored) == 2
    assert not cluster.run("repair", allow=("storage.corrupt",)).changes
    with pytest.raises(RaftmendError, match="cannot be undone"):
        cluster.run("rollback")


def test_a_rebuild_that_was_rolled_back_is_not_taken_up_again(simulate):
    cluster, moments = simulate(Scene(apiservers=0)), []
    cluster.bend = lambda evidence: tell(evidence, "node1", hashes={"rounds": [answers(7, 8, 7)] * 2})
    consent = {"allow": ("storage.corrupt",)}
    cluster.run("repair", after_each_step=lambda: moments.append(cluster.moment()), **consent)
    cluster.go_back(moments[1])
    cluster.bend = lambda _evidence: None
    assert "etcd" not in cluster.scene["node2"].processes
    cluster.succeed("rollback")
    assert "etcd" in cluster.scene["node2"].processes
    assert not cluster.run("repair", **consent).changes


def test_two_lost_disks_of_five_give_up_their_ids_before_either_joins(simulate):
    cluster = simulate(Scene(members=5, apiservers=0))
    lose_disk(cluster, "node2")
    lose_disk(cluster, "node5")
    cluster.succeed("repair", **LOST)
    assert_is_whole(cluster)


def test_a_member_that_cannot_start_is_removed_again_and_the_next_run_tries_anew(simulate):
    cluster = simulate(Scene(apiservers=0))
    lose_disk(cluster, "node2")
    cluster.hosts.crashes = lambda _node: True
    run = cluster.run("repair", **LOST)
    assert "exits as it starts" in run.stopped and "removed from the member list again" in run.stopped
    assert (
        len(cluster.scene.stored) == 2
        and f"{UNITS}/etcd.service.d/raftmend-stopped.conf" in cluster.scene["node2"].files
    )
    cluster.hosts.crashes = lambda _node: False
    cluster.succeed("repair", **LOST)
    assert_is_whole(cluster)


def test_a_repair_that_the_rebuild_needs_comes_first(simulate):
    cluster = simulate(Scene(members=5, apiservers=0))
    lose_disk(cluster, "node2")
    cluster.scene["node4"].crash()
    cluster.succeed("repair", **LOST)
    assert cluster.hosts.restarts == ["etcd node4", "etcd node2"]
    assert_is_whole(cluster)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda cluster: cluster.scene["node4"].stop(), "The member on node4 is down"),
        (lambda cluster: cluster.scene["node2"].storage.update(free_bytes=100 << 20), "Make room there first"),
        (lambda cluster: cluster.scene.stored[3].update(isLearner=True), "node4 is a learner"),
        (lambda cluster: cluster.outside_limit.update({"node1", "node3", "node4", "node5"}), "Add node1 to --limit"),
    ],
)
def test_a_rebuild_that_could_not_end_does_not_begin(simulate, spoil, words):
    cluster = simulate(Scene(members=5, apiservers=0))
    lose_disk(cluster, "node2")
    spoil(cluster)
    run = cluster.run("repair", **LOST)
    assert words in refusals(run) and not run.touched and len(cluster.scene.stored) == 5


def test_a_removal_that_is_killed_after_any_step_is_finished_by_the_same_command(simulate):
    cluster = simulate(Scene(apiservers=1))
    scene = cluster.scene
    for _ in after_every_step(cluster, "remove_member", member="etcd3", **DOWNTIME):
        assert voters(cluster) == ["etcd1", "etcd2"] and alarms(cluster) == ["member.no_spare"]
        assert "etcd" not in scene["node3"].processes
        assert scene["node3"].address not in str(
            [
                scene["node1"].processes["kube-apiserver"],
                scene["node2"].read(ENV).split("INITIAL_CLUSTER=")[1].split()[0],
            ]
        )
    assert "etcd" not in " ".join(cluster.hosts.restarts)


@pytest.mark.parametrize("word", ["node1", "etcd1", "a1", "161"])
def test_a_dead_host_is_removed_by_any_of_its_names(simulate, word):
    cluster = simulate(Scene(apiservers=0))
    cluster.scene["node1"].crash()
    cluster.unreachable.add("node1")
    (plan,) = cluster.run("remove_member", member=word).plans
    assert voters(cluster) == ["etcd2", "etcd3"]
    assert plan.override_files["by-hand/etcd-group.ini"].endswith(
        "[etcd]\nnode2 etcd_member_name=etcd2\nnode3 etcd_member_name=etcd3\n"
    )
    assert not cluster.run("remove_member", member=word).changes


def test_an_addition_that_is_killed_after_any_step_is_finished_by_the_same_command(simulate):
    cluster = simulate(Scene(apiservers=1))
    scene = cluster.scene
    cluster.succeed("remove_member", member="node3", **DOWNTIME)
    scene["node3"].remove(scene["node3"].paths.server_key)
    for _ in after_every_step(cluster, "add_member", member="node3", **DOWNTIME):
        assert voters(cluster) == ["etcd1", "etcd2", "etcd3"] and alarms(cluster) == []
        assert scene["node3"].client_url in str(scene["node1"].processes["kube-apiserver"])
        assert scene["node3"].peer_url in scene["node2"].read(ENV)


@pytest.mark.parametrize(
    ("members", "down", "word", "words"),
    [
        (3, ["node2"], "node3", "1 of 2 voters would be up"),
        (3, ["node2", "node3"], "node3", "have no quorum"),
        (1, [], "node1", "only voter"),
    ],
)
def test_no_consent_allows_a_removal_that_would_lose_the_quorum(simulate, members, down, word, words):
    cluster = simulate(Scene(members=members, apiservers=0))
    for name in down:
        cluster.scene[name].stop()
    run = cluster.run("remove_member", member=word, **DOWNTIME)
    assert words in refusals(run) and not run.touched and len(cluster.scene.stored) == members


def test_the_second_of_two_voters_is_removed_before_it_stops(simulate):
    cluster = simulate(Scene(members=2, apiservers=0))
    cluster.succeed("remove_member", member="node2")
    assert [step.title.split()[0] for step in cluster.steps[-2:]] == ["remove", "stop"]


def test_a_name_that_fits_two_members_or_none_is_refused(simulate):
    cluster = simulate(Scene(apiservers=0))
    cluster.scene.stored[2]["name"] = "node2"
    with pytest.raises(RaftmendError, match=r"fits etcd2 \(a2\) on node2 and node2 \(a3\) on node3"):
        cluster.run("remove_member", member="node2")
    with pytest.raises(RaftmendError, match=r"No member is known as etcd11.*Did you mean etcd1"):
        cluster.run("remove_member", member="etcd11")


def test_a_dead_hosts_name_does_not_stand_for_a_member_on_another_host(simulate):
    cluster = simulate(Scene(members=5, apiservers=0))
    cluster.scene.stored[1]["name"] = "node1"
    cluster.scene["node1"].crash()
    cluster.unreachable.add("node1")
    # Without an address in the inventory, nothing ties the dead host to its entry.
    cluster.bend = lambda evidence: evidence["hosts"]["node1"].update(variables={})
    with pytest.raises(RaftmendError, match=r"node1 is a host of the inventory, and also the name of .* on node2"):
        cluster.run("remove_member", member="node1")


def test_a_working_host_is_not_taken_for_that_of_a_dead_member_with_its_name(simulate):
    cluster = simulate(Scene(apiservers=0))
    cluster.scene.stored[2]["name"] = "node1"
    cluster.scene["node3"].crash()
    cluster.unreachable.add("node3")
    (plan,) = cluster.run("remove_member", member="a3").plans
    assert "node3 out of" in str(plan.afterwards) and "node1" not in str(plan.afterwards)


def test_the_id_in_a_copy_is_not_removed_while_its_member_works_on_a_host_that_was_not_read(simulate):
    cluster = simulate(Scene(members=4, apiservers=0))
    scene = cluster.scene
    del scene.stored[3]
    scene["node4"].crash()
    scene["node4"].storage.update(member_id="a1")
    cluster.unreachable.add("node1")
    run = cluster.run("remove_member", member="node4")
    assert voters(cluster) == ["etcd1", "etcd2", "etcd3"]
    assert "works on another host" in refusals(run) and not run.touched


def test_an_addition_does_not_start_a_member_whose_rebuild_has_begun(simulate):
    cluster, moments = simulate(Scene(apiservers=0)), []
    cluster.bend = lambda evidence: tell(evidence, "node1", hashes={"rounds": [answers(7, 8, 7)] * 2})
    begun = cluster.run("repair", after_each_step=lambda: moments.append(cluster.moment()), allow=("storage.corrupt",))
    cluster.go_back(moments[1])
    cluster.bend = lambda _evidence: None
    cluster.lose_journal(begun.id, "node2")
    run = cluster.run("add_member", member="node2")
    assert "raftmend_allow=storage.corrupt" in refusals(run) and "etcd" not in cluster.scene["node2"].processes


def test_a_retired_host_stays_retired_while_its_return_lacks_consent(simulate):
    cluster = simulate(Scene(apiservers=1))
    cluster.succeed("remove_member", member="node3", **DOWNTIME)
    run = cluster.run("add_member", member="node3")
    assert "raftmend_allow_downtime" in refusals(run) and not run.touched


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({"unmounted": {"point": "/var/lib/etcd", "source": "/dev/sdb", "defined_in": "/etc/fstab"}}, "not mounted"),
        ({"broken_link": {"path": "/var/lib/etcd", "target": "/mnt/etcd"}}, "Make that directory first"),
    ],
)
def test_a_rebuild_that_is_resumed_does_not_go_on_without_its_disk(simulate, facts, words):
    cluster, moments = simulate(Scene(apiservers=0)), []
    lose_disk(cluster, "node2")
    cluster.succeed("repair", after_each_step=lambda: moments.append(cluster.moment()), **LOST)
    cluster.go_back(moments[2])
    cluster.bend = lambda evidence: evidence["hosts"]["node2"]["inspected"].update(data={"etcd.service": facts})
    assert words in refusals(cluster.run("repair", **LOST)) and len(cluster.scene.stored) == 2
