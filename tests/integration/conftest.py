"""The `lab` fixture: `cluster = lab(Spec("kubespray"))`."""

import os
from pathlib import Path

import pytest

from tests.lab import Cluster, Spec, machine
from tests.tools import installing

HERE = Path(__file__).parent
USUAL_MINUTES = 3


class Clusters:
    """Hands out healthy clusters, and keeps at most one up."""

    def __init__(self):
        self._running = None
        self._touched = False

    def __call__(self, spec=None, reset=True):
        """With `reset=False`, a test that changes nothing takes over the cluster of another such test as it is."""
        spec = spec or Spec()
        if self._running is None or self._running.spec != spec:
            self.close()
            self._running = Cluster.up(spec)
        elif reset or self._touched:
            self._touched = True
            self._running.reset()
        self._touched = reset
        return self._running

    def close(self):
        if self._running is not None:
            self._running.down()
            self._running = None


@pytest.fixture(scope="session")
def lab():
    if reason := machine.why_unusable():
        if os.environ.get("CI") == "true":
            pytest.fail(reason)
        pytest.skip(reason)
    clusters = Clusters()
    yield clusters
    clusters.close()


@pytest.fixture(scope="session")
def tarball(tmp_path_factory):
    return installing.build(tmp_path_factory.mktemp("build"))


@pytest.fixture(scope="session")
def installed(tarball, tmp_path_factory):
    """A collections path with the built collection in it."""
    return installing.install(tarball, tmp_path_factory.mktemp("installed"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share clusters, so they stay on one worker. Long groups go first, so the workers end together."""
    for item in items:
        if HERE / "catalogue" in item.path.parents:
            item.add_marker(pytest.mark.long)
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    items.sort(key=minutes_of, reverse=True)


def minutes_of(item):
    marker = item.get_closest_marker("minutes")
    return marker.args[0] if marker else USUAL_MINUTES
