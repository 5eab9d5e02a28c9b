"""The real sed and the real shell judge the commands that advice prints."""

import ast
import random
import subprocess
from pathlib import Path

import pytest

from plugins.plugin_utils._core.common.steps import Step, numbered, pieces
from plugins.plugin_utils._core.diagnosis.by_hand.edits import sed_options
from plugins.plugin_utils._core.diagnosis.by_hand.hints import with_commands
from tests.unit.printed import hostless_commands, inline_commands
from tests.unit.scene import Scene

CORE = Path(__file__).parents[3] / "plugins/plugin_utils/_core"
BITS = ["a", "b", " ", "\\", "|", "&", "'", '"', "$", "\r", "/", "\\n", ";", "`"]


def lines(chance):
    return ["".join(chance.choices(BITS, k=chance.randrange(3))) for _ in range(chance.randrange(1, 6))]


@pytest.mark.parametrize("seed", range(4))
def test_sed_turns_any_text_into_any_other(seed):
    chance = random.Random(seed)
    for _ in range(25):
        old, new = ("".join(f"{line}\n" for line in lines(chance)) for _ in range(2))
        edited = subprocess.run(["sed", "-e", "", *sed_options(old, new)], input=old.encode(), capture_output=True)
        assert edited.stdout.decode() == new, (old, new)


def test_a_backtick_from_a_host_neither_ends_a_command_nor_changes_it():
    text = numbered([Step("node1", "print it", "printf %s 'a`: `b'"), Step("node2", "wait")])
    assert [is_command for _text, is_command in pieces(text)] == [False, True, False]
    command = list(pieces(text))[1][0]
    assert subprocess.run(["sh", "-c", command], capture_output=True, text=True, check=True).stdout == "a`: `b"


def texts_in(node):
    """Every string that may be printed. A kind's texts are for the manual, which knows no host."""
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if is_docstring or (isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Kind"):
        return
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "X" for part in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    else:
        for child in ast.iter_child_nodes(node):
            yield from texts_in(child)


@pytest.mark.parametrize("package", ["discovery", "diagnosis", "plan", "operations", "reports"])
def test_no_finding_refusal_or_note_has_a_command_inside_a_sentence(package):
    paths = sorted((CORE / package).rglob("*.py"))
    texts = [(path.name, text) for path in paths for text in texts_in(ast.parse(path.read_text()))]
    assert len(texts) > 100
    assert [(name, command) for name, text in texts for command in inline_commands(text)] == []


def test_the_rules_catch_a_command_that_is_inline_or_has_no_host():
    assert inline_commands("Run `systemctl stop etcd`, and set `swap: no`.") == ["systemctl stop etcd"]
    assert list(hostless_commands("Stop it: `kill 1` On node1, start it: `true`")) == ["kill 1"]


@pytest.mark.parametrize("layout", ["kubespray", "kubeadm"])
def test_a_hint_from_the_log_gets_its_commands(layout):
    member = Scene(layout).diagnose().model.members[1]
    text = with_commands("Read `dmesg`, `crictl logs ID` and `etcdctl member list`.", member)
    look, ask = (piece for piece, is_command in pieces(text) if is_command)
    assert "On node2, that is: `dmesg`" in text and look == "dmesg"
    assert "ETCDCTL_CACERT=" in ask and ask.endswith("etcdctl member list")
