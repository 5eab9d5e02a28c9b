"""What the release at 17a4790 wrote still opens, rolls back and goes on."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from plugins.module_utils._host.apply import changes, history, journal, journal_reading, lock
from plugins.module_utils._host.apply.context import Context
from plugins.module_utils._host.protocol import RestartService
from plugins.plugin_utils._core.diagnosis.diagnose import diagnose
from plugins.plugin_utils._core.evidence.document import read_evidence
from plugins.plugin_utils._core.formats.x509.pem import read_chain
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.operations.engine.phases import next_round
from plugins.plugin_utils._core.operations.engine.run import Run
from plugins.plugin_utils._core.operations.engine.types import Situation
from plugins.plugin_utils._core.operations.known import OPERATIONS
from plugins.plugin_utils._core.operations.rollback.rounds import journal_steps, plan_round
from plugins.plugin_utils._core.operations.rotation.state import Rotation
from plugins.plugin_utils._core.reports.files import documents

DATA = Path(__file__).parents[1] / "data/17a4790"
REPAIR, ROTATION = "20261226-195147-3d12", "20261226-195203-0861"
ENV = "/etc/etcd.env"
HOSTS = ["node1", "node2", "node3"]


def stored(name):
    return gzip.decompress((DATA / f"{name}.json.gz").read_bytes())


def opened(name):
    evidence = read_evidence(stored(name), name)
    return evidence, diagnose(evidence, Options())


def restarts_in(plan):
    return [(step.host, item) for step in plan.steps for item in step.instructions if isinstance(item, RestartService)]


@pytest.mark.parametrize("name", ["repair/evidence", "paused-rotation/evidence"])
def test_evidence_opens_whole(name):
    diagnosis = opened(name)[1]
    assert [member.host.name for member in diagnosis.model.members if member.is_up] == HOSTS
    assert [gap for gap in diagnosis.gaps if gap.fails] == []
    assert {finding.severity.value for finding in diagnosis.findings} <= {"info"}


def test_a_report_serves_as_a_baseline():
    baseline = read_evidence(stored("repair/report"), "report", or_report=True)
    evidence, diagnosis = opened("paused-rotation/evidence")
    report = documents(diagnosis, evidence, Options(), baseline)[0]
    reissued = [item for item in report["changes"]["items"] if "it was reissued" in item["text"]]
    assert sorted({host for item in reissued for host in item["hosts"]}) == HOSTS


@pytest.fixture
def enter(tmp_path, monkeypatch):
    """Makes a directory of the test's stand for a host. Returns that directory."""

    def on(host):
        monkeypatch.setattr(journal, "HOME", str(tmp_path / host))
        monkeypatch.setattr(lock, "HOME", str(tmp_path / host / "run"))
        return tmp_path.resolve() / host

    return on


def test_a_journal_rolls_back(enter):
    evidence, diagnosis = opened("repair/evidence")
    context = Context(Run("20270101-000000-0000", "rollback", {}).release_request(Options()))
    journals = {}
    for step in journal_steps(diagnosis.model, Options()):
        home = enter(step.host)
        directory = shutil.copytree(DATA / "repair" / step.host, home / "runs" / REPAIR)
        here = (directory / "etcd.env").rename(home / "etcd.env")
        (directory / "journal.json").write_text((directory / "journal.json").read_text().replace(ENV, str(here)))
        assert history.overview()[REPAIR]["in_force"] == [str(here)]
        journal_reading.read_journal(context, step.instructions[0])
        (entry,) = json.loads(json.dumps(context.outputs[step.host]).replace(str(here), ENV))
        # git keeps neither owners nor modes.
        journals[step.host] = [{**entry, "now": {**entry["now"], "access": entry["after"]["access"]}}]

    plan = plan_round(evidence, diagnosis, journals, Options(), True)
    assert (plan.refusals, plan.is_partial) == ((), False)
    restarts = restarts_in(plan)
    assert sorted(host for host, _unused in restarts) == HOSTS
    for host, restart in restarts:
        here = enter(host) / "etcd.env"
        assert "ETCD_SNAPSHOT_COUNT=4321" in here.read_text()
        changes.write(context, [change._replace(path=str(here), readers=[]) for change in restart.changes])
        assert here.read_bytes() == (DATA / "repair" / host / "0.before").read_bytes()


def test_the_journal_of_a_paused_rotation_opens(enter):
    directory = enter("node1") / "runs" / ROTATION
    directory.mkdir(parents=True)
    (directory / "journal.json").write_bytes(stored("paused-rotation/node1-journal"))
    summary = history.overview()[ROTATION]
    assert summary["findings"] == ["rotation.leaves", "rotation.prepare", "rotation.trust"]


def test_a_paused_rotation_goes_on_to_drop_the_old_ca():
    evidence, diagnosis = opened("paused-rotation/evidence")
    rotation = Rotation(diagnosis.model)
    (succession,) = rotation.successions
    run = Run("20270101-000000-0000", "rotate_ca", {})
    turn = next_round(
        OPERATIONS[run.command], Situation(run, evidence, diagnosis, Options(), diagnosis.model.members[0].host.now)
    )
    assert "PHASE drop" in turn.text and turn.plan.refusals == ()
    trusted = {
        host: read_chain(change.text).certificates
        for host, restart in restarts_in(turn.plan)
        for change in restart.changes
        if change.path.endswith("/ca.pem")
    }
    assert trusted == dict.fromkeys(HOSTS, (succession.new,))
