"""Every operation is killed after every step. The same command then finishes it, or a rollback undoes it."""

import pytest

from plugins.plugin_utils._core.operations.known import OPERATIONS
from tests.unit.scene import ENV, Scene
from tests.unit.simulation.backups import verified_backups
from tests.unit.tls.plain import is_mutual, plain_scene

ROLL = {"etcd_settings": {"snapshot-count": 5}}


def has_setting(cluster):
    return {node.processes["etcd"]["env"].get("ETCD_SNAPSHOT_COUNT") for node in cluster.scene.members} == {"5"}


def has_new_leaves(cluster, before):
    return all(
        cluster.contents()[node.name, path] != before[node.name, path]
        for node in cluster.scene.nodes
        for path in node.issued
    )


def has_new_ca(cluster, before):
    trusted = {cluster.certificates(node.name, node.paths.ca) for node in cluster.scene.nodes}
    is_replaced = [len(roots) == 1 and roots[0] != cluster.scene.ca.certificate for roots in trusted] == [True]
    return is_replaced and has_new_leaves(cluster, before) and cluster.contents().keys() == before.keys()


# By command: what must have run before it, its variables, and whether it has reached its goal.
CASES = {
    "repair": (None, ROLL, lambda cluster, _before: has_setting(cluster)),
    "renew_certs": (None, {"renew_all": True, "renew_keys": True}, has_new_leaves),
    "rotate_ca": (None, {}, has_new_ca),
    "enable_tls": (None, {}, lambda cluster, _before: is_mutual(cluster)),
    "backup": (
        None,
        {"backup_schedule": "daily", "backup_keep": 1},
        lambda cluster, _before: verified_backups(cluster) == [1, 1, 0],
    ),
    "defrag": (
        None,
        {"defrag_percent": 0, "defrag_min_mb": 0},
        lambda cluster, _before: all(node.storage["db_bytes"] < 20 << 20 for node in cluster.scene.members),
    ),
    "rollback": (
        "repair",
        {},
        lambda cluster, _before: "SNAPSHOT" not in str([node.read(ENV) for node in cluster.scene.nodes]),
    ),
}
# No rollback undoes these. test_membership.py kills them after every step.
IRREVERSIBLE = {"add_member", "remove_member"}
# Their rollback needs consent. test_restore.py kills them after every step.
RESTORING = {"restore", "recover"}
# A long operation's steps are shared out over this many tests, so that none comes near the limit for a hang.
PARTS = {"rotate_ca": 3, "enable_tls": 6}
SCENES = {"enable_tls": plain_scene}


def assert_sound(cluster):
    """Every process runs on the files as they are, every path works, and a diagnosis is quiet."""
    diagnosis = cluster.scene.diagnose(cluster.evidence())
    assert [finding.id for finding in diagnosis.findings if finding.severity.value != "info"] == []
    assert all(link.works for service in diagnosis.model.services for link in service.links)
    for node in cluster.scene.members:
        read = (path for path in (ENV, node.paths.ca) if path == ENV or path in node.read(ENV))
        assert all(node.loaded["etcd"][path]["sha256"] == node.files[path]["sha256"] for path in read)


@pytest.mark.parametrize("ending", ["finish", "roll back"])
@pytest.mark.parametrize(
    ("command", "part"),
    [
        (command, part)
        for command in sorted(OPERATIONS.keys() - IRREVERSIBLE - RESTORING)
        for part in range(PARTS.get(command, 1))
    ],
)
def test_an_operation_that_is_killed_after_any_step_is_finished_or_rolled_back(simulate, command, part, ending):
    earlier, options, has_arrived = CASES[command]
    cluster, moments = simulate(SCENES.get(command, Scene)(apiservers=0)), []
    if earlier:
        cluster.succeed(earlier, **CASES[earlier][1])
    before = cluster.contents()
    run = cluster.succeed(command, after_each_step=lambda: moments.append(cluster.moment()), **options)
    assert len(moments) > 3
    # One that keeps no journal is simply run again, and leaves a rollback nothing to undo.
    run = run if OPERATIONS[command].changes_cluster else None
    for moment in moments[part :: PARTS.get(command, 1)]:
        cluster.go_back(moment)
        if ending == "finish":
            assert run in (cluster.succeed(command, **options), None)
            assert has_arrived(cluster, before)
        else:
            cluster.succeed("rollback", run=run)
            assert cluster.contents() == before
        assert_sound(cluster)
