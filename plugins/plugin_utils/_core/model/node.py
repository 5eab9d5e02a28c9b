"""What runs a host's static pods: kubelet, and the container runtime under it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..common.json_type import Json
from ..common.versions import Version, find_version
from .host import Host
from .services import Service

KUBELET = "kubelet.service"


@dataclass(frozen=True)
class Daemon:
    """kubelet, or a program of the runtime."""

    name: str
    unit: str
    # As `systemctl show` gives it. Empty where there is no such unit.
    state: Mapping[str, str]
    pid: int | None
    # When that process started. Known of kubelet only.
    started: float
    frozen: bool
    # It is frozen on purpose, while etcd defragments.
    is_held: bool
    program: str
    # Such as "does not exist".
    program_error: str | None
    # The env files without which systemd does not start it.
    missing_files: tuple[str, ...]
    # Its starts and its fatal lines, the oldest first. Read only where it may be failing.
    log: tuple[str, ...]
    # When its program or one of its files last changed.
    changed: float
    # For facts that only one check needs.
    facts: Json

    @property
    def is_masked(self) -> bool:
        return "masked" in (self.state.get("LoadState"), self.state.get("UnitFileState", "").partition("-")[0])

    @property
    def is_looping(self) -> bool:
        """systemd starts it again and again."""
        return self.state.get("ActiveState") == "activating" or self.state.get("SubState") == "running"


@dataclass(frozen=True)
class PathState:
    # As a hostPath's type spells it, such as Directory. None where nothing is there.
    kind: str | None
    is_link: bool
    real_path: str
    has_parent: bool
    # These are of the file system that holds it, or would.
    read_only: bool
    free_bytes: int | None
    free_inodes: int | None


@dataclass(frozen=True)
class Node:
    host: Host
    # The services that kubelet is to run.
    pods: tuple[Service, ...]
    kubelet: Daemon
    # In the order in which they depend on each other; the last one serves kubelet.
    daemons: tuple[Daemon, ...]
    # What the runtime said over kubelet's socket, or why it did not.
    runtime: Json
    paths: Mapping[str, PathState]
    facts: Json

    @property
    def kubelet_version(self) -> Version | None:
        return find_version(self.kubelet.facts.get("version"))

    @property
    def runtime_name(self) -> str:
        return self.daemons[-1].name if self.daemons else "the container runtime"

    def setting(self, name: str) -> str:
        """One of kubelet's, by its key in the config file, or by its flag if it has no key."""
        return str(self.kubelet.facts["settings"].get(name, ""))

    @property
    def config_file(self) -> str:
        return self.setting("config") or "kubelet's flags"


def read_node(host: Host, services: Iterable[Service]) -> Node | None:
    facts = host.inspected.get("node", {}).get("node")
    if not facts:
        return None
    states, process, unit = unit_states(host), kubelet_process(host) or {}, kubelet_unit(host)
    has_ended = not facts["kubelet"]["runs"]
    kubelet = {"name": "kubelet", "unit": unit["name"] if unit else KUBELET, **({} if has_ended else process)}
    return Node(
        host,
        tuple(pods_among(service for service in services if service.host is host)),
        _daemon({**kubelet, **facts["kubelet"]}, states),
        tuple(_daemon(daemon, states) for daemon in facts["runtime"]["daemons"]),
        facts["runtime"],
        {path: PathState(**state) for path, state in facts["paths"].items()},
        facts,
    )


def pods_among(services: Iterable[Service]) -> list[Service]:
    """RKE2's kubelet and runtime are its own children, and it mends them itself."""
    return [each for each in services if each.pod and not each.parked and each.installer != "rke2"]


def kubelet_process(host: Host) -> Json | None:
    """Up to Kubernetes 1.18 it may be `hyperkube kubelet`."""
    processes = (each for each in host.found["processes"] if each["program"] in ("kubelet", "hyperkube"))
    return next((each for each in processes if each["program"] == "kubelet" or "kubelet" in each["args"][:2]), None)


def kubelet_unit(host: Host) -> Json | None:
    units = (unit for unit in host.found["units"] if unit["name"].startswith("kubelet"))
    return min(units, key=lambda unit: unit["name"] != KUBELET, default=None)


def unit_states(host: Host) -> dict[str, Json]:
    unit = kubelet_unit(host)
    return {**host.found.get("runtime_units", {}), **({unit["name"]: unit["state"]} if unit else {})}


def _daemon(facts: Json, states: Mapping[str, Json]) -> Daemon:
    return Daemon(
        name=facts["name"],
        unit=facts["unit"],
        state=states.get(facts["unit"], {}),
        pid=facts.get("pid"),
        started=facts.get("started", 0),
        frozen=facts.get("frozen", False),
        is_held=facts.get("held", False),
        program=facts["program"],
        program_error=facts["program_error"],
        missing_files=tuple(facts["missing_files"]),
        log=tuple(facts.get("log") or ()),
        changed=facts.get("changed", 0),
        facts=facts,
    )
