"""The edits that give a setting a value, in the channel that it really comes from."""

from __future__ import annotations

from collections import Counter

from ...common import go
from ...common.errors import RaftmendError
from ...common.versions import Version
from ..launch.paths import host_path
from ..launch.types import Channel, Edit, Launch, Origin
from .corrections import closest
from .table import Spec, Table, env_name, setting_name, table_for
from .types import Config
from .values import INTEGER_RANGES, RefusedError, is_yaml_list, parse_text, split

# A wrong value in one of these makes a member lose its data or its cluster.
GUARDED = frozenset({"name", "data-dir", "wal-dir", "force-new-cluster", "config-file"})


def setting_edits(
    config: Config, launch: Launch, version: Version | None, name: str, value: str | None
) -> tuple[Edit, ...]:
    """Make a setting take this value, or remove it with None. Without a version the program is kube-apiserver."""
    if version is None:
        return _apiserver_edits(config, name, value)
    table = table_for(version)
    flag = setting_name(name)
    places = _places(config, launch, flag)
    if flag not in table.specs and not (value is None and (places or flag in table.dropped or flag in table.elsewhere)):
        raise _unknown(f"etcd {version}", name, closest(flag, table.specs))
    if value is None:
        return tuple(map(removal, places))
    spec = table.specs[flag]
    try:
        parse_text(spec, value, table)
    except RefusedError as error:
        raise RaftmendError(f"etcd {version} would refuse {value!r} for {flag}: {error}.") from None
    origin = config.origin(flag)
    if origin is None and config.file is None and places:
        origin = places[0]
    if origin is None:
        return (_addition(config, launch, spec, value),)
    # A flag and a variable for one setting stop etcd, so only one of them may stay.
    twins = [place for place in places if origin.channel == "flag" and place.channel == "env"]
    return (assignment(origin, spec, value), *map(removal, twins))


def removal(origin: Origin) -> Edit:
    return Edit(origin.channel, origin.key, None, origin.place.path)


def assignment(origin: Origin, spec: Spec, text: str) -> Edit:
    return Edit(origin.channel, origin.key, _typed(origin.channel, spec, text), origin.place.path)


def beside(origin: Origin, spec: Spec, text: str) -> Edit:
    """Add a setting in the same channel and file as another."""
    return Edit(origin.channel, key_for(origin.channel, spec), _typed(origin.channel, spec, text), origin.place.path)


def set_or_add(config: Config, table: Table, name: str, text: str, neighbour: Origin) -> Edit:
    origin = config.origin(name)
    return assignment(origin, table.specs[name], text) if origin else beside(neighbour, table.specs[name], text)


def key_for(channel: Channel, spec: Spec) -> str:
    return {"flag": f"--{spec.name}", "env": env_name(spec.name), "yaml": spec.yaml_key}[channel]


def _typed(channel: Channel, spec: Spec, text: str) -> str | int | bool | tuple[str, ...]:
    if channel != "yaml":
        return text
    if is_yaml_list(spec):
        return split(text)
    parser = {"bool": go.parse_bool, "duration": go.parse_duration}.get(spec.type)
    value = go.parse_int(text) if spec.type in INTEGER_RANGES else parser(text) if parser else None
    return text if value is None else value


def _places(config: Config, launch: Launch, name: str) -> list[Origin]:
    """Every place that gives the setting. Removing only one would put another into force."""
    origin = config.origin(name)
    if config.file is not None and name != "config-file":
        return [origin] if origin else []
    found = [
        Origin("flag", key, word.place)
        for word in launch.args
        if (key := word.text.partition("=")[0]) in (f"-{name}", f"--{name}")
    ]
    found += [
        Origin("env", variable.name, variable.place) for variable in launch.env if variable.name == env_name(name)
    ]
    return list({(place.key, place.place.path): place for place in found}.values())


def _addition(config: Config, launch: Launch, spec: Spec, text: str) -> Edit:
    if config.file is not None:
        if not spec.yaml_key:
            raise RaftmendError(f"This etcd reads only {config.file}, and its release has no YAML key for {spec.name}.")
        return Edit("yaml", spec.yaml_key, _typed("yaml", spec, text), host_path(launch, config.file))
    origins = [setting.origin for setting in config.settings.values() if setting.origin]
    if not origins:
        return Edit("env", env_name(spec.name), text)
    channel = Counter(origin.channel for origin in origins).most_common(1)[0][0]
    # The editor knows best which file takes a new line: a packaged unit, for one, does not.
    return Edit("flag", f"--{spec.name}", text) if channel == "flag" else Edit("env", env_name(spec.name), text)


def _apiserver_edits(config: Config, name: str, value: str | None) -> tuple[Edit, ...]:
    flag = name.lower().lstrip("-").replace("_", "-")
    if flag not in config.settings:
        raise _unknown("kube-apiserver's connection to etcd", name, closest(flag, config.settings))
    if origin := config.origin(flag):
        return (Edit("flag", origin.key, value, origin.place.path),)
    return () if value is None else (Edit("flag", f"--{flag}", value),)


def _unknown(program: str, name: str, suggestion: str | None) -> RaftmendError:
    return RaftmendError(f"{program} has no setting {name!r}." + (f" Did you mean {suggestion}?" if suggestion else ""))
