"""A Paper whose hosts keep journals, so that whole runs can be made and rolled back on it."""

import copy
from contextlib import contextmanager

from plugins.module_utils._host.apply.history import _take_back
from plugins.plugin_utils._core.diagnosis.diagnose import diagnose
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.operations.renewal.planning import plan_renewal
from plugins.plugin_utils._core.operations.rollback.rounds import journal_steps, plan_round
from plugins.plugin_utils._core.operations.rotation.rounds import Progress, next_round
from plugins.plugin_utils._core.operations.rotation.state import Rotation
from tests.unit import pki
from tests.unit.renewal.paper import Paper
from tests.unit.scene_answers import MISSING


class Killed(Exception):
    pass


def _state(facts):
    return facts and {"sha256": facts["sha256"], "access": {"uid": 0, "gid": 0, "mode": facts["mode"]}}


class JournalledPaper(Paper):
    def __init__(self, scene):
        super().__init__(scene)
        # By host and run.
        self.journals = {node.name: {} for node in scene.nodes}
        self.outside_limit, self.unreachable = set(), set()
        # The step dies between its write and its restart, once this many more restarts have been made.
        self.restarts_until_killed = None
        self._runs, self._header = [], {}

    def contents(self):
        return {(node.name, path): file["sha256"] for node in self.scene.nodes for path, file in node.files.items()}

    def evidence(self):
        evidence = self.scene.evidence()
        for name, entry in evidence["hosts"].items():
            entry["found"]["journal"] = self._overview(self.scene[name])
            entry["changeable"] = name not in self.outside_limit
            if name in self.unreachable:
                entry["error"] = "it is unreachable"
        return evidence

    def rotate(self, **options):
        progress = Progress()
        with self.run("rotate_ca") as run:
            while True:
                diagnosis = diagnose(self.evidence(), Options())
                turn = next_round(Rotation(diagnosis.model), diagnosis, Options(**options), progress, preview=False)
                if not turn.plan:
                    return run
                assert not turn.plan.refusals
                self.carry_out(turn.plan.steps)

    def renew(self, *hosts):
        self.outside_limit = {node.name for node in self.scene.nodes} - set(hosts)
        plan = plan_renewal(diagnose(self.evidence(), Options()).model, Options(renew_all=True), {})
        self.outside_limit = set()
        with self.run("renew_certs") as run:
            self.carry_out(plan.steps)
        return run

    def roll_back(self, after_each_step=None, **options):
        """The plan of each round."""
        plans, more, chosen = [], True, Options(**options)
        with self.run("rollback"):
            while more:
                evidence = self.evidence()
                diagnosis = diagnose(evidence, chosen)
                steps = journal_steps(diagnosis.model, chosen)
                journals = {step.host: self._recall(step.host, step.operations[0]["run"]) for step in steps}
                plan, more = plan_round(evidence, diagnosis, journals, chosen, not plans)
                plans.append(plan)
                for step in plan.steps:
                    self.carry_out([step])
                    if after_each_step:
                        after_each_step()
        return plans

    @contextmanager
    def run(self, command):
        # Each controller's clock is behind that of the one before.
        self._runs.append(f"20260101-{235959 - len(self._runs)}-0000")
        self._header = {"command": command, "hosts": [], "began": pki.NOW.timestamp() + len(self._runs)}
        yield self._runs[-1]
        for node in self.scene.members if self._header["hosts"] else ():
            self._journal(node).update(finished=True, hosts=list(self._header["hosts"]))

    def _journal(self, node):
        return self.journals[node.name].setdefault(self._runs[-1], {**self._header, "entries": []})

    def _do(self, node, operation):
        self._header["hosts"] = sorted({*self._header["hosts"], node.name})
        self._journal(node).update(took_part=True, hosts=list(self._header["hosts"]))
        if operation["do"] == "restart" and self.restarts_until_killed is not None:
            self.restarts_until_killed -= 1
            if self.restarts_until_killed < 0:
                self.restarts_until_killed = None
                super()._do(node, {**operation, "do": "write"})
                # The paper has no clock of its own, and these files are newer than the process.
                for change in operation["changes"]:
                    node.files[change["path"]]["modified"] = pki.NOW.timestamp()
                raise Killed
        return super()._do(node, operation)

    def _change(self, node, change):
        path = change["path"]
        old = copy.deepcopy(node.files.get(path))
        if "backup" in change:
            run, number = change["backup"]
            backup = self.journals[node.name][run]["entries"][number]["old_file"]
            for name in [name for name, file in node.files.items() if old and file["inode"] == old["inode"]] or [path]:
                node.files[name] = {**backup, "real_path": name}
        else:
            super()._change(node, change)
        if _state(old) != _state(node.files.get(path)):
            entries = self._journal(node)["entries"]
            entry = {"kind": "file", "number": len(entries), "path": path, "old_file": old, "before": _state(old)}
            entry |= {"after": _state(node.files.get(path)), "findings": change["findings"]}
            readers = {each["key"]: each["program"] for each in change.get("readers", ())}
            entry |= {"critical": change.get("critical", ()), "readers": readers, "loaded": dict(node.loaded)}
            entries.append(entry)

    def _recall(self, host, run):
        node = self.scene[host]
        return [
            {key: value for key, value in entry.items() if value is not None or key != "old_file"}
            | {
                "now": _state(node.files.get(entry["path"])),
                "file": copy.deepcopy(node.files.get(entry["path"], MISSING)),
            }
            | {"unread": self._unread(node, entry)}
            for entry in self.journals[host][run]["entries"]
        ]

    @staticmethod
    def _unread(node, entry):
        return [key for key, program in entry["readers"].items() if node.loaded[program] is entry["loaded"][program]]

    def _overview(self, node):
        journals = self.journals[node.name]
        paths = {entry["path"] for journal in journals.values() for entry in journal["entries"]}
        states = {("file", path): node.files.get(path, {}).get("sha256") for path in paths}
        overview = {}
        for run, journal in reversed(journals.items()):
            entries = journal["entries"]
            overview[run] = {key: value for key, value in journal.items() if key != "entries"} | {
                "changes": len(entries),
                "in_force": [] if journal["command"] == "rollback" else _take_back(entries, states),
                "unread": [
                    {"path": entry["path"], "services": services, "findings": entry["findings"]}
                    for entry in entries
                    if (services := self._unread(node, entry))
                ],
            }
        return overview
