import resource
import signal

import pytest

from tests.unit.simulation.cluster import SimulatedCluster

MEMORY = 1 << 30
SECONDS = 120


@pytest.fixture(autouse=True)
def capped():
    """An input that makes the code hang or swell fails its test."""

    def give_up(*_):
        pytest.fail(f"still running after {SECONDS} s")

    limits = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, limits[1]))
    handler = signal.signal(signal.SIGALRM, give_up)
    signal.alarm(SECONDS)
    yield
    signal.alarm(0)
    signal.signal(signal.SIGALRM, handler)
    resource.setrlimit(resource.RLIMIT_DATA, limits)


@pytest.fixture
def simulate(tmp_path, monkeypatch):
    return lambda scene: SimulatedCluster(scene, tmp_path.resolve(), monkeypatch)
