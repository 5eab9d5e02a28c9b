"""A rollback aims at the last run, and leaves no host out unless it is told to."""

import re
import shlex

from tests.lab import Spec
from tests.scenarios.observing import leaves, refuse, succeed


def test_a_bare_rollback_does_not_reach_back_and_a_lost_journal_is_named(lab):
    cluster = lab(Spec("kubespray", apiservers=0))
    old = leaves(cluster)
    renewal = re.search(r"raftmend_run=(\S+)", succeed(cluster, "renew_certs", renew_all=True).output)[1]
    renewed = leaves(cluster)
    assert all(renewed[place] != old[place] for place in old)

    cluster.stop_etcd("node3")
    succeed(cluster, "repair", allow=["member.stopped"])
    cluster.wait_healthy()
    assert "(repair) left no change to undo" in succeed(cluster, "rollback").output
    assert leaves(cluster) == renewed

    cluster["node3"].run(f"rm -r /var/lib/raftmend/runs/{renewal}")
    refused = refuse(cluster, "rollback", "node3 took part in it, and its journal there is missing", run=renewal)
    way_on = re.search(r"run again with (--limit \S+ -e raftmend_run=[0-9a-f-]+)", refused.output)[1]
    assert "node3 is outside --limit" in succeed(cluster, "rollback", *shlex.split(way_on)).output
    assert leaves(cluster) == {
        (host, path): (renewed if host.name == "node3" else old)[host, path] for host, path in old
    }
    cluster.wait_healthy()
