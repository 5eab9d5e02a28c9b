import pytest

from plugins.module_utils._host.apply import journal, lock, step
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.operations.engine.run import Run
from plugins.plugin_utils._core.operations.engine.stepper import Stepper

NAMES = ("node1", "node2", "node3")


class Hosts:
    """The real locks of each host, on a clock that only waiting moves. A step takes `step_seconds` and does nothing."""

    def __init__(self, directory, monkeypatch):
        self.now = 0.0
        self.step_seconds = 0
        self.lost = set()
        self.dead = set()
        self.aliases = {}
        self.dialled = []
        # Called whenever time has passed.
        self.meanwhile = lambda: None
        self._ends = {}
        self._directory, self._monkeypatch = directory, monkeypatch
        monkeypatch.setattr(lock, "time", self)
        monkeypatch.setattr(step, "_is_root", lambda: True)

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    def _wait(self, seconds):
        self.now += seconds
        self.meanwhile()

    def enter(self, host):
        machine = self.aliases.get(host, host)
        self._monkeypatch.setattr(lock, "HOME", str(self._directory / machine / "run"))
        self._monkeypatch.setattr(journal, "HOME", str(self._directory / machine / "state"))
        self._monkeypatch.setattr(step, "machine_identity", lambda: machine)

    def send(self, host, request, _seconds):
        self.dialled.append(host)
        if host in self.lost:
            return {"error": "it is unreachable", "unreachable": True}
        if request["instructions"]:
            end = self._ends.setdefault(request["step"], self.now + self.step_seconds)
            self._wait(min(end - self.now, request["wait_seconds"]))
            if self.now < end:
                return {"working": True}
        self.enter(host)
        return step.carry_out({**request, "instructions": []})

    def stepper(self, token, since="2026-01-01T00:00:00Z", **options):
        run = Run("20260101-000000-0000", "repair", {"token": token, "since": since}, renewed_at=self.now)
        is_dead = lambda owner: owner["token"] in self.dead  # noqa: E731
        return Stepper(run, Options(**options), self.send, is_dead, self.monotonic, self._wait)

    def locking(self, token, hosts=NAMES, **fields):
        """A run that has made its first attempt on these hosts."""
        stepper = self.stepper(token, **fields)
        for host in hosts:
            stepper.run.note_lock(host, stepper.try_lock(host))
        return stepper

    def owners(self):
        """The token of each host's lease, if that has not lapsed."""
        found = []
        for host in NAMES:
            self.enter(host)
            found.append((lock.other_lease({"token": ""}) or {}).get("token"))
        return found


@pytest.fixture
def hosts(tmp_path, monkeypatch):
    return Hosts(tmp_path, monkeypatch)
