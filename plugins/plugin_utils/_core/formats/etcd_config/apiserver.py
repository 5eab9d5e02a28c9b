"""kube-apiserver's flags, as pflag reads them."""

from __future__ import annotations

from ...common import go
from ..launch.types import Launch, Origin
from .malformed_lines import launcher_problems
from .types import Config, Setting, Value
from .values import split

SERVERS, OVERRIDES = "etcd-servers", "etcd-servers-overrides"
OWN_ADDRESSES = ("advertise-address", "bind-address")
# The flags that concern etcd. Any other that is given is read as text.
_DEFAULTS: dict[str, Value] = {
    SERVERS: (),
    OVERRIDES: (),
    "etcd-cafile": "",
    "etcd-certfile": "",
    "etcd-keyfile": "",
    "etcd-prefix": "/registry",
    "etcd-compaction-interval": "5m0s",
    "etcd-count-metric-poll-period": "1m0s",
    "etcd-db-metric-poll-interval": "30s",
    "etcd-healthcheck-timeout": "2s",
    "etcd-readycheck-timeout": "2s",
    "storage-backend": "",
    "secure-port": 6443,
    "bind-address": "0.0.0.0",
    "advertise-address": "",
}


def read(launch: Launch) -> Config:
    settings = {name: Setting(name, value) for name, value in _DEFAULTS.items()}
    words = list(reversed(launch.args))
    while words and words[-1].text != "--":
        word = words.pop()
        if not word.text.startswith("--"):
            continue
        key, equals, text = word.text.partition("=")
        name = key[2:].replace("_", "-")
        if not equals:
            # kube-apiserver takes no positional argument, so a plain word after a flag is its value.
            has_value = words and (name in _DEFAULTS or not words[-1].text.startswith("-"))
            text = words.pop().text if has_value else "true"
        settings[name] = Setting(name, _value(settings.get(name), text), Origin("flag", key, word.place))
    return Config(settings, tuple(launcher_problems(launch)))


def _value(earlier: Setting | None, text: str) -> Value:
    if earlier and isinstance(earlier.value, tuple):
        # Lists are CSV, which takes double quotes off a field.
        fields = text[1:-1].split('","') if len(text) > 1 and text[0] == text[-1] == '"' else split(text)
        return (*earlier.value, *fields)
    if earlier and earlier.name == "secure-port" and (port := go.parse_int(text)) is not None:
        return port
    return {"true": True, "false": False}.get(text, text)
