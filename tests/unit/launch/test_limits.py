"""Small files that would take without end to expand, or break a number."""

import pytest

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.formats.launch import words
from plugins.plugin_utils._core.formats.launch.env_file import parse_env
from tests.unit.launch.samples import KUBEADM, MANIFEST, SCRIPT, UNIT, args, read

LONG = "x" * 100


def script(body):
    return {**SCRIPT, "/opt/start.sh": f"#!/bin/sh\n{body}\n"}


def pod(arguments):
    text = KUBEADM.replace("    image:", f"{arguments}    env: [{{name: A, value: {LONG}}}]\n    image:")
    return {MANIFEST: text}


@pytest.mark.parametrize(
    "texts",
    [
        script(f"A={LONG}\n" + "B=$A\n" * 20),
        script("A=x\n" + "A=$A\n" * 400),
        {UNIT: f"[Service]\nEnvironment=A={LONG}\nExecStart=/bin/etcd" + " ${A} $A" * 6},
        pod("    - $(A)\n" * 20),
    ],
    ids=["script", "chain", "unit", "pod"],
)
def test_variables_are_filled_in_up_to_a_total(texts, monkeypatch):
    monkeypatch.setattr(words, "_MOST_FILLED_IN", 1000)
    with pytest.raises(RaftmendError, match=r"^/\S+:\d+: its variables expand"):
        read(texts)


def test_a_positional_parameter_with_many_digits():
    launch = read(script(f"etcd a${{0000000019}} b${{000000001{'0' * 5000}}} ${{0000000001}}"))
    assert args(launch) == ["a", "b", "--name=node1.example"]


def test_references_that_are_never_closed_stay_as_written():
    assert args(read({UNIT: "[Service]\nExecStart=/bin/etcd " + "${" * 2000})) == ["${" * 2000]
    assert args(read(pod(f"    - $(A){'$(' * 2000}$$\n")))[-1] == f"{LONG}{'$(' * 2000}$"


def test_guesses_at_what_was_meant_stay_small():
    text = f"A={'x' * 1000}\nB={'${A}' * 60}\n" + "".join(f"C{number}=${{B}}\n" for number in range(200))
    guesses = [len(entry.intended or "") for entry in parse_env(text, "systemd").mangled]
    assert guesses[0] == 60_000 and sum(guesses) < 5 << 20
