"""The verdict on a peer certificate from log lines alone, for members that nobody can log in to."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ....common.versions import Version
from ....formats.x509.certificate import Certificate
from ....formats.x509.names import as_address
from .peer_source_rule import for_changing_addresses, matching_record, matching_sans, outcome

# Matched once the backslashes of capnslog's and zap's quoting are gone.
_NO_NAME = re.compile(r'tls: "([^"]+)" does not match any of DNSNames \[([^\]]*)\](?: \((.*?)\)(?="|\)?$))?')
_NO_ADDRESS = re.compile(r"rejected connection.*?certificate is valid for ([^\"]*?), not ([0-9a-fA-F.:]+)")


def judge_lines(
    leaf: Certificate,
    lines: Iterable[str],
    pointers: Mapping[str, Sequence[str]],
    resolved: Mapping[str, Sequence[str]],
    version: Version | None,
) -> list[dict[str, Any]]:
    """One verdict for each address that the lines or `pointers` name."""
    logged = _rejections(leaf, lines)
    return [
        _verdict(leaf, source, logged.get(source, []), pointers.get(source), resolved, version)
        for source in dict.fromkeys([*logged, *pointers])
    ]


def _rejections(leaf: Certificate, lines: Iterable[str]) -> dict[str, list[str | None]]:
    """By source: what each line says of the lookup, or None where the line is about another certificate."""
    found: dict[str, list[str | None]] = defaultdict(list)
    for line in (line.replace("\\", "") for line in lines):
        if (match := _NO_NAME.search(line)) and (source := as_address(match[1])):
            is_same = set(re.findall(r'"([^"]*)"', match[2])) == set(leaf.dns_names)
            found[source].append((match[3] or "it gave other names") if is_same else None)
        elif (match := _NO_ADDRESS.search(line)) and (source := as_address(match[2])):
            is_same = not leaf.dns_names and set(match[1].split(", ")) == set(leaf.ip_addresses)
            found[source].append("none is made for a certificate without DNS names" if is_same else None)
    return found


def _verdict(
    leaf: Certificate,
    source: str,
    logged: Sequence[str | None],
    names: Sequence[str] | None,
    resolved: Mapping[str, Sequence[str]],
    version: Version | None,
) -> dict[str, Any]:
    own = [line for line in logged if line]
    answers = [] if names is None else [names]
    verdict: str = outcome(leaf, source, answers, resolved, version)
    if verdict == "ptr_only" and own:
        verdict = "intermittent"
    elif verdict == "rejected" and not own and names is None and leaf.dns_names:
        verdict = "unknown"
    sans, record = matching_sans(leaf, source, answers), matching_record(leaf, source)
    fix = f"Add {source} as an IP SAN. {for_changing_addresses(sans, [record] if record else [])}"
    return {
        "source": source,
        "verdict": verdict,
        "lines": len(own),
        "lookups": list(dict.fromkeys([*own, *(", ".join(answer) or "no name" for answer in answers)])),
        "matching_sans": sans,
        "matching_record": record,
        "fix": None if verdict == "accepted" else fix,
    }
