import os
import random
import struct
import tracemalloc

import pytest

from plugins.module_utils._host.etcd import bolt
from tests.unit.host.database import DATABASE, PAGE, REVISION, SNAPSHOT, overwritten

HEADERS = {number: struct.unpack_from("=QHHI", DATABASE, number * PAGE) for number in range(len(DATABASE) // PAGE)}
BRANCH = max(number for number, header in HEADERS.items() if header[:2] == (number, 1))
LEAVES = [struct.unpack_from("=Q", DATABASE, BRANCH * PAGE + 24 + 16 * index)[0] for index in range(HEADERS[BRANCH][2])]


@pytest.fixture
def damage(tmp_path):
    def find(data, trailer=0):
        (tmp_path / "db").write_bytes(data)
        found = bolt.find_damage(str(tmp_path / "db"), trailer)
        bolt.progress_of(str(tmp_path / "db"))
        assert (tmp_path / "db").read_bytes() == data
        return found

    return find


def with_meta(**changes):
    """Both meta pages, with a checksum that fits."""
    names = ("magic", "version", "page_size", "flags", "root", "sequence", "freelist", "pages", "transaction")
    data = DATABASE
    for offset in (16, PAGE + 16):
        stated = dict(zip(names, struct.unpack_from("=IIIIQQQQQ", data, offset), strict=True))
        meta, checksum = struct.pack("=IIIIQQQQQ", *(stated | changes).values()), 0xCBF29CE484222325
        for byte in meta:
            checksum = (checksum ^ byte) * 0x100000001B3 % (1 << 64)
        data = overwritten(offset, meta + struct.pack("=Q", checksum), data)
    return data


def test_a_real_database_is_whole_and_tells_how_far_it_has_come(damage, tmp_path):
    assert damage(DATABASE) is None and damage(SNAPSHOT, trailer=32) is None
    progress = bolt.progress_of(str(tmp_path / "db"))
    assert progress.revision == REVISION < progress.consistent_index < REVISION + 10


def test_one_meta_page_is_enough_as_it_is_for_etcd(damage):
    assert damage(overwritten(0, bytes(PAGE))) is None
    assert damage(overwritten(0, bytes(2 * PAGE))).kind == "meta"


@pytest.mark.parametrize("page", [BRANCH, *LEAVES])
def test_a_lost_page_is_named_with_its_bucket(damage, page):
    for filling in (bytes(PAGE), random.Random(page).randbytes(PAGE)):
        found = damage(overwritten(page * PAGE, filling))
        assert (found.kind, found.page, found.bucket) == ("page", page, "key")
        assert str(found).startswith(f"page {page} of the bucket key is overwritten")


@pytest.mark.parametrize("size", [0, 1, 79, PAGE, len(DATABASE) // 2, len(DATABASE) - 1])
def test_a_file_that_is_cut_short_is_damaged(damage, size):
    assert damage(DATABASE[:size]).kind == ("truncated" if size >= 80 else "meta")


@pytest.mark.parametrize(
    "offset, data, words",
    [
        (BRANCH * PAGE + 24, struct.pack("=Q", BRANCH), "out of order"),
        (BRANCH * PAGE + 24, struct.pack("=Q", LEAVES[1]), "out of order"),
        (BRANCH * PAGE + 24, struct.pack("=Q", 1 << 60), "not among"),
        (BRANCH * PAGE + 10, struct.pack("=H", 0), "neither"),
        (BRANCH * PAGE + 10, struct.pack("=HI", 1, 0) + struct.pack("=IIQ", 16, 1, BRANCH) + b"a", "in use twice"),
        (LEAVES[1] * PAGE + 8, struct.pack("=H", 16), "neither"),
        (LEAVES[1] * PAGE + 10, b"\xff\xff", "no room"),
        (LEAVES[1] * PAGE + 12, b"\xff" * 4, "past the end"),
        (LEAVES[1] * PAGE + 28, b"\xff" * 4, "garbled"),
        (LEAVES[1] * PAGE + 20, bytes(4), "overlap"),
    ],
)
def test_loops_and_wild_numbers_are_damage(damage, offset, data, words):
    assert words in str(damage(overwritten(offset, data)))


def test_a_loop_in_a_large_file_ends_before_the_stack_does(damage):
    loop = struct.pack("=HI", 1, 0) + struct.pack("=IIQ", 16, 1, BRANCH) + b"a"
    assert damage(overwritten(BRANCH * PAGE + 10, loop, with_meta(pages=2000)).ljust(2000 * PAGE, b"\0")).kind == "loop"


@pytest.mark.parametrize(
    "changes, kind",
    [
        ({"pages": 1 << 62}, "truncated"),
        ({"page_size": 0}, "meta"),
        ({"root": 0}, "page"),
        ({"root": BRANCH}, "foreign"),
        ({"freelist": BRANCH}, "freelist"),
    ],
)
def test_a_meta_page_is_not_believed_for_its_checksum(damage, changes, kind):
    assert damage(with_meta(**changes)).kind == kind


def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "db")
    assert bolt.find_damage(str(tmp_path / "db")).kind == "foreign"


def test_the_file_is_not_held_in_memory(tmp_path):
    (tmp_path / "db").write_bytes(DATABASE)
    tracemalloc.start()
    try:
        assert bolt.find_damage(str(tmp_path / "db")) is None
        assert tracemalloc.get_traced_memory()[1] < len(DATABASE) / 2
    finally:
        tracemalloc.stop()


def test_no_bytes_make_it_raise(damage):
    generator, kinds = random.Random(1), set()
    for _ in range(300):
        data = DATABASE
        for _ in range(generator.randint(1, 4)):
            offset = generator.choice(list(HEADERS)) * PAGE + generator.randrange(generator.choice((32, 400)))
            junk = generator.choice((b"\xff" * 4, bytes(4), bytes([generator.randrange(32)]), generator.randbytes(8)))
            data = overwritten(offset, junk, data)
        found = damage(data)
        kinds.add(found and found.kind)
    assert kinds >= {None, "page", "order"}
