"""Read etcd's database, a bbolt file, and say where it is damaged.

Nothing is written or mapped. Whatever the bytes are, memory is constant and time is linear in the size of the file.
bbolt keeps no checksum of its data, so a changed byte inside a value cannot be seen here.
"""

import itertools
import json
import os
import stat
import struct
import time
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Tuple

from .protobuf import head_of

_MAGIC, _VERSION = 0xED0CDAED, 2
_PAGE_SIZES = tuple(1 << power for power in range(10, 17))
_BRANCH, _LEAF, _FREELIST = 0x01, 0x02, 0x10
_IS_BUCKET = 0x01
_NO_FREELIST = (1 << 64) - 1
_LONG_FREELIST = 0xFFFF
_LONGEST_KEY = 32768
# Of a KeyValue: the three numbers between its key, field 1, and its value, field 5.
_LONGEST_HEAD = 48
# A tree of a terabyte has fewer than ten levels.
_DEEPEST = 64
_MOST_SMALL_ENTRIES = 256
_HEADER = struct.Struct("=QHHI")
_META = struct.Struct("=IIIIQQQQQQ")
_BRANCH_ELEMENT = struct.Struct("=IIQ")
_LEAF_ELEMENT = struct.Struct("=IIII")
_BUCKET = struct.Struct("=QQ")
_NUMBER = struct.Struct("=Q")


class Damaged(Exception):
    """`kind` is meta, truncated, page, order, loop, freelist or foreign. `page` and `bucket` say where, if known."""

    def __init__(self, kind: str, how: str, page: Optional[int] = None, bucket: Optional[bytes] = None) -> None:
        self.kind, self.page = kind, page
        self.bucket = None if bucket is None else ascii(bucket[:40].decode("latin-1"))[1:-1]
        within = "" if self.bucket is None else f" of the bucket {self.bucket}"
        super().__init__(how if page is None else f"page {page}{within} {how}")


class OutOfTime(Exception):
    """The deadline passed before the walk had ended."""


class Meta(NamedTuple):
    transaction: int
    page_size: int
    pages: int
    root: int
    freelist: int


class Progress(NamedTuple):
    """How far a database has come: the raft index that it has applied, and its revision."""

    consistent_index: int
    revision: int


class _Node(NamedTuple):
    """A page with its overflow, or the page that a small bucket keeps inside its value."""

    page: int
    start: int
    end: int
    bucket: Optional[bytes]
    inline: bool = False


class _Entry(NamedTuple):
    key: bytes
    is_bucket: bool
    # Where its value lies in the file, and on which page.
    start: int
    end: int
    page: int


def find_damage(path: str, trailer: int = 0) -> Optional[Damaged]:
    """The first damage on a walk of every page in use. `trailer` bytes at the end are no part of the database."""
    try:
        with Database(path, trailer) as database:
            database.walk()
    except Damaged as damage:
        return damage.with_traceback(None)
    return None


def progress_of(path: str) -> Optional[Progress]:
    """From a few pages. None where those cannot be read."""
    try:
        with Database(path) as database:
            return database.progress()
    except (Damaged, OSError):
        return None


class Database:
    """Raises Damaged, or OSError where the file cannot be read. A running member's file may change meanwhile."""

    def __init__(self, path: str, trailer: int = 0, deadline: float = float("inf")) -> None:
        # Opening a pipe would otherwise wait for a writer.
        self._file = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        self._block, self._block_start = b"", 0
        self._unvisited, self._deadline = 0, deadline
        try:
            facts = os.fstat(self._file)
            if not stat.S_ISREG(facts.st_mode):
                raise Damaged("foreign", "it is not a regular file")
            self.meta = self.newest_meta()
            size, needed = facts.st_size - trailer, self.meta.pages * self.meta.page_size
            if size < needed:
                raise Damaged("truncated", f"it is cut short, at {size} of {needed} bytes")
        except (Damaged, OSError):
            os.close(self._file)
            raise

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, *_unused: object) -> None:
        os.close(self._file)

    def newest_meta(self) -> Meta:
        """The newer of the meta pages 0 and 1, read afresh. Like bbolt, it accepts a file where only one is valid."""
        first = self._meta_at(0)
        seconds = (self._meta_at(size) for size in ([first.page_size] if first else _PAGE_SIZES))
        metas = [meta for meta in (first, next(filter(None, seconds), None)) if meta]
        if not metas:
            raise Damaged("meta", "neither of its two meta pages is valid")
        return max(metas)

    def walk(self) -> None:
        self._unvisited = self.meta.pages - 2
        self._check_freelist()
        self._walk_bucket(self._page(self.meta.root, None), 0)
        self.progress()

    @property
    def walked_bytes(self) -> int:
        """How far a walk got that did not end."""
        return (self.meta.pages - max(self._unvisited, 0)) * self.meta.page_size

    def is_blank(self) -> bool:
        """It has no bucket for keys yet."""
        self._unvisited = self.meta.pages
        return all(entry.key != b"key" for entry in self._entries(self._page(self.meta.root, None)))

    def newest_key_revision(self) -> int:
        """0 where it holds no key."""
        self._unvisited = self.meta.pages
        newest = next(self._entries(self._named(b"key"), backwards=True), None)
        return int.from_bytes(newest.key[:8], "big") if newest else 0

    def progress(self) -> Progress:
        newest = self.newest_key_revision()
        self._unvisited = self.meta.pages
        numbers = {
            entry.key: int.from_bytes(self._read(entry.start, min(8, entry.end - entry.start)), "big")
            for entry in self._entries(self._named(b"meta"))
            if entry.key in (b"consistent_index", b"finishedCompactRev")
        }
        # Compaction removes the newest revision where that was a deletion.
        revision = max(newest or 1, numbers.get(b"finishedCompactRev", 0))
        return Progress(numbers.get(b"consistent_index", 0), revision)

    def members(self) -> List[Dict[str, Any]]:
        """The member list. After a restore by etcd 3.4, it still has the members from before."""
        try:
            entries = [json.loads(value.decode()) for value in self.small_bucket(b"members").values()]
            return [
                {
                    "id": format(each["id"], "x"),
                    "name": str(each.get("name", "")),
                    "peer_urls": [*map(str, each["peerURLs"])],
                }
                for each in entries
            ]
        except (ValueError, KeyError, TypeError, RecursionError):
            raise Damaged("page", "its member list is garbled") from None

    def small_bucket(self, name: bytes) -> Dict[bytes, bytes]:
        """Such as the member list. A value is cut at the length of the longest key."""
        self._unvisited = self.meta.pages
        entries = itertools.islice(self._entries(self._named(name)), _MOST_SMALL_ENTRIES)
        return {entry.key: self._read(entry.start, min(_LONGEST_KEY, entry.end - entry.start)) for entry in entries}

    def _meta_at(self, offset: int) -> Optional[Meta]:
        data = os.pread(self._file, _META.size, offset + _HEADER.size).ljust(_META.size, b"\0")
        magic, version, page_size, _flags, root, _sequence, freelist, pages, transaction, stated = _META.unpack(data)
        checksum = 0xCBF29CE484222325
        for byte in data[:-8]:
            checksum = (checksum ^ byte) * 0x100000001B3 % (1 << 64)
        is_valid = (magic, version, stated) == (_MAGIC, _VERSION, checksum) and page_size in _PAGE_SIZES
        return Meta(transaction, page_size, pages, root, freelist) if is_valid and offset in (0, page_size) else None

    def _read(self, start: int, size: int) -> bytes:
        if not self._block_start <= start <= start + size <= self._block_start + len(self._block):
            self._block, self._block_start = os.pread(self._file, max(size, self.meta.page_size), start), start
            if len(self._block) < size:
                raise Damaged("truncated", "it was cut short while it was read")
        return self._block[start - self._block_start : start - self._block_start + size]

    def _page(self, number: int, bucket: Optional[bytes]) -> _Node:
        if time.monotonic() > self._deadline:
            raise OutOfTime
        if not 2 <= number < self.meta.pages:
            raise Damaged("page", f"is not among the file's {self.meta.pages} pages", number, bucket)
        start = number * self.meta.page_size
        own_number, _flags, _count, overflow = _HEADER.unpack(self._read(start, _HEADER.size))
        if own_number != number:
            raise Damaged("page", f"is overwritten: it calls itself page {own_number}", number, bucket)
        if number + overflow >= self.meta.pages:
            raise Damaged("page", "runs past the end of the file", number, bucket)
        # A limit on the number of pages ends any loop, and needs no list of the pages that were seen.
        self._unvisited -= 1 + overflow
        if self._unvisited < 0:
            raise Damaged("loop", "is one more than the file has, so some page is in use twice", number, bucket)
        return _Node(number, start, start + (1 + overflow) * self.meta.page_size, bucket)

    def _check_freelist(self) -> None:
        if self.meta.freelist == _NO_FREELIST:
            return
        node = self._page(self.meta.freelist, None)
        _number, flags, count, _overflow = _HEADER.unpack(self._read(node.start, _HEADER.size))
        start = node.start + _HEADER.size
        if count == _LONG_FREELIST:
            (count,) = _NUMBER.unpack(self._read(start, _NUMBER.size))
            start += _NUMBER.size
        if flags != _FREELIST or start + count * _NUMBER.size > node.end:
            raise Damaged("freelist", "should list the free pages, and does not", node.page)
        for offset in range(start, start + count * _NUMBER.size, _NUMBER.size):
            (free,) = _NUMBER.unpack(self._read(offset, _NUMBER.size))
            if not 2 <= free < self.meta.pages:
                raise Damaged("freelist", f"lists page {free} as free, which the file does not have", node.page)

    def _walk_bucket(self, root: _Node, depth: int) -> None:
        for entry in self._entries(root, depth=depth):
            if entry.is_bucket:
                self._walk_bucket(self._root_of(entry), depth + 1)
            elif root.bucket == b"key" and depth == 1 and not self._is_message(entry):
                raise Damaged("page", "has a record that is garbled", entry.page, root.bucket)

    def _is_message(self, entry: _Entry) -> bool:
        """etcd decodes every revision as it starts. The bytes of the keys and values themselves are skipped."""
        at = entry.start
        while at < entry.end:
            head = self._read(at, min(_LONGEST_HEAD, entry.end - at))
            try:
                fields, used = head_of(head)
            except ValueError:
                return False
            if 0 in fields:
                return False
            at += used + fields.get(1, fields.get(5, 0))
        return at == entry.end

    def _named(self, name: bytes) -> _Node:
        for entry in self._entries(self._page(self.meta.root, None)):
            if entry.key == name and entry.is_bucket:
                return self._root_of(entry)
        raise Damaged("foreign", f"it lacks etcd's bucket {name.decode()}")

    def _root_of(self, bucket: _Entry) -> _Node:
        size = bucket.end - bucket.start
        root = _BUCKET.unpack(self._read(bucket.start, _BUCKET.size))[0] if size >= _BUCKET.size else 0
        if root:
            return self._page(root, bucket.key)
        if size < _BUCKET.size + _HEADER.size:
            raise Damaged("page", "has too little room for the bucket", bucket.page, bucket.key)
        return _Node(bucket.page, bucket.start + _BUCKET.size, bucket.end, bucket.key, inline=True)

    def _entries(
        self, node: _Node, low: bytes = b"", high: Optional[bytes] = None, depth: int = 0, backwards: bool = False
    ) -> Iterator[_Entry]:
        """Those below a node, whose keys must be from `low` to before `high`. `backwards` begins at the last."""
        _number, flags, count, _overflow = _HEADER.unpack(self._read(node.start, _HEADER.size))
        if depth > _DEEPEST:
            raise Damaged("loop", "leads back to itself", node.page, node.bucket)
        if flags != _LEAF and (flags != _BRANCH or node.inline or not count):
            raise Damaged("page", "is neither a leaf nor a branch", node.page, node.bucket)
        self._check_elements(node, flags, count, low, high)
        for index in reversed(range(count)) if backwards else range(count):
            entry, child = self._element(node, flags, index)
            if flags == _LEAF:
                yield entry
            else:
                limit = self._element(node, flags, index + 1)[0].key if index + 1 < count else high
                yield from self._entries(self._page(child, node.bucket), entry.key, limit, depth + 1, backwards)

    def _check_elements(self, node: _Node, flags: int, count: int, low: bytes, high: Optional[bytes]) -> None:
        used, previous = node.start + _HEADER.size + count * _LEAF_ELEMENT.size, b""
        if used > node.end:
            raise Damaged("page", f"claims {count} entries, for which it has no room", node.page, node.bucket)
        for index in range(count):
            entry = self._element(node, flags, index)[0]
            if entry.start - len(entry.key) < used:
                raise Damaged("page", "has entries that overlap", node.page, node.bucket)
            if entry.key <= previous or entry.key < low or (high is not None and entry.key >= high):
                raise Damaged("order", "has a key that is out of order", node.page, node.bucket)
            used, previous = entry.end, entry.key

    def _element(self, node: _Node, flags: int, index: int) -> Tuple[_Entry, int]:
        """With the page that it leads to, in a branch."""
        offset = node.start + _HEADER.size + index * _LEAF_ELEMENT.size
        data = self._read(offset, _LEAF_ELEMENT.size)
        kind = value_size = child = 0
        if flags == _LEAF:
            kind, position, key_size, value_size = _LEAF_ELEMENT.unpack(data)
        else:
            position, key_size, child = _BRANCH_ELEMENT.unpack(data)
        value = offset + position + key_size
        if kind > (0 if node.inline else _IS_BUCKET) or key_size > _LONGEST_KEY or value + value_size > node.end:
            raise Damaged("page", "has an entry that is garbled", node.page, node.bucket)
        key = self._read(offset + position, key_size)
        return _Entry(key, kind == _IS_BUCKET, value, value + value_size, node.page), child
