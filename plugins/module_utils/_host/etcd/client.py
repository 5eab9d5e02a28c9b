"""Ask a member about itself: through the gateway, else etcdctl, else the peer port and /metrics."""

import json
import os
import re
import time
from typing import Any, List, Optional, Sequence

from ..json_type import Json
from ..system.commands import NOT_RUN, Result, run, which
from ..system.parallel import Job
from ..system.pki import choose_credentials
from .answers import alarms_in
from .connection import Connection, Credentials, Failed
from .probe import gateway_prefix, version_in

_METRIC = re.compile(
    r"^((?:etcd_server_(?:has_leader|is_leader|is_learner|id|version|go_version|quota_backend_bytes)"
    r"|etcd_(?:debugging_)?mvcc_(?:db_total_size_in_(?:use_in_)?bytes|current_revision)"
    r"|etcd_disk_(?:wal_fsync|backend_commit)_duration_seconds_(?:bucket|sum|count)"
    r"|etcd_network_active_peers)(?:\{[^}\n]{0,200}\})?) ([-+.\de]{1,40})$",
    re.MULTILINE,
)


class RequestFailed(Exception):
    """The member could not be asked, or said no."""


class EtcdClient:
    """`access` has `client_urls`, `http_urls`, `peer_urls`, `metrics_urls`, `ca`, `client_ca`, `credentials`
    (pairs of cert and key, the best first), `peer_credentials` and `etcdctl` (paths to try).

    `login` has `user` and `password`, for a cluster with etcd's own authentication.
    """

    def __init__(self, access: Json, login: Optional[Json] = None, timeout: float = 3) -> None:
        self.access, self.login, self.timeout = access, login, timeout
        self._candidates: Sequence[Credentials] = choose_credentials(
            access.get("credentials", []), access.get("client_ca")
        ) or [None]
        self.credentials = self._candidates[0]
        self.url: Optional[str] = None
        self.version = ""
        self._token: Optional[str] = None
        self._quietly = False

    def state(self, quietly: bool = False) -> Json:
        """Raw answers: `status`, `members`, `alarms` and their `source`; `metrics`, `health`, `peer`; `errors`.

        Asking for the alarm list proves that raft works, but through the gateway it leaves a warning in the log.
        `quietly` takes the alarms from the status instead, which has them from 3.4 on. Under 3.3 a passing /health
        says that there are none.
        """
        self._quietly = quietly
        state: Json = {"errors": {}}
        deadline = time.monotonic() + self.timeout + 1
        # A member that has had no quorum since it started answers only on its peer and metrics ports.
        # They are asked only if the client port is slow or fails.
        client_port = Job(lambda: self._from_client_port(state))
        if not client_port.result(time.monotonic() + self.timeout / 3):
            spare = [Job(lambda: self._from_peer_port(state)), Job(lambda: self._from_metrics_port(state))]
            client_port.result(deadline + (self.timeout if self.url else 0))
            for job in spare:
                job.result(deadline)
        return dict(state, errors=dict(state["errors"]))

    def token(self) -> Optional[str]:
        """Logs in, once. None where there is no login, or the cluster wants none."""
        if self.login and not self._token:
            try:
                self._token = self._authenticate(self.url or self._locate())
            except Failed as failure:
                raise RequestFailed(str(failure)) from None
        return self._token or None

    def call(self, path: str, body: object = None, timeout: Optional[float] = None) -> Json:
        """POST to the gateway; the path has no version prefix."""
        try:
            url = self.url or self._locate()
            token = self.token()
            with self._connect(url, timeout, verify=bool(token)) as connection:
                reply = connection.request(gateway_prefix(self.version) + path, body or {}, token)
        except Failed as failure:
            raise RequestFailed(str(failure)) from None
        answer = reply.json()
        if reply.status != 200 or not isinstance(answer, dict):
            raise RequestFailed("HTTP {}: {}".format(reply.status, reply.body[:200].strip()))
        return answer

    def etcdctl(self, args: Sequence[str], timeout: Optional[float] = None) -> Result:
        found = [path for path in self.access.get("etcdctl", []) if os.path.isfile(path)]
        program = found[0] if found else which("etcdctl")
        urls = self.access.get("client_urls", [])
        if not program or not urls:
            return Result(NOT_RUN, b"", "there is no etcdctl")
        seconds = timeout or self.timeout
        url = str(self.url if self.url in urls else urls[0])
        env = {"ETCDCTL_API": "3", "ETCDCTL_ENDPOINTS": url}
        if url.startswith("https"):
            env["ETCDCTL_CACERT"] = self.access.get("ca") or ""
            pair = self.credentials or {}
            env.update(ETCDCTL_CERT=pair.get("cert", ""), ETCDCTL_KEY=pair.get("key", ""))
        if self.login:
            # In the environment, since anyone can read a command line.
            env["ETCDCTL_USER"] = "{user}:{password}".format(**self.login)
        limits = ["--dial-timeout={:g}s".format(self.timeout), "--command-timeout={:g}s".format(seconds)]
        return run([program, *limits, *args], seconds + 1, env={name: value for name, value in env.items() if value})

    def _connect(self, url: str, timeout: Optional[float] = None, verify: bool = False) -> Connection:
        # A password or a token goes only to a server that the cluster's CA vouches for.
        if verify and url.startswith("https") and not self.access.get("ca"):
            raise RequestFailed("the login was not sent, since no CA file here vouches for the member")
        return Connection(url, self.credentials, timeout or self.timeout, self.access.get("ca") if verify else None)

    def _locate(self) -> str:
        """Settle on a URL and on credentials that the member answers to."""
        failures: List[Failed] = []
        for url in self.access.get("http_urls") or self.access.get("client_urls", []):
            for candidate in self._candidates:
                self.credentials = candidate
                try:
                    with self._connect(url) as connection:
                        self.version = version_in(connection.request("/version")) or ""
                except Failed as failure:
                    failures.append(failure)
                    if failure.reason == "timeout":
                        raise
                    if failure.stage in ("dns", "tcp"):
                        break
                else:
                    self.url = str(url)
                    return self.url
        self.credentials = self._candidates[0]
        raise failures[0] if failures else Failed("tcp", "no_url", "it has no client URL that can be dialled")

    def _authenticate(self, url: str) -> str:
        login = self.login or {}
        with self._connect(url, verify=True) as connection:
            body = {"name": login["user"], "password": login["password"]}
            reply = connection.request(gateway_prefix(self.version) + "/auth/authenticate", body)
        answer = reply.json()
        if isinstance(answer, dict) and re.fullmatch(r"[\w.+/=-]+", str(answer.get("token", ""))):
            return str(answer["token"])
        if "not enabled" in reply.body:
            self.login = None
            return ""
        raise RequestFailed("the login was refused: HTTP {}: {}".format(reply.status, reply.body[:200].strip()))

    def _from_client_port(self, state: Json) -> bool:
        try:
            url = self._locate()
        except Failed as failure:
            state["errors"]["client"] = {"stage": failure.stage, "reason": failure.reason, "detail": str(failure)}
            return False
        state["version"] = self.version
        self._read_metrics(state, url, self.credentials)
        for source, ask in (("gateway", self._ask_gateway), ("etcdctl", self._ask_etcdctl)):
            try:
                ask(state)
            except RequestFailed as error:
                state["errors"][source] = {"detail": str(error)}
                # etcdctl would be refused too, and would keep trying until its time is up.
                if "not supported for learner" in str(error):
                    break
            else:
                state["source"] = source
                return True
        return False

    def _ask_gateway(self, state: Json) -> None:
        state["status"] = self.call("/maintenance/status")
        state["members"] = self.call("/cluster/member/list").get("members", [])
        # Without a leader the alarm list blocks for seconds, and then fails.
        if state["status"].get("leader") and not self._alarms_from_status(state):
            try:
                state["alarms"] = self.call("/maintenance/alarm").get("alarms", [])
            except RequestFailed as error:
                state["errors"]["alarms"] = {"detail": str(error)}

    def _alarms_from_status(self, state: Json) -> bool:
        if not self._quietly or re.match(r"3\.[0-2]\.", self.version):
            return False
        if self.version.startswith("3.3.") and not self._passes_health():
            return False
        state["alarms"] = alarms_in(" ".join(map(str, state["status"].get("errors") or ())))
        return True

    def _passes_health(self) -> bool:
        try:
            with self._connect(str(self.url)) as connection:
                answer = connection.request("/health").json()
        except Failed:
            return False
        return isinstance(answer, dict) and answer.get("health") in ("true", True)

    def _ask_etcdctl(self, state: Json) -> None:
        def ask(*args: str) -> Any:
            answer = self.etcdctl([*args, "--write-out=json"])
            if not answer.ok:
                raise RequestFailed(answer.error.rpartition("\n")[2][:200])
            try:
                return json.loads(answer.text or "{}")
            except ValueError:
                # Before 3.4 the alarm list ignores the output format.
                return {"alarms": alarms_in(answer.text)}

        # `endpoint status` opens two connections and may exit during the handshake of one, which etcd logs.
        metrics = state.get("metrics", {})
        follows = metrics.get("etcd_server_has_leader") and not metrics.get("etcd_server_is_learner")
        if self._quietly and follows and "etcd_server_is_leader" in metrics:
            listed = ask("member", "list")
            state.update(header=listed.get("header", {}), members=listed.get("members", []))
            state["alarms"] = ask("alarm", "list").get("alarms", [])
            return
        statuses = ask("endpoint", "status")
        if not isinstance(statuses, list) or not statuses:
            raise RequestFailed("etcdctl printed no status")
        state["status"] = statuses[0].get("Status", {})
        if state["status"].get("leader") and not state["status"].get("isLearner"):
            state["members"] = ask("member", "list").get("members", [])
            state["alarms"] = ask("alarm", "list").get("alarms", [])
        else:
            self._from_peer_port(state)

    def _read_metrics(self, state: Json, url: str, credentials: Credentials) -> None:
        try:
            with Connection(url, credentials, self.timeout) as connection:
                samples = _METRIC.findall(connection.request("/metrics").body)
            state["metrics"] = {name: float(value) for name, value in samples}
        except (Failed, ValueError) as error:
            state["errors"]["metrics"] = {"detail": str(error)}

    def _from_metrics_port(self, state: Json) -> None:
        for url in self.access.get("metrics_urls", [])[:1]:
            if "metrics" not in state:
                self._read_metrics(state, url, self.credentials)

    def _from_peer_port(self, state: Json) -> None:
        for url in self.access.get("peer_urls", [])[:1]:
            try:
                with Connection(url, self.access.get("peer_credentials"), self.timeout) as connection:
                    reply = connection.request("/members")
            except Failed as failure:
                state["errors"]["peer"] = {"stage": failure.stage, "reason": failure.reason, "detail": str(failure)}
            else:
                state["peer"] = {"cluster_id": reply.cluster_id, "members": reply.json()}
