"""Read a log file of any size, a bounded line at a time."""

from __future__ import annotations

import codecs
import gzip
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from ...common.errors import RaftmendError
from .entries import entries
from .explain import explain
from .lines import LONGEST_LINE

_GZIP_MAGIC = b"\x1f\x8b"
_JOURNAL_MAGIC = b"LPKSHHRH"
_SAMPLE = 4096
# JSON makes a line longer than the message in it.
LONGEST_RAW_LINE = 8 * LONGEST_LINE
# Without NUL: a crash leaves runs of them in a text file.
_CONTROL = re.compile(b"[\x01-\x08\x0e-\x1a]")


def read_lines(path: Path) -> Iterator[str]:
    """One line for each message. A file that has some, and none that can be read as a log's, is an error at its end."""
    count, understood = 0, False
    for _position, text in entries(raw_lines(path)):
        count += 1
        understood = understood or _is_understood(text)
        yield text
    if count and not understood:
        raise RaftmendError(
            f"Cannot read the log {path}: none of its lines is in a known format or has a known message, so it says"
            " nothing about etcd's health. Save etcd's own log, as with `journalctl -u etcd -o short-iso`."
        )


def _is_understood(text: str) -> bool:
    explanation = explain(text)
    has_header = explanation.line.level and explanation.line.message
    return bool(has_header or explanation.known.phrases or explanation.verdict == "fault")


def raw_lines(path: Path) -> Iterator[str]:
    """The lines that are not blank. The file may be gzipped, and UTF-8 or UTF-16."""
    try:
        with _open(Path(os.path.expanduser(path))) as stream:
            starts_a_line = True
            while piece := stream.readline(LONGEST_RAW_LINE):
                if starts_a_line and piece.strip("\0 \t\n"):
                    yield piece
                starts_a_line = piece.endswith("\n")
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise RaftmendError(f"Cannot read the log {path}: {getattr(error, 'strerror', None) or error}.") from None


def _open(path: Path) -> TextIO:
    # A pipe or a device might never end.
    if path.exists() and not path.is_file():
        raise ValueError("it is a directory" if path.is_dir() else "it is not a regular file")
    with path.open("rb") as raw:
        head = raw.read(_SAMPLE)
    if head.startswith(_GZIP_MAGIC):
        with gzip.open(path) as unpacked:
            return gzip.open(path, "rt", encoding=_encoding(unpacked.read(_SAMPLE)), errors="replace")
    return path.open(encoding=_encoding(head), errors="replace")


def _encoding(head: bytes) -> str:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if head.startswith(_JOURNAL_MAGIC):
        raise ValueError("it is a binary journal. Export it with `journalctl --file FILE -o short-iso`")
    if len(_CONTROL.findall(head)) > len(head) / 50:
        raise ValueError("it is not text")
    return "utf-8-sig"
