"""The inventory's variables that cannot be used as they are written."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from ...common.finding_kinds import Severity
from ...inventory.options import Options
from ...model.candidates import ACCESS_ADDRESSES, OWN_ADDRESSES, Candidate, Site
from ...model.cluster import Gap
from ..checks.preflight.kinds import INVALID_VALUE
from ..findings import Finding, advice


def invalid(hosts: tuple[str, ...], variable: str, text: str, wanted: str) -> Finding:
    summary = f"{variable} is {text!r}, which is not {wanted}."
    return Finding(INVALID_VALUE, Severity.CRITICAL, hosts, summary, advice(INVALID_VALUE.fix))


def invalid_values(site: Site, _options: Options) -> Iterator[Finding]:
    for each in site.candidates:
        yield from (invalid((each.name,), *fault) for fault in _faults(each))


def _faults(each: Candidate) -> Iterator[tuple[str, str, str]]:
    for stated in each.stated(*OWN_ADDRESSES, *ACCESS_ADDRESSES):
        if not stated.is_valid:
            yield *stated, "an IP address" + (" or a host name" if stated.variable == "etcd_access_address" else "")
    if not each.will_be_member:
        return
    for stated in each.stated("etcd_member_name"):
        if re.search("[,=]", stated.text):
            yield *stated, "a name without `,` and `=`"
    for stated in each.stated("etcd_data_dir"):
        if not posixpath.isabs(stated.text):
            yield *stated, "an absolute path"
    for stated in each.stated("etcd_quota_backend_bytes"):
        if not re.fullmatch("-?[0-9]{1,19}", stated.text):
            yield *stated, "a number of bytes"


def unevaluated(site: Site, _options: Options) -> Iterator[Gap]:
    why = "its value cannot be worked out here; if it uses facts, gather them in a play before preflight"
    for each in site.candidates:
        for name in (name for name, text in each.variables.items() if text is None and not each.error):
            is_needed = each.will_be_member and name in (*each.main_variables, "etcd_data_dir")
            yield Gap(f"the variable {name}", (each.name,), why, fails=is_needed)
