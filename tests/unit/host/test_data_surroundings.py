import fcntl
import os
import shutil

import pytest

from plugins.module_utils._host.collect import data_nearby
from plugins.module_utils._host.collect.data_rights import denials, lock_holders
from tests.unit.host.data_directory import WalWriter, examined, write_data
from tests.unit.host.database import REVISION

STRANGER = {"user": "54321", "group": "54321"}


@pytest.fixture(autouse=True)
def only_the_tests_own_directories(monkeypatch):
    monkeypatch.setattr(data_nearby, "_USUAL", ())


def others(directory):
    return {os.path.relpath(other["path"], directory.parent): other for other in examined(directory)["others"]}


def test_old_data_is_found_beside_and_below(tmp_path):
    own = write_data(tmp_path / "data", WalWriter().entries(3), ())
    write_data(tmp_path / "default.etcd")
    write_data(own / "nested", WalWriter().entries(1, term=1).snapshot(1, term=1), ())
    shutil.copytree(own / "member", own / "member.bak")
    found = others(own)
    assert {path: (other["is_copy"], other["is_fresh_restore"]) for path, other in found.items()} == {
        "default.etcd/member": (False, False),
        "data/nested/member": (False, True),
        "data/member.bak": (True, False),
    }
    assert found["default.etcd/member"]["revision"] == REVISION


def test_data_in_use_is_not_old_and_its_holder_is_named(tmp_path):
    database = write_data(tmp_path / "etcd-events") / "member/snap/db"
    with database.open() as file:
        assert not lock_holders(str(database), None)
        fcntl.flock(file, fcntl.LOCK_SH)
        assert [holder["pid"] for holder in lock_holders(str(database), None)] == [os.getpid()]
        assert not lock_holders(str(database), os.getpid())
        assert not others(tmp_path / "etcd")


def test_a_closed_directory_above_hides_no_denial_below(tmp_path):
    data = write_data(tmp_path / "outer/inner/data")
    tmp_path.chmod(0o755)
    for path in (tmp_path / "outer", data.parent, data):
        path.chmod(0o700)
    found = denials(str(data), str(data / "member/wal"), {**STRANGER, "mounts": [str(tmp_path)]}, None)
    assert [os.path.relpath(each["path"], tmp_path) for each in found] == ["outer", "outer/inner", "outer/inner/data"]


def test_the_outermost_denial_comes_first(tmp_path):
    data = write_data(tmp_path / "above/data")

    def first():
        found = denials(str(data), str(data / "member/wal"), {**STRANGER, "mounts": [str(tmp_path)]}, None)
        return (os.path.relpath(found[0]["path"], tmp_path), found[0]["to"]) if found else None

    for path in (tmp_path, *tmp_path.rglob("*")):
        path.chmod(0o777)
    assert first() is None
    (data / "member/snap/db").chmod(0o644)
    assert first() == ("above/data/member/snap/db", "write")
    data.parent.chmod(0o700)
    assert first() == ("above", "enter")


@pytest.mark.parametrize(
    ("line", "source"),
    [
        ("UUID=ab-12 /no/such\\040disk ext4 defaults,nofail 0 2", "UUID=ab-12"),
        ("//user:word@server/share /no cifs", "a file system"),
        ("/dev/sdb1 /no/such\\040disk ext4 noauto 0 2", None),
        ("#/dev/sdb1 /no/such\\040disk ext4 defaults", None),
        ("/dev/sdb1 /no/such ext4 defaults", None),
        ("/dev/sda1 / ext4 defaults", None),
    ],
)
def test_only_a_missing_mount_above_the_data_counts(monkeypatch, line, source):
    monkeypatch.setattr(data_nearby, "peek", lambda path: line if path == "/etc/fstab" else "")
    assert (data_nearby.unmounted_under("/no/such disk/etcd") or {}).get("source") == source


@pytest.mark.parametrize("link", ["store", "store/etcd", "store/etcd/member"])
def test_a_broken_symlink_on_the_way_is_named(tmp_path, link):
    (tmp_path / link).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / link).symlink_to(tmp_path / "gone")
    found = examined(tmp_path / "store/etcd")["broken_link"]
    assert found == {
        "path": f"{tmp_path}/{link}",
        "target": f"{tmp_path}/gone",
    }
    (tmp_path / "gone").mkdir()
    assert examined(tmp_path / "store/etcd")["broken_link"] is None
