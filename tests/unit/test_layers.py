"""Data goes one way through the packages, so no file imports from a package that comes after its own."""

import ast
import re
from pathlib import Path

import pytest

PLUGINS = Path(__file__).parents[2] / "plugins"
HOST, CORE = PLUGINS / "module_utils/_host", PLUGINS / "plugin_utils/_core"
HOST_ORDER = "json_type errors restore_states protocol entry redaction system etcd apply collect"
CORE_ORDER = "common formats inventory evidence model discovery diagnosis plan operations reports"
ORDER = [
    *(HOST / name for name in HOST_ORDER.split()),
    *(CORE / name for name in CORE_ORDER.split()),
    PLUGINS / "plugin_utils/_ansible",
]
FILES = [path for root in (HOST, PLUGINS / "plugin_utils") for path in root.rglob("*.py") if path.stem != "__init__"]


def imports(path):
    """Each imported name as a path, such as plan/types/Step."""
    nodes = (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom) and node.level)
    for node in nodes:
        source = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
        yield from (source / name.name for name in node.names)


def rank(path):
    (position,) = (index for index, package in enumerate(ORDER) if path.with_suffix("").is_relative_to(package))
    return position


def test_no_file_imports_from_a_later_package():
    assert [(path, name) for path in FILES for name in imports(path) if rank(name) > rank(path)] == []


def test_the_core_has_no_loose_file_and_knows_nothing_of_ansible():
    assert [path.name for path in CORE.glob("*.py")] == ["__init__.py"]
    assert [path for path in CORE.rglob("*.py") if re.search(r"(?m)^\s*(from|import) ansible", path.read_text())] == []


def test_checks_share_helpers_and_never_import_each_other():
    files = [path for path in FILES if path.is_relative_to(CORE / "diagnosis/checks")]
    checks = {path.with_suffix("") for path in files if re.search(r"(?m)^@(check|review)", path.read_text())}
    assert checks
    assert [(path, name) for path in files for name in imports(path) if {name, name.parent} & checks] == []


@pytest.mark.parametrize("side", [HOST, PLUGINS / "plugin_utils"])
def test_each_side_defines_json_once(side):
    assert sum(len(re.findall(r"(?m)^Json = ", path.read_text())) for path in side.rglob("*.py")) == 1
