"""A rotation goes back whole, or not at all."""

import hashlib

import pytest

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.discovery.build import build_model
from tests.unit import pki
from tests.unit.scene import Scene
from tests.unit.simulation.hosts import Killed


def rotated(simulate, **shape):
    cluster = simulate(Scene(**{"apiservers": 0, **shape}))
    original = cluster.contents()
    return cluster, original, cluster.succeed("rotate_ca", allow_downtime=True)


def refusal(cluster, **options):
    """Why the rollback is refused. It must not have taken one step."""
    before = cluster.contents(), list(cluster.steps)
    try:
        why = " ".join(each.why for plan in cluster.roll_back(**options) for each in plan.refusals)
    except RaftmendError as error:
        why = str(error)
    assert (cluster.contents(), cluster.steps) == before
    return why


def every_path_works(cluster):
    def check():
        assert all(link.works for service in build_model(cluster.scene.evidence()).services for link in service.links)

    return check


@pytest.mark.parametrize("shape", [{"apiservers": 2, "workers": 1}, {"layout": "kubeadm", "apiservers": 3}])
def test_a_rotation_goes_back_phase_by_phase_and_no_path_ever_fails(simulate, shape):
    cluster, original, _unused = rotated(simulate, **shape)
    plans = cluster.roll_back(after_each_step=every_path_works(cluster))
    assert [each.refusals for each in plans] == [()] * 5
    assert cluster.contents() == original
    assert "is undone already" in cluster.roll_back()[0].notes[0]


def test_a_renewal_under_the_new_ca_is_named_and_goes_back_first(simulate):
    cluster, original, rotation = rotated(
        simulate,
    )
    renewal = cluster.renew("node1")
    why = refusal(cluster, run=rotation)
    assert f"\n  ansible-playbook -i hosts.ini raftmend.etcd.rollback -e raftmend_run={renewal}\n" in why
    cluster.roll_back(run=renewal)
    cluster.roll_back(run=rotation)
    assert cluster.contents() == original


@pytest.mark.parametrize("pauses", [("trust", "leaves"), ("prepare", "trust"), ("prepare", "leaves", "drop")])
def test_the_later_parts_of_a_rotation_are_named_and_no_consent_gets_past_them(simulate, pauses):
    cluster = simulate(Scene(apiservers=0))
    original = cluster.contents()
    first, *later = [cluster.succeed("rotate_ca", rotate_until=phase) for phase in pauses]
    for allow in ((), ("cert.untrusted",)):
        why = refusal(cluster, run=first, allow=allow)
        assert [line.partition("raftmend_run=")[2] for line in why.splitlines()[1:-1]] == later[::-1]
        assert "raftmend_allow" not in why
    for run in [*later[::-1], first]:
        cluster.roll_back(run=run)
    assert cluster.contents() == original


def test_leaves_of_the_new_ca_hold_it_in_place_even_where_no_journal_tells_of_them(simulate):
    cluster = simulate(Scene(apiservers=0))
    first, second = (
        cluster.succeed("rotate_ca", rotate_until="trust"),
        cluster.succeed("rotate_ca", rotate_until="leaves"),
    )
    cluster.lose_journal(second)
    why = refusal(cluster, run=first)
    assert "cert.untrusted" in why and "raftmend_allow" not in why
    assert "cert.untrusted" in refusal(cluster, run=first, allow=("cert.untrusted",))


def test_a_renewal_that_rests_on_a_ca_which_the_run_added_is_named(simulate):
    cluster = simulate(Scene(apiservers=0))
    first, second = (
        cluster.succeed("rotate_ca", rotate_until="trust"),
        cluster.succeed("rotate_ca", rotate_until="leaves"),
    )
    for node in cluster.scene.nodes:
        with cluster.journal(node.name, second) as record:
            record["command"] = "renew_certs"
    assert f"The later run {second} (renew_certs) has made " in refusal(cluster, run=first)


def test_a_renewal_under_the_old_ca_is_no_obstacle(simulate):
    cluster = simulate(Scene(apiservers=0))
    first = cluster.succeed("rotate_ca", rotate_until="trust")
    cluster.renew("node1")
    assert [each.refusals for each in cluster.roll_back(run=first)] == [(), ()]
    assert cluster.certificates("node2", cluster.scene["node2"].paths.ca) == (cluster.scene.ca.certificate,)


def test_a_rotation_that_is_undone_does_not_send_the_operator_to_undo_the_next(simulate):
    cluster, _unused, first = rotated(simulate, members=1)
    cluster.roll_back(allow_downtime=True)
    cluster.succeed("rotate_ca", allow_downtime=True)
    why = refusal(cluster, run=first, allow_downtime=True)
    assert "is left to undo" in why and "ansible-playbook" not in why


def edits_a_leaf(cluster, _run):
    node = cluster.scene["node3"]
    node.write(node.paths.client_cert, node.read(node.paths.client_cert) + "\n")


def old_leaf_has_expired(cluster, run):
    node = cluster.scene["node2"]
    expired = cluster.scene.ca.issue(**node.issued[node.paths.server_cert], days=-1)
    with cluster.journal("node2", run) as record:
        (entry,) = (entry for entry in record["entries"] if entry["path"].endswith(node.paths.server_cert))
        entry["before"]["sha256"] = hashlib.sha256(expired.pem.encode()).hexdigest()
    (cluster.run_directory("node2", run) / f"{entry['number']}.before").write_text(expired.pem)


def pending_edit(cluster, _run):
    cluster.scene["node2"].set({"snapshot-count": "5"})
    cluster.scene["node2"].files["/etc/etcd.env"]["modified"] = pki.NOW.timestamp()


@pytest.mark.parametrize(
    ("shape", "fault", "options", "reason"),
    [
        ({}, edits_a_leaf, {}, "admin-node3.pem on node3 has been changed since"),
        ({}, old_leaf_has_expired, {"allow": ("cert.expired",)}, "critical cert.expired"),
        ({}, pending_edit, {}, "would also activate edits"),
        ({}, lambda cluster, _run: cluster.scene["node3"].stop(), {}, "a quorum needs 2"),
        ({}, lambda cluster, _run: cluster.outside_limit.add("node3"), {}, "node3 is outside --limit"),
        ({}, lambda cluster, run: cluster.lose_journal(run, "node3"), {}, "node3 took part in it, and its journal"),
        (
            {"workers": 1},
            lambda cluster, _run: cluster.unreachable.add("node4"),
            {},
            "node4 took part in it, and could",
        ),
        ({"workers": 1}, lambda cluster, _run: cluster.scene.nodes.pop(), {}, "raftmend_workers=true"),
        ({"apiservers": 1}, lambda *_unused: None, {}, "raftmend_allow_downtime"),
    ],
)
def test_what_would_stop_a_later_phase_stops_the_first(simulate, shape, fault, options, reason):
    cluster, _unused, run = rotated(simulate, **shape)
    fault(cluster, run)
    assert reason in refusal(cluster, run=run, **options)


@pytest.mark.parametrize("restarts", range(6))
def test_a_rollback_that_is_killed_before_a_restart_is_finished_by_the_next(simulate, restarts):
    cluster, original, _unused = rotated(simulate)
    cluster.hosts.restarts_until_killed = restarts
    with pytest.raises(Killed):
        cluster.roll_back()
    cluster.roll_back(after_each_step=every_path_works(cluster))
    assert cluster.contents() == original
    assert all(node.loaded["etcd"][node.paths.ca]["text"] == cluster.scene.ca.pem for node in cluster.scene.nodes)


def test_the_rollback_of_a_rotation_is_not_undone_in_one_go(simulate):
    cluster, _unused, rotation = rotated(
        simulate,
    )
    rollback = cluster.succeed("rollback", run=rotation)
    assert "would part the members" in refusal(cluster, run=rollback)
