"""The examples in docs/architecture.md run as they are printed."""

import re
from pathlib import Path

from plugins.plugin_utils._core.common.finding_kinds import KINDS
from plugins.plugin_utils._core.diagnosis import registry
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.operations.known import OPERATIONS
from tests.unit.scene import Scene

CHECK, OPERATION = re.findall(
    r"(?s)```python\n(.*?)```", (Path(__file__).parents[3] / "docs/architecture.md").read_text()
)


def load(source, package):
    names = {"__package__": f"plugins.plugin_utils._core.{package}", "__name__": "example"}
    exec(source, names)
    return names


def profiled():
    scene = Scene(apiservers=0)
    scene["node2"].set({"enable-pprof": "true"})
    scene["node2"].start()
    return scene


def test_the_check_finds_its_fault(monkeypatch):
    monkeypatch.setattr(registry, "check", lambda function: function)
    model = profiled().diagnose().model
    try:
        findings = list(load(CHECK, "diagnosis.checks.config")["profiling"](model, Options()))
    finally:
        KINDS.pop("config.profiling_on", None)
    assert [finding.hosts for finding in findings] == [("node2",)]


def test_the_operation_reaches_its_goal_and_rolls_back(simulate, monkeypatch):
    monkeypatch.setitem(OPERATIONS, "stop_profiling", load(OPERATION, "operations")["STOP_PROFILING"])
    cluster = simulate(profiled())
    before = cluster.contents()
    cluster.succeed("stop_profiling")
    assert cluster.hosts.restarts == ["etcd node2"] and cluster.contents() != before
    cluster.succeed("rollback")
    assert cluster.contents() == before
