"""raftmend_target_version ends in a yes or a no."""

import pytest

from tests.unit.reports.samples import outputs, report_of, schema_errors
from tests.unit.scene import Scene

TARGET = "3.6.14"


def evidence_of(scene, v2_keys=0):
    evidence = scene.evidence(target_version=TARGET)
    for entry in evidence["hosts"].values() if v2_keys is not None else ():
        for member in entry["inspected"]["members"].values():
            member["contents"] = {"v2": {"served": None, "saved": v2_keys}}
    return evidence


def current():
    return Scene(etcd="3.5.33", apiservers=0)


def reasons(evidence, target=TARGET, **variables):
    report = report_of(evidence, target_version=target, **variables)
    assert schema_errors("report", report) == []
    upgrade = report["upgrade"]
    assert upgrade["ready"] == (not upgrade["reasons"])
    assert upgrade["text"] == f"Is the cluster ready for etcd {target}? {'Yes' if upgrade['ready'] else 'No'}."
    return upgrade["reasons"]


def test_a_sound_cluster_is_ready_and_only_who_asks_gets_an_answer():
    evidence = evidence_of(current())
    assert reasons(evidence) == []
    assert f'raftmend_upgrade_ready{{target="{TARGET}"}} 1' in outputs(evidence, target_version=TARGET)["raftmend.prom"]
    assert "upgrade" not in report_of(evidence)


def test_a_warning_that_has_nothing_to_do_with_the_upgrade_is_no_reason():
    scene = current()
    scene["node1"].reissue(scene["node1"].paths.server_cert, days=20)
    evidence = evidence_of(scene)
    assert report_of(evidence)["verdict"]["status"] == "warning"
    assert reasons(evidence) == []


@pytest.mark.parametrize(
    ("etcd", "v2_keys", "reason"),
    [
        ("3.4.23", 0, "config.unsafe_release on node1, node2 and node3: Going from etcd 3.4.23"),
        ("3.5.33", 2, "storage.v2_keys on node1, node2 and node3"),
        ("3.5.33", None, "The v2 store on node1, node2 and node3 was not read."),
    ],
)
def test_what_the_target_brings_is_a_reason(etcd, v2_keys, reason):
    [found] = reasons(evidence_of(Scene(etcd=etcd, apiservers=0), v2_keys))
    assert found.startswith(reason)


def test_a_member_that_is_down_is_a_reason_even_if_that_is_waived():
    scene = current()
    scene["node2"].crash()
    evidence = evidence_of(scene)
    assert reasons(evidence)[0].startswith("member.down on node2")
    assert reasons(evidence, ignore=({"id": "member.down", "reason": "known"},)) == ["etcd is not up on node2."]


def test_what_was_not_read_is_a_reason():
    evidence = evidence_of(current())
    evidence["hosts"]["node3"] = {"roles": ["etcd"], "error": "it is unreachable"}
    assert reasons(evidence) == ["Not everything was checked on node3.", "These members were not read: etcd3."]
    assert "node3" not in str(reasons(evidence, anonymize=True))


def test_a_release_from_the_future_is_a_reason():
    assert "This release of raftmend.etcd does not know etcd 9.1." in reasons(evidence_of(current()), "9.1.0")
