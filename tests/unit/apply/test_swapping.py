"""The moves of a restore and of its rollback, wherever the data lies, and killed before any one of them."""

import errno
import itertools
import os
from types import SimpleNamespace

import pytest

from plugins.module_utils._host.apply import journal, stop
from plugins.module_utils._host.apply.restore import places, records, swapping
from plugins.module_utils._host.errors import StepFailed
from plugins.module_utils._host.etcd.storage import has_wal, wal_identity
from plugins.module_utils._host.protocol import Setup, SwapBack, SwapData, Target
from plugins.module_utils._host.restore_states import STOPPING
from tests.unit.host.data_directory import WalWriter, aged, write_data
from tests.unit.host.database import REVISION

LAYOUTS = [
    "plain",
    "empty",
    "mount point",
    "linked member",
    "wal-dir",
    "mounted wal-dir",
    "linked wal",
    "wal-dir inside",
]


class Killed(BaseException):
    pass


RENAME = os.rename


def _within_a_disk(source, destination):
    if ".aside-" in str(destination):
        raise OSError(errno.EXDEV, "Invalid cross-device link")
    RENAME(source, destination)


class Member:
    def __init__(self, root, layout, monkeypatch):
        self.data, self.wal, wal_dir = root / "etcd", root / "etcd/member/wal", None
        self.context = SimpleNamespace(run="run", notes=[])
        monkeypatch.setattr(journal, "HOME", str(root / "state"))
        monkeypatch.setattr(stop, "check_is_kept_stopped", lambda _target: None)
        monkeypatch.setattr(os, "fsync", lambda _descriptor: None)
        monkeypatch.setattr(os, "rename", _within_a_disk if "mount" in layout else RENAME)
        if layout != "empty":
            write_data(self.data, aged())
        if layout == "linked member":
            (root / "disk").mkdir()
            (self.data / "member").symlink_to((self.data / "member").rename(root / "disk/member"))
        elif "wal" in layout:
            moved = self.wal.rename(self.data / "member/log" if "inside" in layout else root / "wal")
            self.wal, wal_dir = (self.wal, self.wal.symlink_to(moved)) if "linked" in layout else (moved, str(moved))
        self.setup = Setup(data_dir=str(self.data), wal_dir=wal_dir)
        self.target = Target("etcd.service", "etcd", before=self.setup)
        stage = root / places.places_of(self.setup).stage
        write_data(stage / "data", WalWriter(0xB1, 0xD1).entries(3), ())
        self.record = {"id": "r", "member": "m", "state": STOPPING, "runs": [], "command": "restore"}
        self.record.update(data_dir=str(self.data), snapshot_revision=1, revision=REVISION + 1)
        records.save(self.record)

    def swap(self, **fields):
        swapping.swap(self.context, SwapData("r", "m", self.target, None, **fields))

    def swap_back(self):
        swapping.swap_back(self.context, SwapBack("r", "m", self.target))

    def files(self):
        paths = [*(self.data / "member/snap").glob("*"), *self.wal.glob("*.wal")]
        return {path.name: path.read_bytes() for path in paths}


def is_killed(monkeypatch, renames, work):
    real, counter = os.rename, itertools.count()

    def rename(source, destination):
        if next(counter) == renames:
            raise Killed
        real(source, destination)

    with monkeypatch.context() as patch:
        patch.setattr(os, "rename", rename)
        try:
            work()
        except Killed:
            return True
    return False


@pytest.mark.parametrize("ending", ["finish", "roll back", "roll back twice"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_swap_that_is_killed_anywhere_is_finished_or_taken_back(tmp_path, monkeypatch, layout, ending):
    for renames in itertools.count():
        member = Member(tmp_path.resolve() / str(renames), layout, monkeypatch)
        old = member.files()
        if ending == "roll back twice":
            member.swap()
        was_killed = is_killed(monkeypatch, renames, member.swap_back if ending == "roll back twice" else member.swap)
        is_whole = member.files() == old or (len(member.files()) == 2 and has_wal(*member.setup[6:8]))
        assert is_whole or records.why_half_swapped(str(member.data))
        if ending == "finish":
            member.swap()
            assert wal_identity(str(member.wal)) == ("b1", "d1") and len(member.files()) == 2
            assert ("linked wal" in layout) == member.wal.is_symlink()
        member.swap_back()
        assert member.files() == old and not records.why_half_swapped(str(member.data))
        if not was_killed:
            break
    assert renames > 2


def test_a_swap_whose_rename_always_fails_is_still_taken_back(tmp_path, monkeypatch):
    member = Member(tmp_path.resolve(), "wal-dir", monkeypatch)
    old = member.files()

    def rename(source, destination):
        if str(source).endswith("etcd/member"):
            raise PermissionError(errno.EPERM, "Operation not permitted")
        RENAME(source, destination)

    monkeypatch.setattr(os, "rename", rename)
    with pytest.raises(PermissionError):
        member.swap()
    member.swap_back()
    assert member.files() == old and sorted(path.name for path in member.wal.iterdir()) == sorted(aged().segments)


def test_on_a_mount_point_the_old_data_stays_inside(tmp_path, monkeypatch):
    member = Member(tmp_path.resolve(), "mount point", monkeypatch)
    member.swap()
    assert sorted(path.name for path in member.data.iterdir()) == ["aside-run", "member"]


def test_nothing_moves_if_the_old_cluster_has_passed_the_bumped_revision(tmp_path, monkeypatch):
    member = Member(tmp_path.resolve(), "plain", monkeypatch)
    old = member.files()
    records.save({**member.record, "revision": REVISION})
    with pytest.raises(StepFailed, match="has reached revision 151"):
        member.swap()
    assert member.files() == old


def test_data_that_has_appeared_meanwhile_is_not_overwritten(tmp_path, monkeypatch):
    member = Member(tmp_path.resolve(), "plain", monkeypatch)
    assert is_killed(monkeypatch, 3, member.swap)
    (member.data / "member").mkdir()
    with pytest.raises(StepFailed, match="has appeared since"):
        member.swap()


@pytest.mark.parametrize(("text", "words"), [("{", "is damaged"), ('{"format": 2}', "has format 2")])
def test_records_that_cannot_be_read_are_not_overwritten(tmp_path, monkeypatch, text, words):
    monkeypatch.setattr(journal, "HOME", str(tmp_path))
    (tmp_path / "restorations.json").write_text(text)
    with pytest.raises(StepFailed, match=words):
        records.save({"id": "r", "member": "m"})
    assert records.overview() == [] and (tmp_path / "restorations.json").read_text() == text
