"""A report and its evidence, fit to be posted in public."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from ...common.json_type import Json
from ...evidence.document import Evidence
from ...formats.x509.certificate import Certificate, parse_certificate
from ...formats.x509.fields import read_attributes
from .certificates import BLOCK, Reissuer, read_block
from .names import Aliases

# Our own vocabulary, which a host named "critical" or "cert" must not change.
_FIXED = frozenset(
    """
    id severity mode how status fail_on kind role roles port program installer state standing failed_stage stage
    collected_at since not_before not_after control title
    """.split()  # noqa: SIM905
)
# Under these, a key is data whatever it looks like.
_KEYED_BY_NAME = ("hosts", "lookups")
_HOST_FIELDS = ("hostname", "host", "ansible_host", "etcd_access_address")
_MEMBER_FIELDS = ("name", "etcd_member_name", "ETCD_NAME")
_NAME_FIELDS = ("dns_names", "names", "etcd_cert_alt_names")
_URL_HOST = re.compile(r"\b(?:https?|unixs?)://(?:[^\s/@\"']{1,200}@)?([A-Za-z0-9][\w.-]*)")
_MEMBER_NAME = re.compile(r"([A-Za-z0-9][\w.-]{0,252})=https?://")
_SERVER_NAME = re.compile(
    r"(?:ServerName|server-name|server_name|lookup)\\?\"?[: ] ?\\?\"?([a-z0-9][\w.-]+)(?:\\?\"| on )"
)
_JOURNAL_HOST = re.compile(r"^\d{4}-\d\d-\d\dT\S+ ([\w.-]+) \S+\[\d+\]: ")
# Base64 that has lost its markers, and binary files: either could hide a name.
_BARE_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])(?=[a-z0-9+/]{0,40}[A-Z])[A-Za-z0-9+/]{64,}")
_BINARY = re.compile("[\0-\x08]")


def anonymize(report: Json, evidence: Evidence, baseline: Sequence[Json] = ()) -> tuple[Json, Evidence]:
    """`baseline` holds earlier documents, whose names the report may mention."""
    texts = list(dict.fromkeys(pair for each in (evidence, report["clusters"], *baseline) for pair in _texts(each)))
    blocks = dict.fromkeys(found.group(2, 3) for _unused, text in texts for found in BLOCK.finditer(text))
    readable = (read_block(label, body) for label, body in blocks if label.endswith("CERTIFICATE"))
    certificates = list(dict.fromkeys(parse_certificate(data) for data in readable if data))
    aliases = _learn(list(evidence["hosts"]), texts, certificates)
    scrubber = _Scrubber(aliases, Reissuer(certificates, aliases))
    # The path of an inventory tends to name its owner, and so does the command line.
    public = scrubber.document({**evidence, "inventory": [], "command_line": {}})
    return {**scrubber.document(report), "anonymized": True}, {**public, "anonymized": True}


def _texts(value: Any, field: str = "") -> Iterator[tuple[str, str]]:
    """Every string, with the name of the field that holds it."""
    if isinstance(value, str):
        yield field, value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, field)
    elif isinstance(value, dict):
        for key, item in value.items():
            if field in _KEYED_BY_NAME:
                yield "host" if field == "hosts" else "names", key
            # Units have names too, which are nobody's secret.
            yield from _texts(item, "" if (field, key) == ("units", "name") else key)


def _learn(hosts: list[str], texts: list[tuple[str, str]], certificates: list[Certificate]) -> Aliases:
    aliases = Aliases()
    hosts += [text for field, text in texts if field in (*_HOST_FIELDS, "hosts")]
    hosts += [found[1] for _unused, text in texts if (found := _JOURNAL_HOST.match(text))]
    members = [text for field, text in texts if field in _MEMBER_FIELDS]
    members += [name for _unused, text in texts if "=http" in text for name in _member_names(text)]
    aliases.learn_hosts(dict.fromkeys([*hosts, *(name for name in members if not re.fullmatch(r"etcd-?\d*", name))]))
    names = [text for field, text in texts if field in _NAME_FIELDS]
    names += [name for certificate in certificates for name in certificate.dns_names]
    names += [
        name for _unused, text in texts for pattern in (_URL_HOST, _SERVER_NAME) for name in pattern.findall(text)
    ]
    for name in dict.fromkeys(names):
        aliases.learn_name(name)
    subjects = dict.fromkeys(name for each in certificates for name in (each.raw_subject, each.raw_issuer))
    phrases = [value for subject in subjects for _unused, value in read_attributes(subject)]
    for field, text in texts:
        if field in ("subject", "issuer"):
            phrases += re.split(r"(?:^|,)[A-Za-z0-9.]+=", text)
    for phrase in dict.fromkeys(phrases):
        aliases.learn_phrase(phrase)
    return aliases


def _member_names(text: str) -> Iterator[str]:
    """From initial-cluster, which may remember members that nothing else does."""
    for value in re.findall(r"(?i)initial.cluster\\?\"?[=: ] ?\\?[\"']?([^\s\"']+)", text):
        yield from _MEMBER_NAME.findall(value)


class _Scrubber:
    def __init__(self, aliases: Aliases, reissuer: Reissuer) -> None:
        self._aliases, self._reissuer = aliases, reissuer
        self._text = cache(self._scrub)

    def document(self, value: Any, field: str = "") -> Any:
        if isinstance(value, str):
            return value if field in _FIXED and re.fullmatch(r"[\w.,: -]*", value) else self._text(value)
        if isinstance(value, list):
            return [self.document(item, field) for item in value]
        if not isinstance(value, dict):
            return value
        return {self._key(key, field): self.document(item, key) for key, item in value.items()}

    def _key(self, key: str, field: str) -> str:
        return key if field not in _KEYED_BY_NAME and (key.isidentifier() or field == "settings") else self._text(key)

    def _scrub(self, text: str) -> str:
        if "\0" in text or ("\n" in text and _BINARY.search(text) and not BLOCK.search(text)):
            return "\0"
        # In fours: other text, a begin marker, its label, and the body.
        parts = BLOCK.split(text)
        written = []
        for index in range(0, len(parts), 4):
            written.append(self._aliases.scrub(_BARE_BASE64.sub(lambda found: "A" * len(found[0]), parts[index])))
            if block := parts[index + 1 : index + 4]:
                written += [block[0], self._reissuer.block(block[1], block[2])]
        return "".join(written)
