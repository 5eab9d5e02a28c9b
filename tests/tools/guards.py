"""Disable each guard of tests/guards/*.yml in a scratch copy of the tree, and fail unless a test then fails."""

import argparse
import ast
import shutil
import subprocess
import sys
import tempfile
import textwrap
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import yaml

from .installing import CHECKOUT

_SHAPES = ({"guard", "file", "tests", "function", "body"}, {"guard", "file", "tests", "replace", "with"})
# These show that the edit broke the code, not that a test missed the guard.
_BROKEN_CODE = ("SyntaxError", "IndentationError", "NameError", "UnboundLocalError", "ImportError", "ModuleNotFound")
_NOT_COPIED = shutil.ignore_patterns(".git", ".venv*", ".*_cache", ".hypothesis", ".ansible", "raftmend-report")


class BadEntry(Exception):
    pass


@dataclass(frozen=True)
class Guard:
    topic: str
    entry: dict[str, str]

    def __str__(self) -> str:
        return f"{self.topic}: {self.entry.get('guard')}"

    @property
    def tests(self) -> list[str]:
        return str(self.entry.get("tests", "")).split()

    def disabled_source(self, tree: Path) -> str:
        entry = self.entry
        if set(entry) not in _SHAPES or not all(isinstance(value, str) for value in entry.values()) or not self.tests:
            raise BadEntry("it needs guard, file and tests, with function and body or replace and with, all as text")
        for path in (entry["file"], *(test.partition("::")[0] for test in self.tests)):
            if not (tree / path).exists():
                raise BadEntry(f"{path} does not exist")
        source = (tree / entry["file"]).read_text()
        if "function" in entry:
            disabled = _with_body(source, entry["function"], entry["body"])
        elif source.count(entry["replace"]) == 1:
            disabled = source.replace(entry["replace"], entry["with"])
        else:
            raise BadEntry(f"{entry['replace']!r} occurs {source.count(entry['replace'])} times in {entry['file']}")
        if disabled == source:
            raise BadEntry(f"it changes nothing in {entry['file']}")
        if entry["file"].endswith(".py"):
            try:
                compile(disabled, entry["file"], "exec")
            except SyntaxError as error:
                raise BadEntry(f"it leaves a syntax error: {error}") from None
        return disabled


def _with_body(source: str, function: str, body: str) -> str:
    scope = ast.parse(source).body
    for name in function.split("."):
        found = [node for node in scope if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == name]
        if len(found) != 1:
            raise BadEntry(f"{function} is defined {len(found)} times")
        scope = found[0].body
    lines = source.splitlines(keepends=True)
    first = min(node.lineno for node in (scope[0], *getattr(scope[0], "decorator_list", ())))
    lines[first - 1 : scope[-1].end_lineno] = [textwrap.indent(body.strip(), " " * scope[0].col_offset) + "\n"]
    return "".join(lines)


def listed(tree: Path = CHECKOUT) -> list[Guard]:
    files = sorted(tree.glob("tests/guards/*.yml"))
    return [Guard(file.stem, entry) for file in files for entry in yaml.safe_load(file.read_text())]


def _pytest(tree: Path, tests: list[str]) -> tuple[int, dict[str, str]]:
    """The exit code, and the message of the test that failed. Errors in collection or a fixture are no such test."""
    with tempfile.TemporaryDirectory() as directory:
        results = Path(directory, "results.xml")
        command = [sys.executable, "-m", "pytest", "-xq", "--tb=line", "-p", "no:cacheprovider", "-p", "no:xdist"]
        command += [f"--junitxml={results}", f"--basetemp={directory}/tmp", *tests]
        code = subprocess.run(command, cwd=tree, stdin=subprocess.DEVNULL, capture_output=True, check=False).returncode
        cases = ElementTree.parse(results).iter("testcase") if results.exists() else ()
        return code, {
            case.attrib["name"]: failure.get("message", "") for case in cases for failure in case.iter("failure")
        }


def judge(tree: Path, passing: set[str], guard: Guard) -> tuple[bool, str]:
    """Whether a test notices that the guard is gone, and which one, or why not."""
    try:
        disabled = guard.disabled_source(tree)
    except BadEntry as error:
        return False, f"the entry does not apply: {error}"
    if failing := [test for test in guard.tests if test not in passing]:
        return False, f"{failing[0]} fails with the guard in place"
    with tempfile.TemporaryDirectory() as directory:
        scratch = shutil.copytree(tree, Path(directory, "tree"), symlinks=True)
        (scratch / guard.entry["file"]).write_text(disabled)
        code, failed = _pytest(scratch, guard.tests)
    for test, message in failed.items():
        if message.startswith(_BROKEN_CODE):
            return False, f"the edit breaks the code: {message.splitlines()[0]}"
        return True, test[:80]
    return False, "the tests do not run without it" if code else "no test fails without it"


def check(guards: list[Guard], source: Path, jobs: int) -> bool:
    with tempfile.TemporaryDirectory() as directory, ThreadPoolExecutor(jobs) as pool:
        tree = shutil.copytree(source, Path(directory, "tree"), symlinks=True, ignore=_NOT_COPIED)
        tests = sorted({test for guard in guards for test in guard.tests})
        codes = pool.map(lambda test: _pytest(tree, [test])[0], tests)
        passing = {test for test, code in zip(tests, codes, strict=True) if code == 0}
        all_noticed = True
        for guard, (noticed, detail) in zip(guards, pool.map(partial(judge, tree, passing), guards), strict=True):
            print(f"{'ok' if noticed else 'FAILED':6}  {guard}  ({detail})", flush=True)
            all_noticed &= noticed
    return all_noticed


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.tools.guards", description=__doc__)
    parser.add_argument("topics", nargs="*", help="names of files in tests/guards, without .yml; all by default")
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    guards = [guard for guard in listed() if guard.topic in arguments.topics or not arguments.topics]
    if unknown := set(arguments.topics) - {guard.topic for guard in guards}:
        parser.error(f"tests/guards lists no guards for {', '.join(sorted(unknown))}")
    return 0 if check(guards, CHECKOUT, arguments.jobs) else 1


if __name__ == "__main__":
    sys.exit(main())
