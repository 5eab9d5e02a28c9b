"""The hosts' clocks, by the times that the listeners told."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...inventory.options import Options
from ...model.candidates import Site
from ..checks.network.clock import skewed_clocks
from ..checks.preflight.kinds import CLOCK_SKEW
from ..findings import Finding


def skewed(site: Site, options: Options) -> Iterator[Finding]:
    hosts = [each.host for each in site.candidates if each.host and (each.will_be_member or each.will_be_client)]
    readings = {}
    for path in site.paths:
        if path.works and path.target.host and path.source.host:
            theirs, sent, received = (path.facts["clock"][name] for name in ("theirs", "sent", "received"))
            readings[path.target.host, path.source.host] = (theirs - received, theirs - sent)
    for finding in skewed_clocks(hosts, readings, options.clock_skew_ms / 1000):
        yield replace(finding, kind=CLOCK_SKEW)
