"""A rotation goes back whole, or not at all."""

import pytest

from plugins.plugin_utils._core.common.errors import RaftmendError
from tests.unit import pki
from tests.unit.rotation.journalled import JournalledPaper, Killed
from tests.unit.scene import Scene


def rotated(**shape):
    paper = JournalledPaper(Scene(**{"apiservers": 0, **shape}))
    original = paper.contents()
    return paper, original, paper.rotate(allow_downtime=True)


def refusal(paper, **options):
    """Why the rollback is refused. It must not have taken one step."""
    before = paper.contents(), list(paper.operations)
    try:
        why = " ".join(each.why for plan in paper.roll_back(**options) for each in plan.refusals)
    except RaftmendError as error:
        why = str(error)
    assert (paper.contents(), paper.operations) == before
    return why


def every_path_works(paper):
    def check():
        assert all(link.works for service in paper.scene.diagnose().model.services for link in service.links)

    return check


@pytest.mark.parametrize("shape", [{"apiservers": 2, "workers": 1}, {"layout": "kubeadm", "apiservers": 3}])
def test_a_rotation_goes_back_phase_by_phase_and_no_path_ever_fails(shape):
    paper, original, _unused = rotated(**shape)
    plans = paper.roll_back(every_path_works(paper))
    assert [each.refusals for each in plans] == [()] * 5
    assert paper.contents() == original
    assert "is undone already" in paper.roll_back()[0].notes[0]


def test_a_renewal_under_the_new_ca_is_named_and_goes_back_first():
    paper, original, rotation = rotated()
    renewal = paper.renew("node1")
    why = refusal(paper, run=rotation)
    assert f"\n  ansible-playbook -i hosts.ini raftmend.etcd.rollback -e raftmend_run={renewal}\n" in why
    paper.roll_back(run=renewal)
    paper.roll_back(run=rotation)
    assert paper.contents() == original


@pytest.mark.parametrize("pauses", [("trust", "leaves"), ("prepare", "trust"), ("prepare", "leaves", "drop")])
def test_the_later_parts_of_a_rotation_are_named_and_no_consent_gets_past_them(pauses):
    paper = JournalledPaper(Scene(apiservers=0))
    original = paper.contents()
    first, *later = [paper.rotate(rotate_until=phase) for phase in pauses]
    for allow in ((), ("cert.untrusted",)):
        why = refusal(paper, run=first, allow=allow)
        assert [line.partition("raftmend_run=")[2] for line in why.splitlines()[1:-1]] == later[::-1]
        assert "raftmend_allow" not in why
    for run in [*later[::-1], first]:
        paper.roll_back(run=run)
    assert paper.contents() == original


def test_leaves_of_the_new_ca_hold_it_in_place_even_where_no_journal_tells_of_them():
    paper = JournalledPaper(Scene(apiservers=0))
    first, second = paper.rotate(rotate_until="trust"), paper.rotate(rotate_until="leaves")
    for journals in paper.journals.values():
        del journals[second]
    why = refusal(paper, run=first)
    assert "cert.untrusted" in why and "raftmend_allow" not in why
    assert "cert.untrusted" in refusal(paper, run=first, allow=("cert.untrusted",))


def test_a_renewal_that_rests_on_a_ca_which_the_run_added_is_named():
    paper = JournalledPaper(Scene(apiservers=0))
    first, second = paper.rotate(rotate_until="trust"), paper.rotate(rotate_until="leaves")
    for journals in paper.journals.values():
        journals[second]["command"] = "renew_certs"
    assert f"The later run {second} (renew_certs) has made " in refusal(paper, run=first)


def test_a_renewal_under_the_old_ca_is_no_obstacle():
    paper = JournalledPaper(Scene(apiservers=0))
    first = paper.rotate(rotate_until="trust")
    paper.renew("node1")
    assert [each.refusals for each in paper.roll_back(run=first)] == [(), ()]
    assert paper.certificates("node2", paper.scene["node2"].paths.ca) == (paper.scene.ca.certificate,)


def test_a_rotation_that_is_undone_does_not_send_the_operator_to_undo_the_next():
    paper, _unused, first = rotated(members=1)
    paper.roll_back(allow_downtime=True)
    paper.rotate(allow_downtime=True)
    why = refusal(paper, run=first, allow_downtime=True)
    assert "is left to undo" in why and "ansible-playbook" not in why


def edits_a_leaf(paper, _run):
    node = paper.scene["node3"]
    node.write(node.paths.client_cert, node.read(node.paths.client_cert) + "\n")


def old_leaf_has_expired(paper, run):
    node = paper.scene["node2"]
    expired = paper.scene.ca.issue(**node.issued[node.paths.server_cert], days=-1)
    (entry,) = (each for each in paper.journals["node2"][run]["entries"] if each["path"] == node.paths.server_cert)
    entry["old_file"]["text"] = expired.pem


def pending_edit(paper, _run):
    paper.scene["node2"].set({"snapshot-count": "5"})
    paper.scene["node2"].files["/etc/etcd.env"]["modified"] = pki.NOW.timestamp()


@pytest.mark.parametrize(
    ("shape", "fault", "options", "reason"),
    [
        ({}, edits_a_leaf, {}, "admin-node3.pem on node3 has been changed since"),
        ({}, old_leaf_has_expired, {"allow": ("cert.expired",)}, "critical cert.expired"),
        ({}, pending_edit, {}, "would also activate edits"),
        ({}, lambda paper, _run: paper.scene["node3"].stop(), {}, "a quorum needs 2"),
        ({}, lambda paper, _run: paper.outside_limit.add("node3"), {}, "node3 is outside --limit"),
        ({}, lambda paper, run: paper.journals["node3"].pop(run), {}, "node3 took part in it, and its journal"),
        ({"workers": 1}, lambda paper, _run: paper.unreachable.add("node4"), {}, "node4 took part in it, and could"),
        ({"workers": 1}, lambda paper, _run: paper.scene.nodes.pop(), {}, "raftmend_workers=true"),
        ({"apiservers": 1}, lambda *_unused: None, {}, "raftmend_allow_downtime"),
    ],
)
def test_what_would_stop_a_later_phase_stops_the_first(shape, fault, options, reason):
    paper, _unused, run = rotated(**shape)
    fault(paper, run)
    assert reason in refusal(paper, run=run, **options)


@pytest.mark.parametrize("restarts", range(6))
def test_a_rollback_that_is_killed_before_a_restart_is_finished_by_the_next(restarts):
    paper, original, _unused = rotated()
    paper.restarts_until_killed = restarts
    with pytest.raises(Killed):
        paper.roll_back()
    paper.roll_back(every_path_works(paper))
    assert paper.contents() == original
    assert all(node.loaded["etcd"][node.paths.ca]["text"] == paper.scene.ca.pem for node in paper.scene.nodes)


def test_the_rollback_of_a_rotation_is_not_undone_in_one_go():
    paper, _unused, rotation = rotated()
    paper.roll_back()
    (rollback,) = paper.journals["node1"].keys() - {rotation}
    assert "would part the members" in refusal(paper, run=rollback)
