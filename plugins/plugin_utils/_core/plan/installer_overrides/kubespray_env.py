"""The variables from which kubespray writes etcd.env and etcd-events.env."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...discovery.installers.base import reads
from ...discovery.installers.kubespray import EVENTS_ENV, OLD_NAMES
from ...discovery.installers.traces import CERT_DIR
from ...formats.etcd_config.table import env_name
from ...formats.etcd_config.urls import Url, parse_url
from ...formats.etcd_config.values import split
from ...formats.x509.names import as_address
from ...model.cluster import Model
from ...model.services import Member
from .successors import successor_of, without_successor
from .types import Changes

# Both templates read these.
VARIABLES = {
    "quota-backend-bytes": "etcd_quota_backend_bytes",
    "heartbeat-interval": "etcd_heartbeat_interval",
    "election-timeout": "etcd_election_timeout",
    "auto-compaction-retention": "etcd_compaction_retention",
    "snapshot-count": "etcd_snapshot_count",
    "max-request-bytes": "etcd_max_request_bytes",
    "metrics": "etcd_metrics",
    "cipher-suites": "etcd_tls_cipher_suites",
    "client-cert-auth": "etcd_secure_client",
    "peer-client-cert-auth": "etcd_peer_client_auth",
}
# Only the main cluster's template reads these.
MAIN_VARIABLES = {
    "listen-metrics-urls": "etcd_listen_metrics_urls",
    "log-level": "etcd_log_level",
    "max-snapshots": "etcd_max_snapshots",
    "max-wals": "etcd_max_wals",
}
_LISTEN = ("listen-client-urls", "listen-peer-urls")
_ADVERTISE = ("advertise-client-urls", "initial-advertise-peer-urls")
_EVENTS_SUFFIX = "-events"


class EnvVariables:
    """Those that keep one member's new settings. None of them may change the other member of its host."""

    def __init__(
        self,
        model: Model,
        changes: Changes,
        member: Member,
        for_host: dict[str, Any],
        for_all: dict[str, Any],
        notes: list[str],
    ) -> None:
        self._model, self._changes, self._member = model, changes, member
        self._for_host, self._for_all, self._notes = for_host, for_all, notes
        self._all = [each for each in model.members if each.host is member.host and each.installer == member.installer]

    def keep(self, name: str, value: str | None) -> None:
        if value is None:
            self._notes.append(_return_note(name) if name in OLD_NAMES else removal_note(env_name(name)))
        elif not name.startswith("initial-cluster") and not self._is_stock_file(name, value):
            rest = self._without_successors(name, value)
            if rest or not value:
                self._set(name, rest)

    def _set(self, name: str, value: str) -> None:
        variables = self._for_all if self._is_shared(name) else self._for_host
        if own := next(self._own_variables(name, value), None):
            variables[own[0]] = own[1]
        elif any(self._after(member, name) != self._after(self._member, name) for member in self._all):
            self._notes.append(
                f"kubespray gives the main and the events cluster the same variables, so none can keep {name} for one "
                "of them alone. Run repair again after each run of kubespray."
            )
        elif name in VARIABLES:
            variables[VARIABLES[name]] = value.split(",") if name == "cipher-suites" else value
        else:
            variables.setdefault("etcd_extra_vars", {})[env_name(name)] = value

    def _is_shared(self, name: str) -> bool:
        """Every member has this value, so one that is added later needs it too."""
        cluster, value = self._member.cluster, self._after(self._member, name)
        is_whole = len(cluster.members) >= cluster.size > 1
        # The main and the events cluster share a variable, which must suit both on every host.
        others = self._model.members if name != "data-dir" else cluster.members
        is_equal = all(self._after(each, name) == value for each in others)
        return is_whole and is_equal and name not in ("name", *_LISTEN, *_ADVERTISE)

    def _after(self, member: Member, name: str) -> str | None:
        return self._changes.settings.get(member, {}).get(name, member.config.text(name))

    def _is_stock_file(self, name: str, value: str) -> bool:
        """kubespray writes these paths by itself."""
        stem = f"{CERT_DIR}/member-{self._member.host.name}"
        stock = {"cert-file": f"{stem}.pem", "key-file": f"{stem}-key.pem", "trusted-ca-file": f"{CERT_DIR}/ca.pem"}
        return stock.get(name.removeprefix("peer-")) == value

    def _without_successors(self, name: str, value: str) -> str:
        """The template goes on writing the old names, and etcd 3.6 would refuse the pair."""
        for old in OLD_NAMES:
            is_written = any(old in member.config.settings and _writes(member, old) for member in self._all)
            if is_written and (rest := without_successor(old, name, value)) != value:
                value, gate = rest, successor_of(old)[1]
                self._notes.append(
                    f"kubespray writes {env_name(old)} at each run, and etcd 3.6 refuses {gate or env_name(name)} "
                    f"beside it. Keep that out of etcd_extra_vars, and set {_variable_of(old)} instead."
                )
        return value

    def _own_variables(self, name: str, value: str) -> Iterator[tuple[str, str]]:
        """Each gives this setting its value, and leaves every other setting that it feeds as that is to be."""
        is_events = _is_events(self._member)
        if name == "data-dir":
            yield "etcd_events_data_dir" if is_events else "etcd_data_dir", value
        elif name in MAIN_VARIABLES and not is_events:
            yield MAIN_VARIABLES[name], value
        elif name == "name":
            stem = value.removesuffix(_EVENTS_SUFFIX) if is_events else value
            if all(self._after(member, name) == stem + _EVENTS_SUFFIX * _is_events(member) for member in self._all):
                yield "etcd_member_name", stem
        elif name in (*_LISTEN, *_ADVERTISE) and (address := _address_in(value)):
            if name in _LISTEN and self._fits(self._all, _LISTEN, address):
                yield self._stale_variable(address) or "etcd_address", address
            if name in _ADVERTISE and self._fits(self._all, _ADVERTISE, address):
                yield from ((variable, address) for variable in self._access_variables(address))
            if name in _ADVERTISE and self._fits([self._member], _ADVERTISE, address):
                yield "etcd_events_access_address" if is_events else "etcd_access_address", address

    def _fits(self, members: list[Member], names: tuple[str, ...], address: str) -> bool:
        return all(
            set(split(self._after(member, name) or "")) == _written_urls(member, name, address)
            for member in members
            for name in names
        )

    def _main_address(self) -> tuple[str, str] | None:
        """kubespray takes the IPv6 address only where there is no other."""
        given = ((name, as_address(str(self._member.host.variables.get(name, "")))) for name in ("ip", "ip6"))
        return next(((name, address) for name, address in given if address), None)

    def _stale_variable(self, address: str) -> str | None:
        """`ip` also places kube-apiserver and kubelet, so it changes only where the host no longer has it."""
        name, old = self._main_address() or (None, "")
        return name if old not in self._member.host.addresses and _is_ipv6(old) == _is_ipv6(address) else None

    def _access_variables(self, address: str) -> Iterator[str]:
        """The one from which the clients' endpoints come too, if it takes an address of this family."""
        name, old = self._main_address() or ("ip6" if _is_ipv6(address) else "ip", address)
        if _is_ipv6(old) == _is_ipv6(address):
            yield f"access_{name}"


def _is_events(member: Member) -> bool:
    return reads(member, EVENTS_ENV)


def _is_ipv6(address: str) -> bool:
    return ":" in address


def _address_in(urls: str) -> str | None:
    remote = (url for url in map(parse_url, split(urls)) if url and not url.is_local and not url.is_wildcard)
    return next((str(url.address) for url in remote if url.address), None)


def _written_urls(member: Member, name: str, address: str) -> set[str]:
    client, peer = (2383, 2382) if _is_events(member) else (2379, 2380)
    hosts = (address, "127.0.0.1") if name == "listen-client-urls" else (address,)
    return {str(Url("https", host, peer if "peer" in name else client)) for host in hosts}


def _writes(member: Member, old: str) -> bool:
    return "tracing" not in old or member.config.origin(old) is not None


def _variable_of(old: str) -> str:
    return "the etcd_experimental_ variables for tracing" if "tracing" in old else env_name(old).lower()


def removal_note(name: str) -> str:
    return f"If kubespray's inventory sets {name}, remove it there too."


def _return_note(name: str) -> str:
    successor, gate = successor_of(name)
    return (
        f"kubespray writes {env_name(name)} again at its next run, and etcd 3.6 refuses it beside its successor. "
        f"Take {gate or env_name(successor)} out of etcd_extra_vars before that run, if it is there."
    )
