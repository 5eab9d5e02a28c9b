"""The tools of a restore: which one is taken, what it is told, and what the scratch copy of a WAL gets."""

import random
from types import SimpleNamespace

import pytest

from plugins.module_utils._host.apply import etcd_programs, lock
from plugins.module_utils._host.apply.restore import examining, staging
from plugins.module_utils._host.etcd.wal import Wal
from plugins.module_utils._host.etcd.wal_commit import commit_all
from plugins.module_utils._host.protocol import Programs, Setup
from tests.unit.host.data_directory import TERM, WalWriter, message, write_data
from tests.unit.host.database import DATABASE, SNAPSHOT


def install(directory, **programs):
    directory.mkdir(parents=True, exist_ok=True)
    for name, said in programs.items():
        (directory / name).write_text(f"#!/bin/sh\necho '{said}'\n")
        (directory / name).chmod(0o755)


@pytest.fixture
def path(tmp_path, monkeypatch):
    """The only directory on the PATH."""
    directory = tmp_path / "path"
    monkeypatch.setattr(lock, "HOME", str(tmp_path / "run"))
    monkeypatch.setenv("PATH", str(directory))
    monkeypatch.setattr("plugins.module_utils._host.system.commands._EXTRA_PATH", ())
    return directory


def tool_of(programs):
    with etcd_programs.found(programs) as found:
        return found.release, found.restore_tool


def test_etcd_3_6_is_restored_by_etcdutl_alone_which_its_image_may_lack(tmp_path, path):
    image = tmp_path / "layer/usr/local/bin"
    install(image, etcd="etcd Version: 3.6.4", etcdctl="etcdctl version: 3.6.4")
    install(path, docker=f"{tmp_path}/top:{tmp_path}/layer", etcdutl="etcdutl version: 3.5.21")
    assert tool_of(Programs("", "etcd:latest", None)) == ((3, 6), None)
    install(path, etcdutl="etcdutl version: 3.6.1")
    assert tool_of(Programs("", "etcd:latest", None)) == ((3, 6), str(path / "etcdutl"))


def test_a_tool_that_can_bump_comes_before_the_members_own(tmp_path, path):
    install(tmp_path / "bin", etcd="etcd Version: 3.5.6", etcdutl="etcdutl version: 3.5.6")
    programs = Programs(str(tmp_path / "bin/etcd"), None, (3, 5))
    assert tool_of(programs)[1] == str(tmp_path / "bin/etcdutl")
    install(path, etcdctl="etcdctl version: 3.5.16 --bump-revision")
    assert tool_of(programs)[1] == str(path / "etcdctl")


@pytest.mark.parametrize(("revision", "more"), [(160, []), (1151, ["--bump-revision=1000", "--mark-compacted"])])
def test_the_bump_counts_from_the_newest_key_and_the_hash_is_never_skipped(tmp_path, revision, more):
    (tmp_path / "snapshot").write_bytes(SNAPSHOT)
    restoration = SimpleNamespace(id="r", initial_cluster="a=u", snapshot_revision=160, revision=revision)
    instruction = SimpleNamespace(restoration=restoration, name="a", peer_urls=["u"])
    flags = staging._flags(instruction, str(tmp_path / "snapshot"))
    identity = ["--name=a", "--initial-advertise-peer-urls=u", "--initial-cluster=a=u"]
    assert flags == [*identity, "--initial-cluster-token=restored-r", *more]


@pytest.mark.parametrize("seed", range(20))
def test_the_copy_of_a_wal_ends_committed_whatever_its_tail(tmp_path, seed):
    rng = random.Random(seed)
    wal = WalWriter().entries(rng.randint(1, 40), size=rng.randint(0, 300))
    for wal.index in range(wal.index + 1, wal.index + 1 + rng.randint(0, 3)):  # noqa: B020
        wal.record(2, message(0, TERM, wal.index, b"v" * rng.randint(0, 50)))
    if rng.random() < 0.3:
        wal._begin(wal.index + 1)
    wal.segments[wal.name] += rng.choice([b"", (1000).to_bytes(8, "little") + b"torn"])
    directory = write_data(tmp_path, wal, ()) / "member/wal"
    last = examining.last_entry(Setup(data_dir=str(tmp_path)))
    assert last == [TERM, wal.index]
    commit_all(str(directory), last)
    reader = Wal(str(directory))
    reader.read(float("inf"))
    facts = reader.facts(str(tmp_path), float("inf"))
    assert (facts["commit"], facts["last_index"], facts["damage"], facts["torn_at"]) == (
        wal.index,
        wal.index,
        None,
        None,
    )


@pytest.mark.parametrize("seed", range(20))
def test_any_bytes_are_a_snapshot_or_an_error_with_its_name(tmp_path, seed):
    rng, file = random.Random(seed), tmp_path / "some.db"
    file.write_bytes(rng.choice([b"", DATABASE, SNAPSHOT[: rng.randrange(len(SNAPSHOT))], rng.randbytes(544)]))
    assert str(file) in examining.describe_snapshot(str(file))["error"]
    file.write_bytes(SNAPSHOT)
    assert examining.describe_snapshot(str(file))["version"] == "3.5.0"
