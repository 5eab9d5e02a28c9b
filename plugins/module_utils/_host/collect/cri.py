"""Ask a container runtime what kubelet would ask it. That takes no crictl, and none of these calls changes anything."""

import contextlib
import json
import re
import socket
import time
from typing import Any, List, Optional

from ..etcd.client import RequestFailed
from ..etcd.protobuf import each_field, fields_of
from ..etcd.rpc import Call, Fields, encode
from ..json_type import Json

_APIS = ("runtime.v1", "runtime.v1alpha2")
_FAILURES = (RequestFailed, OSError, ValueError, RecursionError)
_MOST_TAGS = 8


class _LocalCall(Call):
    def __init__(self, path: str, api: str, timeout: float) -> None:
        super().__init__("http://localhost", None, timeout)
        self._path, self.package = path, api

    def _open(self) -> None:
        self._authority = "localhost"
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(self._remaining())
        self._socket.connect(self._path)


class Cri:
    """`deadline` is on the monotonic clock, and holds for all calls together."""

    def __init__(self, path: str, deadline: float) -> None:
        self._path, self._deadline, self._api = path, deadline, _APIS[0]

    def greet(self) -> Json:
        """Its `api` and `version`, or an `error`: closed, no_cri or silent."""
        for api in _APIS:
            self._api = api
            try:
                version = b"".join(_parts(self._call("RuntimeService/Version", {}), 3))
                return {"api": api, "version": version.decode("utf-8", "replace")[:100]}
            except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
                return {"error": "closed"}
            except _FAILURES as error:
                if "unknown service" not in str(error):
                    return {"error": "silent", "detail": str(error)[:200]}
        return {"error": "no_cri"}

    def configuration(self) -> Any:
        """It may hold the passwords of registries, so it stays on the host."""
        try:
            return _info(self._call("RuntimeService/Status", {1: 1}), b"config")
        except _FAILURES:
            return None

    def cgroup_driver(self) -> Optional[str]:
        """None from a runtime that is too old to tell kubelet."""
        try:
            (linux,) = _parts(self._call("RuntimeService/RuntimeConfig", {}), 1)
            return "cgroupfs" if fields_of(linux).get(1) else "systemd"
        except _FAILURES:
            return None

    def image(self, reference: str) -> Json:
        """Empty where the runtime does not say."""
        request: Fields = {1: encode({1: reference.encode("utf-8", "replace")}), 2: 1}
        try:
            answer = self._call("ImageService/ImageStatus", request)
            if _parts(answer, 1):
                return {"present": True, "architecture": dig(_info(answer, b"info"), "imageSpec", "architecture")}
            images = _parts(self._call("ImageService/ListImages", {}), 1)
            tags = {tag.decode("utf-8", "replace") for image in images for tag in _parts(image, 2)}
        except _FAILURES:
            return {}
        return {"present": False, "others": sorted(tag for tag in tags if _name(tag) == _name(reference))[:_MOST_TAGS]}

    def _call(self, method: str, request: Fields) -> bytes:
        call = _LocalCall(self._path, self._api, self._deadline - time.monotonic())
        with contextlib.closing(call), call:
            call.begin(method, encode(request))
            return b"".join(call.messages(self._deadline))


def dig(document: Any, *keys: Any) -> Any:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def _parts(message: bytes, number: int) -> List[bytes]:
    return [value for field, value in each_field(message) if field == number and isinstance(value, bytes)]


def _info(answer: bytes, key: bytes) -> Any:
    """A verbose answer has a map of JSON documents as its second field."""
    entries = (entry for entry in _parts(answer, 2) if _parts(entry, 1) == [key])
    return next((json.loads(b"".join(_parts(entry, 2)).decode("utf-8", "replace")) for entry in entries), None)


def _name(image: str) -> str:
    return re.split("[:@]", image.partition("@")[0].rpartition("/")[2])[0]
