"""Whether the TLS settings let etcd start, and whether they then protect anything."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ....common.finding_kinds import FixMode, Severity
from ..catalog import CONFLICT, INVALID_VALUE, MISSING_SETTING, NO_CLIENT_AUTH, TLS_NOT_IN_FORCE
from ..edits import assignment
from ..reading import concern, listed, refusal
from ..resolve import Resolved
from ..types import Problem


@dataclass(frozen=True)
class _Side:
    who: str
    prefix: str
    listener: str
    # Further listeners that use the same certificate.
    also: tuple[str, ...] = ()

    def names(self, *names: str) -> list[str]:
        return [self.prefix + name for name in names]

    def given(self, resolved: Resolved, *names: str) -> list[str]:
        return [name for name in self.names(*names) if resolved.config.value(name)]

    def secured(self, resolved: Resolved) -> list[str]:
        return [name for name in (self.listener, *self.also) if any(url.is_tls for url in resolved.urls(name))]

    def loads_files(self, resolved: Resolved) -> bool:
        """The peer files also serve for dialling, so they load whatever the listeners are. Up to 3.2 all do."""
        return bool(self.prefix or self.secured(resolved)) or not resolved.table.since((3, 3, 0))


_CLIENT = _Side("clients", "", "listen-client-urls", ("listen-client-http-urls", "listen-metrics-urls"))
_PEER = _Side("peers", "peer-", "listen-peer-urls")
_SIDES = (_CLIENT, _PEER)
_PAIRS = (("cert-file", "key-file"), ("client-cert-file", "client-key-file"))
_HTTP2_CIPHERS = ("TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256")


def files_in_use(resolved: Resolved) -> set[str]:
    """The settings whose files etcd must open to start."""
    names = (*_PAIRS[0], *_PAIRS[1], "trusted-ca-file", "ca-file")
    return {name for side in _SIDES if side.loads_files(resolved) for name in side.given(resolved, *names)}


def key_pairs(resolved: Resolved) -> Iterator[Problem]:
    config = resolved.config
    for side in _SIDES:
        if not side.loads_files(resolved) or not resolved.knows(*side.names("auto-tls", *_PAIRS[0])):
            continue
        secured = side.secured(resolved)
        has_files = side.given(resolved, *_PAIRS[0])
        if secured and not has_files and not side.given(resolved, "auto-tls"):
            summary = f"{resolved.key(secured[0])} is {config.text(secured[0])}, but TLS has no certificate."
            advice = f"Set {listed(side.names(*_PAIRS[0]))}."
            yield refusal(MISSING_SETTING, summary, advice, [config.origin(secured[0])])
        for pair in _PAIRS if has_files else ():
            if len(given := side.given(resolved, *pair)) == 1:
                absent = min(name for name in side.names(*pair) if name not in given)
                summary = f"{resolved.key(given[0])} is {config.text(given[0])}, but {absent} is not set."
                yield refusal(MISSING_SETTING, summary, f"Set {absent}.", [config.origin(given[0])])


def exclusions(resolved: Resolved) -> Iterator[Problem]:
    config = resolved.config
    pairs = []
    if config.text("tls-min-version") == "TLS1.3":
        if config.text("tls-max-version") == "TLS1.2":
            pairs.append(("tls-min-version", "tls-max-version"))
        if config.text("cipher-suites"):
            pairs.append(("tls-min-version", "cipher-suites"))
    if len(_PEER.given(resolved, "cert-file", "cert-allowed-cn", "cert-allowed-hostname")) == 3:
        pairs.append(("peer-cert-allowed-cn", "peer-cert-allowed-hostname"))
    for first, second in pairs:
        summary = f"{resolved.key(first)}={config.text(first)} excludes {resolved.key(second)}={config.text(second)}."
        yield refusal(CONFLICT, summary, "Remove one of them.", map(config.origin, (first, second)))


def http2_ciphers(resolved: Resolved) -> Iterator[Problem]:
    """Go's HTTP/2 server has demands of its own, and etcd dies just after it says that it is ready."""
    ciphers, origin = resolved.config.items("cipher-suites"), resolved.config.origin("cipher-suites")
    serves_http = resolved.urls("listen-client-http-urls") or resolved.urls("listen-client-urls")
    if not (origin and ciphers and resolved.knows("cipher-suites") and any(url.is_tls for url in serves_http)):
        return
    spec = resolved.table.specs["cipher-suites"]
    ordered = sorted(ciphers, key=lambda name: not ("ECDHE" in name and ("GCM" in name or "CHACHA20" in name)))
    start = f"{origin.key} is {','.join(ciphers)}, but HTTP/2 needs"
    if set(_HTTP2_CIPHERS).isdisjoint(ciphers):
        edit = assignment(origin, spec, ",".join((*_HTTP2_CIPHERS, *ordered)))
        summary = f"{start} an ECDHE suite with AES_128_GCM_SHA256."
        problem = refusal(INVALID_VALUE, summary, f"Add {listed(_HTTP2_CIPHERS)}.", [origin], edit)
        # The cipher list is a security policy, and this adds to it.
        yield replace(problem, mode=FixMode.ON_REQUEST)
    # This depends on the Go that built etcd: 3.4.16 is the last release seen to demand it.
    elif tuple(ordered) != ciphers and not resolved.table.since((3, 4, 17)):
        summary = f"{start} the ECDHE suites with GCM or CHACHA20 to come first."
        yield refusal(
            INVALID_VALUE, summary, "Reorder the list.", [origin], assignment(origin, spec, ",".join(ordered))
        )


def in_force(resolved: Resolved) -> Iterator[Problem]:
    for side in _SIDES:
        if resolved.knows(side.listener, *side.names("client-cert-auth", "auto-tls", "trusted-ca-file")):
            # The metrics listener serves no data, and is usually plain.
            listeners = (name for name in (side.listener, *side.also) if name != "listen-metrics-urls")
            plain = (_plain_listener(side, name, resolved) for name in listeners)
            problem = next(filter(None, plain), None) or _unchecked_callers(side, resolved)
            if problem:
                yield problem


def _plain_listener(side: _Side, listener: str, resolved: Resolved) -> Problem | None:
    urls = resolved.urls(listener)
    given = side.given(resolved, "cert-file", "auto-tls", "client-cert-auth")
    # A plain port for this host alone, beside a TLS one, is a common choice.
    plain = [url for url in urls if not url.is_tls and not (url.is_local and side.secured(resolved))]
    if not given or not plain:
        return None
    summary = f"{resolved.key(given[0])} is set, but {resolved.key(listener)} has {plain[0]}: "
    summary += f"{side.who} there need no certificate, and talk in plain text."
    advice = f"raftmend.etcd.enable_tls moves the {side.who} to https without downtime, and then closes plain HTTP."
    origins = map(resolved.config.origin, (listener, given[0]))
    return concern(TLS_NOT_IN_FORCE, Severity.WARNING, summary, advice, origins)


def _unchecked_callers(side: _Side, resolved: Resolved) -> Problem | None:
    config = resolved.config
    urls = [url for url in resolved.urls(side.listener) if url.is_tls]
    has_files = side.given(resolved, *_PAIRS[0])
    auto, auth, ca = side.names("auto-tls", "client-cert-auth", "trusted-ca-file")
    if not urls or not (has_files or config.enabled(auto)):
        return None
    origins = [config.origin(name) for name in (side.listener, auto, auth, ca)]
    if not has_files:
        discarded = side.given(resolved, "client-cert-auth", "trusted-ca-file")
        summary = f"{resolved.key(auto)} is true, so {side.who} need no certificate"
        summary += f", and etcd discards {listed(map(resolved.key, discarded))}." if discarded else "."
        advice = f"Issue a certificate from your CA, and set {listed(side.names(*_PAIRS[0]))}."
        return concern(TLS_NOT_IN_FORCE, Severity.WARNING, summary, advice, origins)
    if side.given(resolved, "ca-file") or (
        config.text(ca) and (config.enabled(auth) or resolved.table.since((3, 4, 0)))
    ):
        return None
    if config.enabled(auth):
        summary = f"{resolved.key(auth)} is true without {ca}, so only {side.who} of the system's CAs get in."
        return concern(MISSING_SETTING, Severity.WARNING, summary, f"Set {ca} to the CA of the {side.who}.", origins)
    summary = f"{urls[0]} accepts {side.who} without a certificate: {resolved.key(auth)} is false."
    severity = Severity.INFO if all(url.is_local for url in urls) and not config.text(ca) else Severity.WARNING
    advice = f"Once all {side.who} have one, set {auth} and {ca}. raftmend.etcd.enable_tls does that without downtime."
    return concern(NO_CLIENT_AUTH, severity, summary, advice, origins)


RULES = (key_pairs, exclusions, http2_ciphers, in_force)
