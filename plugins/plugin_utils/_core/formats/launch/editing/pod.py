"""Change the lists, probes and mounts of a pod manifest."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from typing import Any

from ....common.errors import RaftmendError
from ...text.quoting import escape
from ...text.traced import Char
from ...yaml.editing import Document, Keys
from ...yaml.nodes import items, text_at
from ..paths import container_path
from ..pod import HANDLERS, PROBES, Pod, read_pod


class Manifest:
    def __init__(self, text: str, path: str) -> None:
        pod = read_pod(path, text)
        if pod is None:
            raise RaftmendError(f"{path} runs neither etcd nor kube-apiserver")
        self.pod: Pod = pod
        self.document = Document(text, path)
        self.container: Keys = ("spec", "containers", pod.index)

    def replace_word(self, span: Char, text: str) -> str:
        self.document.put(self._keys_of(span), escape(text, ["kube"]))
        return self.document.text

    def remove_word(self, span: Char) -> str:
        self.document.delete(self._keys_of(span))
        return self.document.text

    def append_word(self, text: str) -> str:
        only_command = self.document.value([*self.container, "command"]) and not self._items("args")
        self.document.append([*self.container, "command" if only_command else "args"], escape(text, ["kube"]))
        return self.document.text

    def set_variable(self, name: str, value: str | None) -> str:
        env = [*self.container, "env"]
        found = [index for index, entry in enumerate(self._items("env")) if text_at(entry, "name") == name]
        if value is None:
            for index in reversed(found):
                self.document.delete([*env, index])
            if found and not self._items("env"):
                self.document.delete(env)
        else:
            index = found[-1] if found else len(self._items("env"))
            self.document.put([*env, index], {"name": name, "value": escape(value, ["kube"])})
        return self.document.text

    def _items(self, key: str) -> list[Any]:
        return items(self.document.node([*self.container, key]))

    def _keys_of(self, span: Char) -> Keys:
        for key in ("command", "args"):
            for index, node in enumerate(self._items(key)):
                if node.start_mark.index == span.start:
                    return (*self.container, key, index)
        raise RaftmendError(f"{span.path}:{span.line}: this is not an item of `command` or `args`")


def set_probe(text: str, probe_name: str, handler: Mapping[str, Any], path: str = "the manifest") -> str:
    """`handler` is such as {"httpGet": {"path": "/livez", "port": 2381}}. The probe's timing stays."""
    if probe_name not in PROBES or len(handler) != 1 or not set(handler) <= set(HANDLERS):
        raise RaftmendError(f"{path}: a probe is one of {', '.join(PROBES)}, with one of {', '.join(HANDLERS)}")
    manifest = Manifest(text, path)
    probe = [*manifest.container, probe_name]
    for kind, fields in handler.items():
        plain = {key: list(value) if isinstance(value, tuple) else value for key, value in fields.items()}
        manifest.document.put([*probe, kind], plain)
    for kind in HANDLERS:
        if kind not in handler:
            manifest.document.delete([*probe, kind])
    return manifest.document.text


def add_mount(text: str, host_path: str, path: str = "the manifest", read_only: bool = False) -> str:
    """Show a host path at the same path in the container, unless it is there already."""
    manifest = Manifest(text, path)
    document, launch = manifest.document, manifest.pod.launch
    host_path = posixpath.normpath(host_path)
    if not host_path.startswith("/"):
        raise RaftmendError(f"{path}: cannot mount {host_path}, which is not an absolute path")
    if container_path(launch, host_path) == host_path:
        return text
    mounts = [*manifest.container, "volumeMounts"]
    if any(posixpath.normpath(text_at(mount, "mountPath")) == host_path for mount in items(document.node(mounts))):
        raise RaftmendError(f"{path}: another volume is already mounted at {host_path}")
    taken = {text_at(volume, "name") for volume in items(document.node(["spec", "volumes"]))}
    stem = re.sub("[^a-z0-9]+", "-", host_path.lower())[-58:].strip("-") or "host"
    names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2)))
    name = next(name for name in names if name not in taken)
    document.append(mounts, {"mountPath": host_path, "name": name, **({"readOnly": True} if read_only else {})})
    document.append(["spec", "volumes"], {"hostPath": {"path": host_path}, "name": name})
    return document.text
