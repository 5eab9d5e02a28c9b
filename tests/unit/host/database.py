"""A snapshot from etcd 3.5.16, taken after 150 writes and a defragmentation. Three values fill several pages."""

import gzip
import hashlib
from pathlib import Path

PAGE = 4096
SNAPSHOT = gzip.decompress(Path(__file__).with_name("snapshot.db.gz").read_bytes())
DATABASE = SNAPSHOT[:-32]
REVISION = 151


def with_hash(database):
    return database + hashlib.sha256(database).digest()


def overwritten(offset, data, database=DATABASE):
    return database[:offset] + data + database[offset + len(data) :]
