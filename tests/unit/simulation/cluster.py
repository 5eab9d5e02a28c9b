"""Run whole operations on a Scene, through the real engine, as the role `apply` does."""

import copy
import json
import shutil
from contextlib import contextmanager
from datetime import timedelta

from plugins.plugin_utils._core.diagnosis.diagnose import diagnose
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.operations.engine.advance import advance
from plugins.plugin_utils._core.operations.engine.run import Run
from plugins.plugin_utils._core.operations.engine.stepper import Stepper
from plugins.plugin_utils._core.operations.engine.types import Situation
from plugins.plugin_utils._core.operations.known import OPERATIONS
from tests.unit import pki
from tests.unit.renewal.paper import certificates_in
from tests.unit.simulation import restoring
from tests.unit.simulation.hosts import Hosts

_NODE_STATE = ("files", "processes", "states", "loaded", "storage", "member_id", "cluster_id")
_KEPT = ("*/var/lib/*", "*/var/tmp", "*/run")


class SimulatedCluster:
    def __init__(self, scene, directory, monkeypatch):
        self.scene, self._directory = scene, directory / "hosts"
        self.hosts = Hosts(scene, self._directory, monkeypatch)
        self.outside_limit, self.unreachable = set(), set()
        # Changes the evidence of each collection.
        self.bend = lambda _evidence: None
        # Those of the last run.
        self.rounds = []
        # The steps of all runs that could change something.
        self.steps = []
        self._runs = 0

    def certificates(self, host, path):
        return certificates_in(self.scene, host, path)

    def contents(self):
        return {(node.name, path): file["sha256"] for node in self.scene.nodes for path, file in node.files.items()}

    def evidence(self):
        evidence = self.scene.evidence()
        for name, entry in evidence["hosts"].items():
            entry["found"]["journal"] = self.hosts.overview(name)
            entry["found"]["backup_timer"] = self.hosts.backup_timer()
            entry["found"]["marks"] = self.hosts.marks()
            entry["found"]["restorations"] = self.hosts.restorations()
            entry["changeable"] = name not in self.outside_limit
            if name in self.unreachable:
                entry["error"] = "it is unreachable"
        self.bend(evidence)
        return evidence

    def run(self, command, after_each_step=lambda: None, **options):
        """Returns the Run. If `Killed` is raised meanwhile, nothing is released, as when the controller dies."""
        self._runs += 1
        # Each controller's clock is behind that of the one before.
        now, chosen = pki.NOW - timedelta(seconds=self._runs), Options(restart_timeout=1, **options)
        run = Run("20260101-000000-0000", command, {"token": str(self._runs), "command": command})
        stepper = Stepper(run, chosen, self._send, is_dead=lambda _owner: True, clock=lambda: 0)
        stepper.carry = lambda relay: restoring.carry(self.hosts.disks, relay)
        for node in self.scene.nodes:
            if node.roles != ["client"]:
                run.note_lock(node.name, stepper.try_lock(node.name))
        self.rounds, evidence = [], None
        while not self.rounds or self.rounds[-1].more:
            if evidence is None:
                evidence = self.evidence()
                diagnosis = diagnose(evidence, chosen)
            self.rounds.append(advance(OPERATIONS[command], Situation(run, evidence, diagnosis, chosen, now)))
            while not run.stopped and run.next_step < len(run.steps):
                step = run.steps[run.next_step]
                stepper.take_step()
                if self.rounds[-1].plan:
                    self.steps.append(step)
                    after_each_step()
            evidence = evidence if self.rounds[-1].reads is not None else None
        for host in run.hosts_to_release:
            stepper.release(host)
        return run

    def succeed(self, command, **options):
        """Returns the run's id."""
        run = self.run(command, **options)
        refusals = [refusal for plan in run.plans for refusal in plan.refusals]
        assert not run.stopped and not refusals, (run.stopped, refusals)
        return run.id

    def renew(self, *hosts):
        self.outside_limit = {node.name for node in self.scene.nodes} - set(hosts)
        run = self.run("renew_certs", renew_all=True)
        self.outside_limit = set()
        assert run.changes and not run.stopped
        return run.id

    def roll_back(self, **options):
        """Returns the plan of each round."""
        run = self.run("rollback", **options)
        assert not run.stopped
        return run.plans

    def _send(self, host, request, _seconds):
        if host in self.unreachable:
            return {"error": "it is unreachable", "unreachable": True}
        return self.hosts.carry_out(host, request)

    # Journals

    def run_directory(self, host, run):
        return self._directory / host / "var/lib/raftmend/runs" / run

    def lose_journal(self, run, *hosts):
        for host in hosts or self.hosts.disks:
            shutil.rmtree(self.run_directory(host, run))

    @contextmanager
    def journal(self, host, run):
        """To edit."""
        path = self.run_directory(host, run) / "journal.json"
        record = json.loads(path.read_text())
        yield record
        path.write_text(json.dumps(record))

    # Moments to go back to

    def moment(self):
        nodes = [{name: copy.deepcopy(getattr(node, name)) for name in _NODE_STATE} for node in self.scene.nodes]
        kept = (path for name in _KEPT for top in self._directory.glob(name) for path in top.rglob("*"))
        files = {path: path.read_bytes() for path in kept if path.is_file()}
        return nodes, copy.deepcopy(self.scene.stored), self.hosts.clock, files

    def go_back(self, moment):
        nodes, stored, self.hosts.clock, kept = moment
        self.scene.stored[:] = copy.deepcopy(stored)
        for node, state in zip(self.scene.nodes, copy.deepcopy(nodes), strict=True):
            vars(node).update(state)
        for top in [top for name in _KEPT for top in self._directory.glob(name)]:
            shutil.rmtree(top)
        for path, data in kept.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
