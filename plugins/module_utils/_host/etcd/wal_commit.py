"""Mark every entry of a copied WAL as committed.

A follower learns that an entry is committed only with the next message, so its last acknowledged write looks
uncommitted, and force-new-cluster would discard it. Never use this on a member's own files.
"""

import os
from typing import Sequence

from .crc32c import crc32c
from .rpc import encode
from .wal import segment_names
from .wal_segment import STATE, Segment


def commit_all(directory: str, last_entry: Sequence[int]) -> None:
    """Append a hard state, in place of a torn record if the WAL ends with one. `last_entry` is a term and an index."""
    newest = segment_names(directory)[-1]
    with open(newest.path, "r+b") as stream:
        segment = Segment(newest.first_index).read(stream)
        state = encode({1: last_entry[0], 2: 0, 3: last_entry[1]})
        record = encode({1: STATE, 2: crc32c(state, segment.crc), 3: state})
        padding = -len(record) % 8
        frame = len(record) | ((0x80 | padding) << 56 if padding else 0)
        stream.seek(segment.offset)
        stream.write(frame.to_bytes(8, "little") + record + bytes(padding))
        stream.truncate()
        stream.flush()
        os.fsync(stream.fileno())
