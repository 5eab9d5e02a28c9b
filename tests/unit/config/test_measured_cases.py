"""Our verdict against what etcd 3.3, 3.4, 3.5 and 3.6 really did with each configuration."""

import json
from pathlib import Path

import pytest

from plugins.plugin_utils._core.formats.etcd_config.check import check_config

CASES = [json.loads(line) for line in Path(__file__).with_name("config-cases.jsonl").read_text().splitlines()]
VERSIONS = ("3.3.11", "3.4.23", "3.5.30", "3.6.6")

# etcd refused these for something on its host, which the configuration alone does not show.
DECIDED_ON_THE_HOST = {
    "cluster-unresolvable-same": ("3.3.11",),  # DNS
    "tls-missing-peer-files-on-http": VERSIONS,  # files
    "tls-missing-peer-ca-on-http": VERSIONS,  # files
}
# Spelt right, its flag would still lack advertise-client-urls.
TWO_FAULTS = {"source-unknown-flag"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_verdict_is_etcds_own(case):
    given = {key: case.get(key) for key in ("env", "args", "config_yaml")}
    faults = 2 if case["id"] in TWO_FAULTS else 1
    for version in VERSIONS:
        verdict = check_config(given, version)
        critical = [finding for finding in verdict["findings"] if finding["severity"] == "critical"]
        measured = case["results"][version]["starts"]
        if version in DECIDED_ON_THE_HOST.get(case["id"], ()):
            assert verdict["starts"] and not measured, version
        else:
            assert (verdict["starts"], len(critical)) == (measured, 0 if measured else faults), (version, critical)
