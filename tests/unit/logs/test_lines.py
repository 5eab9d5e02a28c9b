from datetime import datetime, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.plugin_utils._core.formats.logs.groups import group_lines
from plugins.plugin_utils._core.formats.logs.lines import parse_line
from plugins.plugin_utils._core.formats.logs.render import render

NOW = datetime(2026, 3, 2, tzinfo=timezone.utc)
KLOG = "W0301 08:00:02.000000    1374 clientconn.go:1251] hello"
FORMATS = [
    ("2026-03-01 07:00:02.000000 W | hello", "2026-03-01T07:00:02", False),
    ('{"level":"warn","ts":"2026-03-01T01:30:02.000-0530","msg":"hello"}', "2026-03-01T07:00:02", True),
    ('{"level":"warn","ts":1772348402.0,"msg":"hello"}', "2026-03-01T07:00:02", True),
    ('2026-03-01T07:00:02.000Z\t\x1b[33mWARN\x1b[0m\thello\t{"a": 1}', "2026-03-01T07:00:02", True),
    ("WARNING: 2026/03/01 07:00:02 hello", "2026-03-01T07:00:02", False),
    (KLOG, "2026-03-01T08:00:02", False),
    (KLOG.replace("0301", "1231"), "2025-12-31T08:00:02", False),
    (f"2026-03-01T08:00:02+01:00 stderr F {KLOG}", "2026-03-01T07:00:02", True),
    ('Mar  1 07:00:02 node1 etcd[1]: {"level":"warn","msg":"hello","cut":"sh', "2026-03-01T07:00:02", False),
]


@pytest.mark.parametrize(("text", "time", "zoned"), FORMATS)
def test_formats(text, time, zoned):
    line = parse_line(text, NOW)
    assert (line.message, line.level, line.time.isoformat(), line.zoned) == ("hello", "warning", f"{time}+00:00", zoned)


def test_structured_klog_has_fields():
    assert parse_line(f'{KLOG} pod="kube-system/etcd" err="no"').fields == {"pod": "kube-system/etcd", "err": "no"}


def test_an_impossible_date_is_no_date():
    line = parse_line("2026-13-45 07:00:02.000000 W | hello")
    assert (line.message, line.time) == ("hello", None)


@pytest.mark.parametrize(
    "text",
    ['{"level":' + "[" * 9000, '{"level":[],"ts":{},"msg":1,"error":[1]}', '{"ts":' + "9" * 9000 + "}", "a:" * 99999],
    ids=["deep", "wrong-types", "huge-number", "long"],
)
def test_odd_lines_are_unknown(text):
    assert [group.explanation.verdict for group in group_lines([text])] == ["unknown"]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.sampled_from([text for text, *_ in FORMATS]), st.integers(0, 80), st.integers(0, 9), st.text(max_size=6))
def test_garbled_lines_print_safely(text, start, length, noise):
    printed = render(group_lines([text[:start] + noise + text[start + length :]], NOW))
    assert printed.replace("\n", "").isprintable() and "1 line:" in printed
