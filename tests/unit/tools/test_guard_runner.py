"""`make test-guards` passes a guard only when a test really misses it."""

import pytest

from tests.tools import guards

SOURCE = '''LIMIT = 3


class Gate:
    def opens(self, up):
        """Whether enough members are up."""
        return up >= LIMIT


def untested():
    return False
'''
TEST = "from gate import Gate\n\n\ndef test_shut():\n    assert not Gate().opens(1)\n"


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "gate.py").write_text(SOURCE)
    (tmp_path / "test_gate.py").write_text(TEST)
    return tmp_path


def guard(edit):
    return guards.Guard("gate", {"guard": "It is shut.", "file": "gate.py", "tests": "test_gate.py", **edit})


@pytest.mark.parametrize(
    ("edit", "noticed", "detail"),
    [
        ({"function": "Gate.opens", "body": "return True"}, True, "test_shut"),
        ({"function": "untested", "body": "return True"}, False, "no test fails"),
        ({"function": "Gate.opens", "body": "return true"}, False, "breaks the code"),
        ({"replace": "LIMIT = 3", "with": "LIMIT = 1 / 0"}, False, "do not run"),
        ({"replace": "LIMIT = 3", "with": "LIMIT ="}, False, "syntax error"),
        ({"replace": "LIMIT", "with": "0"}, False, "occurs 2 times"),
        ({"function": "Gate.gone", "body": "pass"}, False, "defined 0 times"),
        ({"function": "untested"}, False, "it needs"),
    ],
)
def test_a_verdict(tree, edit, noticed, detail):
    verdict = guards.judge(tree, {"test_gate.py"}, guard(edit))
    assert verdict[0] is noticed and detail in verdict[1]
    assert (tree / "gate.py").read_text() == SOURCE


def test_a_test_that_fails_anyway_proves_nothing(tree, capsys):
    (tree / "test_gate.py").write_text(TEST.replace("not ", ""))
    assert not guards.check([guard({"function": "untested", "body": "return True"})], tree, jobs=1)
    assert "fails with the guard in place" in capsys.readouterr().out
