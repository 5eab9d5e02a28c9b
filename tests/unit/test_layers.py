"""Data goes one way through the stages, so a stage imports none that comes after it."""

import re
from pathlib import Path

CORE = Path(__file__).parents[2] / "plugins/plugin_utils/_core"
STAGES = [
    {"launch", "x509", "logs"},
    {"config"},
    {"model", "installers", "shell"},
    {"judging"},
    {"checks", "policy"},
    {"plan"},
    {"renewal"},
    {"rotation"},
    {"operations"},
    {"reports"},
    {"info"},
]
RANK = {package: rank for rank, stage in enumerate(STAGES) for package in stage}


def test_no_stage_imports_a_later_one():
    backward = [
        f"{path.relative_to(CORE)} imports {imported}"
        for path in CORE.glob("*/**/*.py")
        for imported in re.findall(r"from \.{2,}(\w+)", path.read_text())
        if RANK.get(imported, 0) > RANK[path.relative_to(CORE).parts[0]]
    ]
    assert backward == []


def test_checks_do_not_know_of_each_other():
    assert [path.name for path in CORE.glob("checks/*.py") if re.search(r"from \.\w", path.read_text())] == []
