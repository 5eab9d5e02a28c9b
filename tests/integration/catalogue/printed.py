"""Follow a finding's advice as an operator does: take the commands from the terminal, and run each on its host."""

import re
import shlex

from plugins.plugin_utils._core.reports.terminal import finding_lines
from tests.integration.repairing import succeeds
from tests.lab import wait_until

CONTROLLER = "the controller"
# etcd's refusals that the advice says to outwait.
_TOO_EARLY = ("unhealthy cluster", "in sync with leader")


def printed_commands(finding):
    """Pairs of a host and a command, for the steps by hand. One that names no host is for the finding's only host."""
    host = finding["hosts"][0] if len(finding["hosts"]) == 1 else None
    for line in finding_lines({**finding, "fix": {**finding["fix"], "command": None}}):
        if re.match(r" {16}\S", line):
            yield host, line.strip()
        elif named := re.findall(rf"\bOn (\S+|{CONTROLLER}),", line):
            host = named[-1]


def run_on_the_controller(cluster, command):
    _program, _option, inventory, playbook, *args = shlex.split(command)
    assert inventory == str(cluster.inventory)
    succeeds(cluster, playbook.rpartition(".")[2], *args)


def follow(cluster, finding, by_hand=False):
    """`by_hand` leaves out a playbook that the advice offers instead of its steps."""
    commands = [(host, command) for host, command in printed_commands(finding) if not by_hand or host != CONTROLLER]
    if not commands and finding["fix"]["mode"] == "on_request":
        commands = [(CONTROLLER, finding["fix"]["command"])]
    assert commands, finding["fix"]["text"]
    for host, command in commands:
        if host == CONTROLLER:
            run_on_the_controller(cluster, command)
            continue
        results = []

        def is_not_too_early(host=host, command=command, results=results):
            results.append(cluster[host].run(command, check=False))
            return not (results[-1].returncode and any(words in results[-1].stderr for words in _TOO_EARLY))

        wait_until(is_not_too_early, f"etcd to accept {command}", interval=2)
        assert results[-1].returncode == 0, f"{host}: {command}\n{results[-1].stderr}"
