import gzip
import os
from collections import Counter

import pytest

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.formats.logs.files import LONGEST_RAW_LINE, raw_lines, read_lines
from plugins.plugin_utils._core.formats.logs.groups import MOST_GROUPS, group_lines
from plugins.plugin_utils._core.formats.logs.patterns import patterns
from plugins.plugin_utils._core.formats.logs.render import render, to_json


def rejected(second, host, error="EOF"):
    source = f"192.0.2.{host}:4{second:04}"
    return f'2026-03-01 07:00:{second:02}.0 I | embed: rejected connection from "{source}" (error "{error}")'


def test_one_bad_client_stands_out_from_the_noise():
    lines = [rejected(second, 1 + second % 2) for second in range(59, 0, -1)]
    fault, noise = group_lines([*lines, rejected(30, 9, "x509: certificate signed by unknown authority")])
    assert (fault.explanation.verdict, fault.remotes) == ("fault", Counter({"192.0.2.9": 1}))
    assert (noise.count, noise.first.second, noise.last.second) == (59, 1, 59)
    assert to_json(noise)["remotes"] == {"192.0.2.1": 29, "192.0.2.2": 30}
    assert render([fault, noise]).endswith("60 lines: 1 fault, 0 unknown, 59 harmless.")


def test_a_flood_of_variants_hides_no_other_fault():
    flood = [f"x509: certificate is valid for a, not node{number}" for number in range(2 * MOST_GROUPS)]
    groups = group_lines([*flood, "cluster ID mismatch"])
    assert len(groups) <= MOST_GROUPS + len(patterns()) and sum(group.count for group in groups) == len(flood) + 1
    assert "cluster-id-mismatch" in render(groups) and "Not shown" in render(groups)


def test_terminal_escapes_are_shown_and_not_obeyed():
    assert r"a\x1b]0;title\x07\x9b\u202eb" in render(group_lines(["a\x1b]0;title\x07\x9b\u202eb"]))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_reading(tmp_path, pack, encoding):
    (tmp_path / "log").write_bytes(pack(f"é\r\n\n{'x' * 3 * LONGEST_RAW_LINE}\nlast".encode(encoding)))
    assert list(raw_lines(tmp_path / "log")) == ["é\n", "x" * LONGEST_RAW_LINE, "last"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "No such file"),
        (os.mkdir, "a directory"),
        (os.mkfifo, "not a regular file"),
        (lambda path: path.write_bytes(bytes(range(256))), "not text"),
        (lambda path: path.write_bytes(b"LPKSHHRH"), "journalctl --file"),
        (lambda path: path.write_bytes(gzip.compress(b"line\n" * 9999)[:-20]), "ended before"),
    ],
)
def test_a_bad_file_is_a_clear_error(tmp_path, make, message):
    make(tmp_path / "log")
    with pytest.raises(RaftmendError, match=f"Cannot read the log .*log: .*{message}"):
        list(read_lines(tmp_path / "log"))
