import json

import pytest

from plugins.plugin_utils._core.common.errors import RaftmendError
from tests.unit.reports.samples import outputs, report_of
from tests.unit.scene import Scene


def lines(evidence, baseline):
    items = report_of(evidence, baseline)["changes"]["items"]
    return [f"{each['kind']} {','.join(each['hosts'])} {each['text']}" for each in items]


def before_and_after():
    scene = Scene()
    before = scene.evidence()
    scene["node2"].reissue(
        scene["node2"].paths.server_cert, days=20, sans=["localhost", "node2", "db", "203.0.113.12", "127.0.0.1"]
    )
    for name in ("node1", "node3"):
        scene[name].set({"snapshot-count": "20000"})
        scene[name].start()
    return before, scene.evidence()


def test_the_same_evidence_has_no_changes():
    evidence = Scene().evidence()
    assert lines(evidence, evidence) == []
    assert "Nothing changed." in outputs(evidence, evidence)["terminal"]


@pytest.mark.parametrize("saved", [lambda evidence: evidence, report_of], ids=["evidence", "report"])
def test_findings_settings_and_certificates_are_compared(saved):
    before, after = before_and_after()
    found = lines(after, saved(before))
    assert found[0].startswith("new node2 cert.expiring (warning)")
    assert "changed node1,node3 etcd: snapshot-count was (default), and is 20000" in found
    [certificate] = [line for line in found if line.startswith("changed node2 /etc/ssl/etcd/ssl/member-node2.pem")]
    assert "it was reissued; the expiry was" in certificate
    assert certificate.endswith("now covers db, and no longer covers 203.0.113.11, 203.0.113.13, node1 and node3")
    assert any(line.startswith("gone node2 cert.expiring") for line in lines(before, saved(after)))


def test_a_finding_on_an_unread_host_is_not_called_gone():
    now, earlier = before_and_after()
    now["hosts"]["node2"] = {"roles": ["etcd"], "error": "it is unreachable"}
    found = [line.split(":")[0] for line in lines(now, earlier) if " node2 " in line]
    assert found == ["unknown node2 cert.expiring", "changed node2 could not be checked this time"]


def test_an_unusable_baseline_is_refused():
    evidence = Scene().evidence()
    with pytest.raises(RaftmendError, match="is anonymized"):
        outputs(evidence, json.loads(outputs(evidence, anonymize=True)["evidence.json"]))
    with pytest.raises(RaftmendError, match="damaged report"):
        outputs(evidence, {"schema": 1, "findings": [{}]})
