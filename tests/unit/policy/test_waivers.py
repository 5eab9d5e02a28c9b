from datetime import timedelta

import pytest

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.diagnosis.policy.validate import check_policy
from plugins.plugin_utils._core.diagnosis.verdict import verdict_of
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.plan.requests.repair import requests_for_repair
from tests.unit import pki
from tests.unit.scene import Scene

TODAY = pki.NOW.date()
WAIVER = {"id": "cert.expiring", "reason": "renewal is booked"}


@pytest.fixture
def scene():
    scene = Scene()
    scene["node2"].reissue(scene["node2"].paths.server_cert, days=3)
    return scene


@pytest.mark.parametrize(
    ("scope", "holds"),
    [
        ({}, True),
        ({"id": "cert.*"}, True),
        ({"id": "cert.san_missing"}, False),
        ({"hosts": "node2"}, True),
        ({"hosts": ["node*"]}, True),
        ({"hosts": ["node1"]}, False),
        ({"networks": ["203.0.113.12/31"]}, True),
        ({"networks": ["203.0.113.8/30", "127.0.0.0/8", "::/0"]}, False),
        ({"until": str(TODAY)}, True),
        ({"until": str(TODAY - timedelta(days=1))}, False),
    ],
)
def test_a_waived_finding_stays_visible_and_is_neither_failed_on_nor_repaired(scene, scope, holds):
    options = Options(ignore=({**WAIVER, **scope},))
    check_policy(options)
    diagnosis = scene.diagnose(ignore=options.ignore)
    finding = scene.finding(ignore=options.ignore)
    assert (finding.waived or "").startswith("renewal is booked") is holds
    assert verdict_of(diagnosis, options).fails is not holds
    assert bool(requests_for_repair(diagnosis, options)) is not holds


def test_a_waiver_that_has_ended_is_mentioned_once(scene):
    finding = scene.finding(ignore=({**WAIVER, "until": "2020-01-31"},))
    assert [text for label, text in finding.evidence if label == "waiver"] == ["ended 2020-01-31: renewal is booked"]


def test_a_waiver_for_one_host_leaves_the_others():
    rules, ignore = ({"id": "never", "require": "`false`"},), ({"id": "never", "hosts": ["node2"], "reason": "old"},)
    check_policy(Options(rules=rules, ignore=ignore))
    found = Scene().findings(rules=rules, ignore=ignore)
    assert {each.hosts: each.waived for each in found} == {("node1", "node3"): None, ("node2",): "old"}


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"allow": ("cert.san_mising",)}, "raftmend_allow.*Did you mean cert.san_missing"),
        ({"only": ("cert.expirng",)}, "raftmend_only.*Did you mean cert.expiring"),
        ({"ignore": ({**WAIVER, "id": "cert.expirng"},)}, "raftmend_ignore.*Did you mean cert.expiring"),
        ({"ignore": ({**WAIVER, "id": "certs.*"},)}, "no finding has the id"),
        ({"ignore": (WAIVER, {"id": "cert.expiring"})}, "entry 2: reason is missing"),
        ({"ignore": ({**WAIVER, "host": "a"},)}, "Did you mean hosts"),
        ({"ignore": ({**WAIVER, "hosts": []},)}, "not empty"),
        ({"ignore": ({**WAIVER, "networks": "10.0.0/8"},)}, "10.0.0/8"),
        ({"ignore": ({**WAIVER, "until": "May"},)}, "until must be a date"),
    ],
)
def test_mistakes_are_refused(variables, message):
    with pytest.raises(RaftmendError, match=message):
        check_policy(Options(**variables))
