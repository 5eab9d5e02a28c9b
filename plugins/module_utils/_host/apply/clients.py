"""What a service gives its real clients. Whatever they got before a restart, they must get after it."""

import functools
from typing import Callable, Dict, List, NamedTuple, Optional, Tuple

from ..errors import StepFailed
from ..etcd.client import RequestFailed
from ..etcd.connection import Credentials
from ..etcd.health import read_through, write_through
from ..etcd.probe import probe
from ..etcd.rpc import Caller
from ..etcd.status import MemberStatus
from ..json_type import Json
from ..protocol import Setup, Target
from ..system.network import dialled_from_elsewhere, dialled_ports
from ..system.parallel import gather
from ..system.processes import find_processes
from . import gates
from .context import Context

# A member that follows a leader serves at once. This covers an election, or a busy host.
_SETTLING_SECONDS = 15


class Request(NamedTuple):
    # Completes "After its restart, ...".
    failure: str
    # Raises RequestFailed.
    send: Callable[[], object]


class Clients:
    """Make one before the restart, and let it note what works."""

    def __init__(self, context: Context, target: Target, status: Optional[MemberStatus]) -> None:
        self._context = context
        self._target = target
        self._apiservers: List[str] = []
        # Where one refuses to say whether it is ready, its connections to etcd have to tell.
        self._was_connected = False
        self._requests: List[Request] = []
        # Each request as it is made before the restart, and after it.
        self._unproven = self._pairs(status) if status else []

    def _pairs(self, status: MemberStatus) -> List[Tuple[Request, Request]]:
        # While the database is above its quota, our test write would raise the NOSPACE alarm.
        may_write = not 0 < self._target.before.quota <= status.database_bytes
        clients = self._dialled()
        old, new = (self._requests_of(clients, setup, may_write) for setup in (self._target.before, self._target.after))
        return list(zip(old, new))

    def note_what_works(self) -> bool:
        """Try what has not succeeded yet. Returns whether everything has now."""
        untried = [url for url in self._target.api_urls if url not in self._apiservers]
        self._apiservers += [url for url in untried if self._api_serves(url)]
        self._was_connected = self._was_connected or (bool(self._apiservers) and self._apiserver_is_connected())
        failures = self._send([old for old, _new in self._unproven])
        self._requests += [new for index, (_old, new) in enumerate(self._unproven) if not failures[index]]
        self._unproven = [pair for index, pair in enumerate(self._unproven) if failures[index]]
        return not self._unproven and len(self._apiservers) == len(self._target.api_urls)

    def _dialled(self) -> List[Json]:
        """Those that the plan knows of, and any other host that is connected now."""
        clients = list(self._target.clients)
        schemes = {port: scheme for scheme, port in self._target.client_ports}
        for (address, port), caller in dialled_from_elsewhere(list(schemes)).items():
            url = "{}://{}:{}".format(schemes[port], f"[{address}]" if ":" in address else address, port)
            if url not in [client["url"] for client in clients]:
                clients.append({"who": f"the client at {caller}", "url": url, "credentials": None})
        return clients

    def _requests_of(self, clients: List[Json], setup: Setup, may_write: bool) -> List[Request]:
        requests = []
        for client in clients:
            access = dict(setup.access, client_urls=[client["url"]])
            # The client's own key is on another host, so the request uses this host's credentials.
            login = None if client["credentials"] else self._context.login
            if client["credentials"]:
                access.update(credentials=[client["credentials"]], client_ca=None)
            for verb, send in [("read", read_through), ("write", write_through)][: 1 + may_write]:
                failure = "{} could not {} at {}".format(client["who"], verb, client["url"])
                requests.append(Request(failure, functools.partial(self._call, send, access, login)))
        # A member that only dials out still follows its leader, and is lost at the next election.
        credentials = setup.access.get("peer_credentials")
        for url in self._target.peer_urls:
            requests.append(
                Request(f"its peers could not reach {url}", functools.partial(self._dial, url, credentials))
            )
        return requests

    def _dial(self, url: str, credentials: Credentials) -> None:
        facts = probe(url, "peer", credentials, self._context.timeout)
        if "stage" in facts:
            raise RequestFailed(facts["detail"])

    def _call(self, send: Callable[[Caller], object], access: Json, login: Optional[Json]) -> object:
        return send(Caller(access, login, self._context.timeout))

    def _send(self, requests: List[Request]) -> Dict[int, str]:
        """Why each has failed; nothing for one that succeeded."""
        jobs = {index: functools.partial(_failure_of, request) for index, request in enumerate(requests)}
        answers = gather(jobs, 5 * self._context.timeout)
        return {index: "it did not answer" if answer is None else answer for index, answer in answers.items()}

    def _api_serves(self, url: str) -> bool:
        return gates.api_serves(url, self._context.timeout, self._target.api_credentials)

    def _apiserver_is_connected(self) -> bool:
        ports = {port for _scheme, port in self._target.client_ports}
        return any(dialled_ports(process["pid"]) & ports for process in find_processes(["kube-apiserver"]))

    def check_served(self) -> None:
        gates.retry_until(self._check_requests, min(_SETTLING_SECONDS, self._context.restart_timeout))
        # A kube-apiserver that dials only this member must serve again before the next member restarts.
        gates.retry_until(self._check_apiservers, self._context.restart_timeout)

    def _check_requests(self) -> None:
        for index, why in self._send(self._requests).items():
            if why:
                raise StepFailed(f"After the restart of etcd, {self._requests[index].failure}: {why}.")

    def _check_apiservers(self) -> None:
        for url in self._apiservers:
            is_ready = gates.api_readiness(url, self._context.timeout, self._target.api_credentials)
            if is_ready is None:
                is_ready = not self._was_connected or self._apiserver_is_connected()
            if not is_ready:
                raise StepFailed(f"kube-apiserver has not served at {url} since {self._target.program} restarted.")


def _failure_of(request: Request) -> str:
    try:
        request.send()
    except RequestFailed as refusal:
        return str(refusal).rstrip(".")
    return ""
