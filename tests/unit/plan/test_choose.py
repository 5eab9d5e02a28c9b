from datetime import datetime, timedelta, timezone

import pytest

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.common.finding_kinds import Severity
from plugins.plugin_utils._core.diagnosis.checks.config.pending import PENDING_RESTART
from plugins.plugin_utils._core.diagnosis.findings import Finding, automatic, on_request
from plugins.plugin_utils._core.diagnosis.policy.validate import check_ids
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.plan.effects import PENDING
from plugins.plugin_utils._core.plan.history import run_id
from plugins.plugin_utils._core.plan.requests.repair import is_chosen
from tests.unit.plan.world import World

NAMED = (PENDING_RESTART.id,)
NOW = datetime(2026, 3, 1, tzinfo=timezone.utc)


@pytest.mark.parametrize(
    "fix, severity, waived, options, chosen",
    [
        (automatic, Severity.WARNING, None, {}, True),
        (automatic, Severity.CRITICAL, None, {"only": ("another",)}, False),
        (automatic, Severity.INFO, None, {}, False),
        (automatic, Severity.INFO, None, {"only": NAMED}, True),
        (automatic, Severity.CRITICAL, "known", {}, False),
        (automatic, Severity.CRITICAL, "known", {"allow": NAMED}, True),
        (on_request, Severity.CRITICAL, None, {"only": NAMED}, False),
        (on_request, Severity.INFO, None, {"allow": NAMED}, True),
        (on_request, Severity.CRITICAL, None, {"allow": NAMED, "only": ("another",)}, False),
    ],
)
def test_what_a_repair_takes_on(fix, severity, waived, options, chosen):
    finding = Finding(PENDING_RESTART, severity, ("node1",), "", fix("", object()), waived=waived)
    assert is_chosen(finding, Options(**options)) is chosen


def test_a_misspelt_id_is_an_error():
    with pytest.raises(RaftmendError, match=f"Did you mean {PENDING}"):
        check_ids(Options(allow=("config.pending_restrat",)))


@pytest.mark.parametrize(
    "summary, hours, resumed",
    [({}, 1, True), ({}, 25, False), ({"finished": True}, 1, False), ({"command": "rollback"}, 1, False)],
)
def test_only_a_recent_unfinished_run_of_the_same_kind_is_resumed(summary, hours, resumed):
    world, earlier = World(), run_id(NOW - timedelta(hours=hours))
    world.hosts["node2"]["found"]["journal"] = {earlier: {"command": "repair", "changes": 1, **summary}}
    assert world.run_to_resume(NOW) == (earlier if resumed else None)


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"client-cert-auth": False}, "verification off"),
        ({"ETCD_PEER_CLIENT_CERT_AUTH": None}, "verification off"),
        ({"--peer-auto-tls": "1"}, "verification off"),
        ({"trusted-ca-file": ""}, "verification off"),
        ({"discovery-password": "s3cr3t"}, "is a password"),
    ],
)
def test_an_operators_setting_may_not_break_a_safety_rule(settings, why):
    with pytest.raises(RaftmendError, match=why) as caught:
        World().roll(settings)
    assert "s3cr3t" not in str(caught.value)
