"""The oldest and the newest ansible-core."""

import re

import pytest

from tests.demo.fault import drop_own_address
from tests.lab import Spec, wait_until
from tests.tools import environments
from tests.tools.installing import CHECKOUT, run

pytestmark = pytest.mark.minutes(2)

LOADS_A_PLUGIN = re.compile(
    r"^from (ansible|plugins\.(action|filter|lookup|plugin_utils\._ansible))|tests\.tools.*interface", re.M
)


@pytest.fixture(params=[environments.oldest_ansible, environments.newest_ansible], ids=["2.16", "newest"])
def programs(request):
    return request.param()


def test_diagnose_and_repair(lab, programs, installed):
    cluster = lab(Spec("kubespray", apiservers=0))
    drop_own_address(cluster, "node2")
    options = {"program": programs / "ansible-playbook", "collections": installed}
    runs = [cluster.playbook(playbook, "--limit", "node1,node2", **options) for playbook in ("diagnose", "repair")]
    assert [each["id"] for each in runs[0].report["findings"] if each["severity"] != "info"] == ["cert.san_missing"]
    assert runs[1].rc == 0, runs[1].output
    wait_until(lambda: cluster.etcd_works("node2"), "etcdctl through node2")
    for each in runs:
        # ansible-core warns of its own use of newer libraries.
        ours = [line for line in each.output.splitlines() if "site-packages/ansible/" not in line]
        assert [line for line in ours if "deprecat" in line.lower() or "[WARNING]" in line] == []


@pytest.mark.parametrize("of_plugins", [True, pytest.param(False, marks=pytest.mark.long)], ids=["plugins", "others"])
def test_unit_tests(programs, of_plugins):
    """Only those that load a plugin depend on Ansible. The others show the other Python and its libraries."""
    files = sorted(CHECKOUT.glob("tests/unit/**/test_*.py"))
    chosen = [file for file in files if bool(LOADS_A_PLUGIN.search(file.read_text())) == of_plugins]
    assert chosen
    assert " passed" in run(programs / "python", "-m", "pytest", "-q", "-p", "no:cacheprovider", *chosen)
