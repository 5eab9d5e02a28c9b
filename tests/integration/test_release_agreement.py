"""Rules that hold for some releases only, put to a real etcd 3.5 in a network namespace of its own."""

import pytest

from plugins.plugin_utils._core.common.versions import Version
from tests.integration import test_go_agreement as go
from tests.integration.test_config_differential import BASE, Case, compare
from tests.lab import binaries, machine
from tests.unit.checks.test_cert_unparsable import MARKED

pytestmark = [
    pytest.mark.minutes(0.5),
    pytest.mark.skipif(bool(machine.why_unusable()), reason="needs root, for a network namespace"),
]

STAGES = [
    ("flag", {"v2-deprecation": "write-only"}, True),
    ("flag", {"v2-deprecation": "write-only-skip-check"}, False),
    ("flag", {"v2-deprecation": "gone", "enable-v2": "true"}, False),
    ("yaml", {"v2-deprecation": "soon"}, True),
    ("yaml", {"v2-deprecation": "soon", "enable-v2": "true"}, False),
]


@pytest.mark.parametrize(("channel", "settings", "starts"), STAGES, ids=str)
def test_the_stages_of_the_v2_store(channel, settings, starts):
    settings = BASE | {"data-dir": "data"} | settings
    flags = {f"--{name}": value for name, value in settings.items()}
    case = Case(flags=flags) if channel == "flag" else Case(flags={"--config-file": "etcd.yml"}, yaml=settings)
    outcome = compare(binaries.etcd("3.5") / "etcd", Version(*binaries.etcd_release("3.5")), case)
    assert (outcome.started, outcome.disagreement) == (starts, None)


def marked(name):
    return {"extensions": [(MARKED[name], True)]}


ODD_SERVER = go.pair("server", go.leaf(**marked("authority key identifier")))
CERTIFICATES = {
    "server with a critical authority key identifier": go.Case(ODD_SERVER, go.NO_START, "cert.unparsable"),
    "the same, old Go": go.Case(ODD_SERVER, etcd="3.4", client=("3.4", "1.24.0")),
    "client with a critical authority information access": go.Case(
        go.pair("client", go.leaf(**marked("authority information access"))),
        go.REFUSED,
        "cert.unparsable",
        client=("3.4", "1.24.0"),
    ),
    "unused CA with a critical subject key identifier": go.Case(
        {"clients.crt": go.CA.pem + go.pki.authority("odd", **marked("subject key identifier")).pem},
        go.NO_START,
        "cert.unparsable",
    ),
}


@pytest.mark.parametrize("name", CERTIFICATES)
def test_what_go_refuses_to_parse(name, tmp_path, monkeypatch):
    monkeypatch.setitem(go.CASES, name, CERTIFICATES[name])
    go.test_our_verdict_is_gos(name, tmp_path)
