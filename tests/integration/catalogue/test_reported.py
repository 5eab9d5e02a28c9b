"""Each fault from a public report bites, gets one finding that states its cause, and goes with that finding's fix."""

import pytest

from tests.integration.catalogue.harness import alarms
from tests.integration.catalogue.reported import CASES

pytestmark = pytest.mark.minutes(15)


@pytest.mark.parametrize("case", sorted(CASES, key=lambda case: str(case.spec)), ids=lambda case: case.name)
def test_a_reported_fault(lab, case):
    cluster = lab(case.spec)
    case.provoke(cluster)

    run = cluster.playbook("diagnose")
    assert alarms(run) == [(case.id, case.hosts, case.severity, case.mode)], run.output
    (finding,) = (each for each in run.report["findings"] if each["severity"] != "info")
    assert case.words in finding["summary"], case.cause

    if case.mode == "advice":
        case.mend(cluster, finding)
    else:
        restarts_the_only_member = case.spec.members == 1 and cluster.etcd_works("node1")
        consent = {"raftmend_allow": [case.id], "raftmend_allow_downtime": restarts_the_only_member}
        run = cluster.playbook("repair", vars=consent)
        assert (run.rc, alarms(run)) == (0, []), run.output
    cluster.wait_healthy()
