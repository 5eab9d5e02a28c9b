"""Every molecule scenario, each with a lab of its own."""

import pytest

from tests.tools.installing import CHECKOUT, run

SCENARIOS = sorted(path.parent.name for path in CHECKOUT.glob("molecule/*/molecule.yml"))
# CI has shorter tests of what these do. The numbers are minutes.
LONG = {
    "rotate_kubespray": 15,
    "rotate_kubeadm": 12,
    "renew_kubeadm": 12,
    "renew_kubespray": 8,
    "enable_tls": 3,
    "repair": 1,
    "backup": 1,
    "restore": 2,
    "recover": 2,
    "defrag": 1,
    "add_member": 2,
    "remove_member": 1,
    "diagnose": 1,
    "preflight": 1,
}


def marked(scenario):
    marks = [pytest.mark.xdist_group(scenario), pytest.mark.minutes(LONG.get(scenario, 2))]
    return pytest.param(scenario, marks=[*marks, pytest.mark.long] if scenario in LONG else marks)


@pytest.mark.parametrize("scenario", [marked(scenario) for scenario in SCENARIOS])
def test_scenario(lab, scenario, tmp_path):
    lab.close()
    output = run("molecule", "test", "--scenario-name", scenario, ANSIBLE_HOME=str(tmp_path), NO_COLOR="1")
    assert "PLAY RECAP" in output
