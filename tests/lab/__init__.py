"""Real etcd clusters on one machine, for tests, molecule, the demo and benchmarks. See docs/lab.md."""

from .agreement import Diverged
from .cluster import Cluster
from .controller import Run
from .host import Host
from .pki import days_from_now, new_ca
from .shell import LabError, wait_until
from .spec import Spec
from .writers import ApiWriter, SteadyWriter

__all__ = [
    "ApiWriter",
    "Cluster",
    "Diverged",
    "Host",
    "LabError",
    "Run",
    "Spec",
    "SteadyWriter",
    "days_from_now",
    "new_ca",
    "wait_until",
]
