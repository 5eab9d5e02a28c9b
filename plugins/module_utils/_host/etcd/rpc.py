"""Call a member over gRPC, as its real clients do. That needs no etcdctl and no gateway, and passes host-whitelist."""

import re
import time
from typing import Dict, Iterator, List, Mapping, Optional, Tuple, Union
from urllib.parse import unquote

from ..json_type import Json
from ..system.pki import choose_credentials
from . import hpack
from .client import RequestFailed
from .connection import Credentials, Failed
from .http2 import DATA, Http2Call
from .protobuf import fields_of

Fields = Dict[int, Union[int, bytes]]
# A list is a repeated field.
Request = Mapping[int, Union[int, bytes, List[bytes]]]
_LARGEST_MESSAGE = 4 << 20
# How long a stream may fall silent once it has begun.
_SILENCE = 60
_NOT_ALLOWED = re.compile("user name|user not found|permission denied|invalid auth token")


def encode(fields: Request) -> bytes:
    """A protobuf message."""
    return b"".join(
        hpack.varint(number << 3) + hpack.varint(value)
        if isinstance(value, int)
        else hpack.varint(number << 3 | 2) + hpack.varint(len(value)) + value
        for number, values in fields.items()
        for value in (values if isinstance(values, list) else [values])
    )


class Call(Http2Call):
    def messages(self, deadline: float) -> Iterator[bytes]:
        pending = b""
        for data in self._data():
            self.extend(min(_SILENCE, deadline - time.monotonic()))
            pending += data
            while len(pending) >= 5:
                end = 5 + int.from_bytes(pending[1:5], "big")
                if end > _LARGEST_MESSAGE:
                    raise ValueError("its answer is too large")
                if len(pending) < end:
                    break
                yield pending[5:end]
                pending = pending[end:]

    def _data(self) -> Iterator[bytes]:
        """The payload of the data frames. Raises RequestFailed unless the call ends with gRPC status 0."""
        for kind, payload, is_last in self.frames():
            if kind == DATA:
                yield payload
            elif is_last:
                trailers = hpack.spelled_out(payload)
                if trailers.get("grpc-status") != "0":
                    raise RequestFailed(unquote(trailers.get("grpc-message", "it gave no reason"))[:200])
                return


class Caller:
    """`access` and `login` are those of `EtcdClient`. Every failure is raised as RequestFailed."""

    def __init__(self, access: Json, login: Optional[Json], timeout: float) -> None:
        self._ca, self._login, self._timeout = access.get("ca"), login, timeout
        pairs: List[Credentials] = [*choose_credentials(access.get("credentials", []), access.get("client_ca"))]
        # The one that worked last comes first.
        self._routes: List[Tuple[str, Credentials]] = [
            (url, pair)
            for url in access.get("client_urls", [])
            for pair in (pairs if pairs and url.startswith("https") else [None])
        ]
        self._token: Optional[str] = None
        self._no_login = (
            "If etcd has users, set raftmend_etcd_user and raftmend_etcd_password to one with the role root"
        )

    def call(self, method: str, request: Optional[Request] = None, seconds: Optional[float] = None) -> bytes:
        """`method` is such as Maintenance/Status."""
        self._log_in()
        return self._only_answer(method, request or {}, seconds or self._timeout, secret=bool(self._token))

    def call_once(self, method: str, seconds: float) -> bytes:
        """For work that etcd goes on with when its caller has gone. Another try would make it do that work twice."""
        self._log_in()
        return self._only_answer(method, {}, seconds, secret=bool(self._token), once=True)

    def stream(self, method: str, seconds: float) -> Iterator[bytes]:
        self._log_in()
        return self._answers(method, {}, min(seconds, _SILENCE), seconds, secret=bool(self._token))

    def _log_in(self) -> None:
        """Where that fails the calls go without a token, since a certificate may do, or etcd may want neither."""
        login, self._login = self._login, None
        if not login:
            return
        request: Fields = {1: str(login["user"]).encode(), 2: str(login["password"]).encode()}
        try:
            # Checking a password is slow on purpose.
            token = fields_of(self._only_answer("Auth/Authenticate", request, 3 * self._timeout, secret=True)).get(2)
        except (RequestFailed, ValueError) as error:
            self._no_login = f"The login failed: {error}"
        else:
            self._token = token.decode("ascii", "replace") if isinstance(token, bytes) else None

    def _only_answer(self, method: str, request: Request, seconds: float, secret: bool, once: bool = False) -> bytes:
        answer = None
        for message in self._answers(method, request, seconds, seconds, secret, once):
            answer = message
        if answer is None:
            raise RequestFailed("it gave no answer")
        return answer

    def _answers(
        self, method: str, request: Request, idle_seconds: float, seconds: float, secret: bool, once: bool = False
    ) -> Iterator[bytes]:
        failures: List[str] = []
        silent: List[str] = []
        for url, credentials in tuple(self._routes):
            if url in silent:
                continue
            begun = False
            try:
                call = self._connect(url, credentials, secret)
                with call:
                    call.extend(idle_seconds)
                    call.begin(method, encode(request), self._token)
                    begun = once
                    for message in call.messages(time.monotonic() + seconds):
                        begun = True
                        yield message
            except RequestFailed as error:
                if not _NOT_ALLOWED.search(str(error)):
                    raise
                failures.insert(0, f"{error}. {self._no_login}")
                # A request that was refused has started nothing.
                begun = begun and not once
            except (Failed, OSError, ValueError) as error:
                failures.append(f"{url}: {error}")
                silent += [url] if "timed out" in str(error) else []
            else:
                self._routes.sort(key=lambda route: route != (url, credentials))
                return
            if begun:
                raise RequestFailed(f"its answer broke off ({failures[-1]})")
        raise RequestFailed(failures[0] if failures else "it has no client URL that can be dialled")

    def _connect(self, url: str, credentials: Credentials, secret: bool) -> Call:
        # A password or a token goes only to a server that the cluster's CA vouches for.
        if secret and url.startswith("https") and not self._ca:
            raise RequestFailed("the login was not sent, since no CA file here vouches for the member")
        return Call(url, credentials, self._timeout, self._ca if secret else None)
