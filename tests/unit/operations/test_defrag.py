import pytest

from plugins.module_utils._host.protocol import Defragment
from plugins.plugin_utils._core.common.versions import find_version
from plugins.plugin_utils._core.diagnosis.defrag_releases import guarded_faults
from tests.unit.scene import Scene, planned
from tests.unit.simulation.reclaiming import IN_USE

MIB = 1 << 20
PROBE = """\
    livenessProbe:
      httpGet: {{host: 127.0.0.1, path: /livez, port: 2381}}
      periodSeconds: {}
      failureThreshold: {}
    command:"""


def bloated(total=200, in_use=50, hosts=None, **shape):
    scene = Scene(**{"apiservers": 0, **shape})
    for node in scene.members:
        node.storage["db_bytes"] = (total if node.name in (hosts or [node.name]) else in_use) * MIB
        node.metrics[IN_USE] = float(in_use * MIB)
    return scene


def defragmented(cluster):
    return [step.host for step in cluster.steps if isinstance(step.instructions[0], Defragment)]


def refusal(cluster, **options):
    run = cluster.run("defrag", **options)
    assert cluster.steps == []
    return " ".join(each.why for plan in run.plans for each in plan.refusals)


def test_the_leader_comes_last_the_sizes_are_told_and_a_second_run_changes_nothing(simulate):
    cluster = simulate(bloated(hosts=["node1", "node3"]))
    cluster.succeed("defrag")
    assert [type(step.instructions[0]).__name__ for step in cluster.steps] == ["TakeSnapshot", *["Defragment"] * 2]
    assert defragmented(cluster) == ["node3", "node1"]
    assert "node3  etcd3  200.0 MiB before, 50.0 MiB after" in cluster.rounds[-1].text
    assert not cluster.run("defrag").touched
    assert "etcd on node3 has 0.0 MiB of free pages in 50.0 MiB" in cluster.rounds[-1].plan.notes[0]


@pytest.mark.parametrize(
    ("total", "in_use", "options", "is_due"),
    [
        (100, 70, {}, True),
        (100, 71, {}, False),
        (20, 1, {}, False),
        (20, 1, {"defrag_min_mb": 19}, True),
        (100, 50, {"defrag_percent": 51}, False),
        (1800, 1600, {}, True),
        (1800, 1700, {}, False),
        (1500, 1300, {}, False),
    ],
)
def test_the_threshold(simulate, monkeypatch, total, in_use, options, is_due):
    monkeypatch.setattr("plugins.module_utils._host.apply.defragment.room_to_defragment", lambda *_, **__: 0)
    cluster = simulate(bloated(total, in_use, members=1))
    cluster.succeed("defrag", allow_downtime=True, snapshot=False, **options)
    assert bool(defragmented(cluster)) is is_due


@pytest.mark.parametrize("options", [{}, {"defrag_compact": True}], ids=["plain", "compacting"])
@pytest.mark.parametrize(
    ("shape", "fault", "why"),
    [
        ({}, lambda node: node.crash(), "Only 2 of 3 members are up"),
        ({"members": 5}, lambda node: node.crash(), "Only 4 of 5 members are up"),
        ({"members": 1}, lambda node: node.crash(), "No member on node1 serves"),
        ({}, lambda node: node.alarms.append("CORRUPT"), "storage.corrupt"),
        ({"members": 1}, None, "raftmend_allow_downtime"),
        ({"members": 2}, None, "raftmend_allow_downtime"),
        ({"etcd": "3.5.5"}, None, "raftmend_defrag_unsafe"),
    ],
)
def test_it_refuses_before_the_first_change(simulate, shape, fault, why, options):
    cluster = simulate(bloated(**shape))
    if fault:
        fault(cluster.scene.members[-1])
    assert why in refusal(cluster, **options)


def test_every_disk_is_checked_before_the_first_member_is_touched(simulate):
    cluster = simulate(bloated())
    cluster.scene["node1"].storage["free_bytes"] = 100 * MIB
    assert "on node1 has 100.0 MiB free, and a copy of the database needs 121.0 MiB" in refusal(cluster)


def test_it_pauses_after_the_compaction(simulate):
    cluster = simulate(bloated(members=1))
    cluster.succeed("defrag", defrag_compact=True, allow_downtime=True, until="compact")
    assert [step.title for step in cluster.steps] == ["take a snapshot, and verify it", "compact the history"]
    assert "PAUSED" in cluster.rounds[-1].text


def test_an_unsafe_release_goes_ahead_with_consent_or_in_the_repair_of_the_alarm(simulate):
    scene = bloated(etcd="3.5.5")
    assert "3.5.6 has the fix" in scene.finding().fix.text
    cluster = simulate(scene)
    cluster.succeed("defrag", defrag_unsafe=True)
    assert len(defragmented(cluster)) == 3
    scene["node1"].alarms.append("NOSPACE")
    assert planned(scene, allow=("storage.nospace",)) == {}


def test_limit_leaves_a_member_out_unless_the_alarm_needs_it(simulate):
    cluster = simulate(bloated())
    cluster.outside_limit, cluster.scene["node1"].alarms = {"node2"}, ["NOSPACE"]
    assert refusal(cluster, defrag_compact=True).endswith("Run without --limit.")
    cluster.scene["node1"].alarms.clear()
    cluster.run("defrag")
    assert defragmented(cluster) == ["node3", "node1"]


def test_under_the_alarm_it_does_not_begin_without_pages_to_give_back(simulate):
    cluster = simulate(bloated(200, 199, members=1))
    cluster.scene["node1"].alarms = ["NOSPACE"]
    assert "raftmend_defrag_compact=true" in refusal(cluster)


def test_it_hides_no_earlier_run_from_a_rollback(simulate):
    cluster = simulate(bloated())
    before = cluster.contents()
    cluster.renew("node2")
    cluster.succeed("defrag")
    cluster.roll_back()
    assert cluster.contents() == before


@pytest.mark.parametrize(
    ("probe", "alarms", "patience"),
    [(None, [], None), ((10, 8), [], 55), ((10, 3), [], 5), ((1, 1), [], 0), ((10, 8), ["NOSPACE"], 0)],
)
def test_kubelet_is_suspended_before_its_probe_has_failed_often_enough(simulate, probe, alarms, patience):
    scene = bloated(layout="kubeadm", members=1)
    node = scene["node1"]
    if probe:
        node.replace(node.paths.config, "    command:", PROBE.format(*probe))
        node.start()
    node.alarms = alarms
    cluster = simulate(scene)
    cluster.run("defrag", allow_downtime=True, snapshot=False)
    assert cluster.steps[0].instructions[0].probe_patience == patience


@pytest.mark.parametrize(
    ("version", "fixes"),
    [
        ("3.1.16", ["3.2.29", "3.4.35", "3.4.38"]),
        ("3.3.19", ["3.4.35", "3.4.38"]),
        ("3.4.38", []),
        ("3.5.16", ["3.5.17", "3.5.23"]),
        ("3.6.4", ["3.6.5"]),
        ("3.7.0", []),
    ],
)
def test_the_preview_names_the_faults_of_a_release(version, fixes):
    assert [note.split("which ")[1].split()[0] for note in guarded_faults(find_version(version))] == fixes
