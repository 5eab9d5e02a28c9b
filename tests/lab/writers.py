"""Clients that keep writing while a test changes the cluster, and then tell what it cost them."""

import base64
import itertools
import secrets
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

from . import agreement
from .cluster import CONFIG_MAPS, Cluster, Route
from .grpc import KeyValueClient
from .host import Host
from .https import Connection, tls_context
from .shell import LabError, in_parallel, wait_until

Self = TypeVar("Self", bound="Writer")
Link = tuple[Connection, Callable[[str], object]]
SHORTEST_TIMEOUT, LONGEST_TIMEOUT = 0.5, 8.0


class Writer(ABC):
    """Writes through one host until that fails, then through the next."""

    def __init__(self, cluster: Cluster, hosts: Sequence[Host], rate: float) -> None:
        if not hosts:
            raise LabError(f"{type(self).__name__} has no host to write through")
        self.cluster = cluster
        self.acknowledged: list[str] = []
        self.errors: list[str] = []
        self.prefix = f"writer-{secrets.token_hex(4)}"
        self._hosts = hosts
        self._pause = 1 / rate
        self._names = (f"{self.prefix}-{number}" for number in itertools.count())
        self._times: list[float] = []
        self._ended: float | None = None
        self._stop = threading.Event()
        self._thread = ThreadPoolExecutor(max_workers=1)

    @abstractmethod
    def _connect(self, host: Host, timeout: float) -> Link:
        """A connection, and the function that writes a name over it."""

    @abstractmethod
    def _running(self) -> list[Host]: ...

    @abstractmethod
    def _stored(self, host: Host) -> set[str]: ...

    def __enter__(self: Self) -> Self:
        self._loop = self._thread.submit(self._keep_writing)
        try:
            self.wait_for_write()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self._stop.set()
        self._ended = time.monotonic()
        self._thread.shutdown()
        self._loop.result()

    def wait_for_write(self) -> None:
        """Return once one more write has been acknowledged."""
        count = len(self.acknowledged)
        try:
            wait_until(lambda: len(self.acknowledged) > count, "a write to succeed", interval=self._pause)
        except LabError as error:
            raise LabError(f"{error}: {self.errors[-3:]}") from error

    @property
    def longest_stall(self) -> float:
        """The most seconds between two acknowledged writes, or since the last one."""
        times = [*self._times, self._ended or time.monotonic()]
        return max(later - earlier for earlier, later in itertools.pairwise(times))

    def lost(self, *hosts: Host | str, timeout: float = 120) -> list[str]:
        """The acknowledged writes that any of these hosts lacks; by default, any on which the server runs.

        Raises LabError if one of them does not answer, and Diverged if no write is lost but the members' data differs.
        """
        expected, named = list(self.acknowledged), [self.cluster[host] for host in hosts]
        copies = wait_until(
            lambda: in_parallel(self._stored, named or self._running()), "the writes to be read back", timeout
        )
        missing = [name for name in expected if not all(name in stored for stored in copies)]
        if not missing:
            members = [host for host in named if host in self.cluster.members]
            agreement.assert_members_agree(self.cluster, members, timeout)
        return missing

    def _keep_writing(self) -> None:
        failures = 0
        for host in itertools.cycle(self._hosts):
            count = len(self.acknowledged)
            # Leave a silent host soon, but grow patient when all of them are slow.
            timeout = min(SHORTEST_TIMEOUT * (1 + failures // len(self._hosts)), LONGEST_TIMEOUT)
            try:
                self._write_through(host, timeout)
            except LabError as error:
                self.errors.append(str(error))
            failures = 0 if len(self.acknowledged) > count else failures + 1
            if self._stop.wait(self._pause if failures else 0):
                return

    def _write_through(self, host: Host, timeout: float) -> None:
        connection, write = self._connect(host, timeout)
        with closing(connection):
            for name in self._names:
                write(name)
                self._times.append(time.monotonic())
                self.acknowledged.append(name)
                if self._stop.wait(self._pause):
                    return


class SteadyWriter(Writer):
    """Writes keys to etcd. Each new connection takes the member's current scheme, port and credentials."""

    def __init__(self, cluster: Cluster, rate: float = 20) -> None:
        super().__init__(cluster, cluster.members, rate)

    def _connect(self, host: Host, timeout: float) -> Link:
        paths = self.cluster.paths(host)
        route = self.cluster.client_route(host) or Route(
            host.address, 2379, (paths.ca, paths.client_cert, paths.client_key)
        )
        context = None
        if route.files:
            ca, cert, key = map(host.read, route.files)
            context = tls_context(ca, f"{cert}\n{key}")
            context.set_alpn_protocols(["h2"])
        connection = Connection(self.cluster.lab.namespace, host.address, route.port, context, timeout)
        return connection, KeyValueClient(connection).put

    def _running(self) -> list[Host]:
        return agreement.running_members(self.cluster)

    def _stored(self, host: Host) -> set[str]:
        answer = agreement.ask(self.cluster, host, "get", "--prefix", "--keys-only", self.prefix)
        return {base64.b64decode(pair["key"]).decode() for pair in answer.get("kvs", ())}


class ApiWriter(Writer):
    """Creates ConfigMaps through the kube-apiservers."""

    def __init__(self, cluster: Cluster, rate: float = 10) -> None:
        super().__init__(cluster, cluster.control_plane, rate)

    def _connect(self, host: Host, timeout: float) -> Link:
        connection = self.cluster.api_connection(host, 2 * timeout)
        return connection, lambda name: connection.ask(CONFIG_MAPS, {"metadata": {"name": name}})

    def _running(self) -> list[Host]:
        return [host for host in self._hosts if host.alive and self.cluster.apiserver_pid(host)]

    def _stored(self, host: Host) -> set[str]:
        return {item["metadata"]["name"] for item in self.cluster.api(host, CONFIG_MAPS)["items"]}
