import os

import pytest

from plugins.module_utils._host.apply import journal, lock, step
from plugins.module_utils._host.protocol import from_json, to_json

RUN = "20260101-000000-0000"


@pytest.fixture
def carry_out(tmp_path, monkeypatch):
    """Runs instructions as a step does, with the journal and the locks in a directory of the test's."""
    monkeypatch.setattr(journal, "HOME", str(tmp_path / "state"))
    monkeypatch.setattr(lock, "HOME", str(tmp_path / "run"))
    monkeypatch.setattr(step, "_is_root", lambda: True)

    def run(*instructions, token="ours", **fields):
        request = {"run": RUN, "command": "repair", "holder": {"token": token}, "lease": None, "release": False}
        request |= {"timeout": 1, "restart_timeout": 0, "lease_seconds": 60, "keep_runs": 3, "keep_snapshots": 1}
        return step.carry_out({**request, "instructions": from_json(to_json(instructions)), **fields})

    return run


@pytest.fixture
def etc(tmp_path):
    (tmp_path / "etc").mkdir()
    return tmp_path.joinpath("etc").resolve()


@pytest.fixture
def as_root():
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
