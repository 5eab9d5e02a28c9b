"""A host's part in a backup. The members and systemd are stood in for."""

import hashlib
import json
import os
import random
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from plugins.module_utils._host.apply import detached, etcd_programs, lock, scratch_etcd, snapshot, snapshot_sources
from plugins.module_utils._host.apply.backup import drill, saving, scheduled, shelf, sources, timer_state
from plugins.module_utils._host.errors import StepFailed
from plugins.module_utils._host.etcd.maintenance import Hash
from plugins.module_utils._host.protocol import BackupJob, ListBackups, SaveBackups, SetBackupTimer
from plugins.module_utils._host.system.commands import Result
from tests.tools.installing import CHECKOUT
from tests.unit.apply.test_snapshot import RUBBLE, Member, given
from tests.unit.host.database import DATABASE, REVISION, SNAPSHOT, with_hash
from tests.unit.simulation.backups import stand_in_for_systemd

LISTED = [{"id": name, "name": name, "peer_urls": [], "client_urls": [name], "is_learner": False} for name in "abc"]
DOCUMENTED = json.loads(re.search(r"(?s)```json\n(.*?)```", (CHECKOUT / "docs/backup.md").read_text())[1])


@pytest.fixture
def host(carry_out, tmp_path, monkeypatch):
    members, hashed, directory = {name: Member(name) for name in "abc"}, [], tmp_path / "backups"
    for member in members.values():
        member.members = lambda: LISTED

    def hasher(name):
        return lambda *_: hashed.append(name) or given(members[name].hash)

    hashers = SimpleNamespace(of=lambda entries, _own: {each["id"]: hasher(each["id"]) for each in entries})
    monkeypatch.setattr(sources, "Hashers", lambda *_: hashers)
    monkeypatch.setattr(snapshot_sources, "Maintenance", lambda access, *_: members[access["client_urls"][0]])
    monkeypatch.setattr(snapshot, "_RESERVE", 0)
    monkeypatch.setattr("time.sleep", lambda _seconds: None)
    member = {"access": {"client_urls": ["a"]}, "data_dir": "", "cluster_id": "c1", "voters": LISTED[1:]}
    job = BackupJob([member], str(directory), 2, None, 30)

    def save(**changes):
        return carry_out(SaveBackups("saved", job._replace(**changes)))["outputs"]["saved"]

    def shelve(day, revision=1, **changes):
        """An earlier backup."""
        directory.mkdir(exist_ok=True)
        (tmp_path / "new").write_bytes(SNAPSHOT)
        facts = {"time": f"2020-01-0{day}T00:00:00Z", "revision": revision, "cluster_id": "c1", "bytes": len(SNAPSHOT)}
        facts["sha256"] = hashlib.sha256(SNAPSHOT).hexdigest()
        backup = shelf.put(str(tmp_path / "new"), str(directory), DOCUMENTED | facts)
        Path(f"{backup.path}.json").write_text(json.dumps(backup.manifest | changes))
        return Path(backup.path)

    def files():
        return set(directory.iterdir())

    return SimpleNamespace(**members, hashed=hashed, job=job, save=save, shelve=shelve, files=files)


def manifest_of(outcome):
    assert outcome["failures"] == []
    return shelf.verify(*outcome["paths"]).manifest


def test_a_backup_is_for_root_alone_and_has_the_documented_manifest(host):
    manifest = manifest_of(host.save())
    assert manifest.keys() == DOCUMENTED.keys() and manifest["members"] == LISTED
    assert (manifest["revision"], manifest["sha256"]) == (REVISION, hashlib.sha256(SNAPSHOT).hexdigest())
    assert {path.name: path.stat().st_mode & 0o777 for path in host.files()} == {
        manifest["file"]: 0o600,
        manifest["file"] + ".json": 0o600,
    }
    assert shelf.name_for(DOCUMENTED) == DOCUMENTED["file"]


def test_a_majority_that_agrees_spares_the_rest_a_hash(host):
    assert manifest_of(host.save())["agreeing_ids"] == host.hashed == ["a", "b"]


@pytest.mark.parametrize(
    ("member", "fault", "source", "agreeing"),
    [
        ("a", {"hash": Hash(8, (0, 50))}, "b", "bc"),
        ("b", {"hash": Hash(8, (0, 50))}, "a", "ac"),
        ("a", {"hash": None}, "b", "bc"),
        ("a", {"state": None}, "b", "bc"),
        ("b", {"corrupt": ["a"]}, "b", "bc"),
        ("a", {"sends": SNAPSHOT[:-1]}, "b", "ab"),
        ("a", {"sends": with_hash(RUBBLE)}, "b", "ab"),
        ("a", {"sends": None}, "b", "ab"),
    ],
    ids=lambda value: "".join(value),
)
def test_the_snapshot_comes_from_a_sound_member_of_the_majority(host, member, fault, source, agreeing):
    vars(getattr(host, member)).update(fault)
    manifest = manifest_of(host.save())
    assert (manifest["source_id"], manifest["agreeing_ids"]) == (source, list(agreeing))


def test_a_corrupt_member_that_has_blamed_others_is_still_outvoted(host):
    host.a.hash, host.a.corrupt = Hash(8, (0, 50)), ["b"]
    assert manifest_of(host.save())["source_id"] == "c"
    host.a.corrupt = ["b", "c"]
    assert "the member here holds other data" in host.save()["failures"][0]


def test_a_member_whose_client_port_is_closed_still_counts_against_ours(host):
    host.b.state = host.c.state = None
    assert manifest_of(host.save())["agreeing_ids"] == ["a", "b"]
    host.a.hash = Hash(8, (0, 50))
    assert "the member here holds other data" in host.save()["failures"][0]


def test_where_nothing_can_be_compared_the_manifest_says_so(host):
    host.a.hash = host.b.hash = host.c.hash = None
    assert manifest_of(host.save())["agreeing_ids"] == ["a"]


def test_only_the_hosts_own_member_may_lead_to_another_cluster(host):
    for member in (host.a, host.b, host.c):
        member.state = member.state._replace(cluster_id="c2")
    assert manifest_of(host.save())["cluster_id"] == "c2"
    host.a.state = None
    assert "member b belongs to another cluster" in host.save()["failures"][0]


def test_a_backup_that_fails_removes_nothing_leaves_nothing_and_runs_no_command(host, tmp_path):
    for day in (1, 2, 3):
        host.shelve(day)
    before = host.files()
    host.a.sends = host.b.sends = host.c.sends = with_hash(RUBBLE)
    assert host.save(keep=1, command=f"touch {tmp_path}/ran")["failures"][0].startswith("No member gave a sound")
    assert host.files() == before and not (tmp_path / "ran").exists()


def test_a_backup_leaves_etcd_room_for_a_second_database(host, tmp_path, monkeypatch):
    for member in (host.a, host.b, host.c):
        member.state = member.state._replace(database_bytes=100 << 20)
    monkeypatch.setattr(shutil, "disk_usage", lambda _path: SimpleNamespace(free=150 << 20))
    assert host.save()["failures"] == []
    beside = [{**host.job.members[0], "data_dir": str(tmp_path)}]
    assert "has 150 MiB free, and a snapshot needs 200" in host.save(members=beside)["failures"][0]


def test_the_oldest_go_but_never_the_highest_revision_or_the_new_one(host):
    furthest, *rest = host.shelve(1, revision=REVISION + 1), host.shelve(2), host.shelve(3), host.shelve(4)
    rest[0].unlink()
    (new,) = host.save(keep=2)["paths"]
    assert host.files() == {Path(f"{path}{end}") for path in (furthest, rest[2], new) for end in ("", ".json")}


def test_a_clock_that_was_set_back_does_not_cost_the_new_backup(host, monkeypatch):
    host.shelve(1)
    monkeypatch.setattr("time.gmtime", lambda: (1999, 1, 1, 0, 0, 0, 0, 1, 0))
    assert manifest_of(host.save(keep=1))["time"].startswith("1999")


def test_only_our_own_files_are_pruned(host, tmp_path):
    host.shelve(1, host="another")
    host.shelve(2, format=2)
    host.shelve(3).write_bytes(b"somebody else's")
    Path(f"{host.shelve(4)}.json").unlink()
    renamed = host.shelve(5)
    for end in ("", ".json"):
        os.rename(f"{renamed}{end}", renamed.with_name(f"before-upgrade.db{end}"))
    link = host.shelve(6)
    link.symlink_to(link.rename(tmp_path / "elsewhere.db"))
    link.with_name("notes.db.json").write_text("{}")
    other_cluster = host.shelve(7, cluster_id="c2")
    for end in ("", ".json"):
        os.rename(
            f"{other_cluster}{end}", f"{other_cluster.with_name(other_cluster.name.replace('-c1-', '-c2-'))}{end}"
        )
    before = host.files()
    assert host.save(keep=1)["failures"] == []
    assert before < host.files()


def test_the_listing_is_by_time_and_names_what_is_unusable(host, carry_out):
    paths = [str(host.shelve(day)) for day in (1, 2)]
    newer = host.shelve(3, format=2)
    answer = carry_out(ListBackups("found", host.job.directory))
    assert [each["path"] for each in answer["outputs"]["found"]] == paths
    assert answer["notes"] == [
        f"The manifest {newer}.json has format 2, and this release reads up to 1. Upgrade raftmend.etcd."
    ]
    assert carry_out(ListBackups("found", "/does/not/exist"))["outputs"] == {"found": []}


def test_a_snapshot_is_verified_with_or_without_a_manifest(host):
    path = host.shelve(1, later_field="is ignored")
    assert shelf.verify(str(path)).progress.revision == REVISION
    for content, why in (
        (SNAPSHOT[:-512], "has .* bytes, and its manifest says"),
        (DATABASE + bytes(32), "does not match its hash"),
        (with_hash(RUBBLE), "is damaged"),
    ):
        path.write_bytes(content)
        with pytest.raises(StepFailed, match=f"^{path} {why}"):
            shelf.verify(str(path))
    path = host.shelve(2, sha256="0" * 64)
    with pytest.raises(StepFailed, match="not the one that its manifest describes"):
        shelf.verify(str(path))
    os.unlink(f"{path}.json")
    assert shelf.verify(str(path)).manifest is None


def test_any_manifest_is_read_or_refused_by_name(host):
    path, rng = host.shelve(1), random.Random(1)
    place, text = Path(f"{path}.json"), json.dumps(DOCUMENTED)
    wrong = [json.dumps(DOCUMENTED | {name: value}) for name in DOCUMENTED for value in (None, 1.5, {}, True)]
    wrong += [*(text[: rng.randrange(len(text))] for _ in range(50)), "[]", "[" * 100_000, "\udcff"]
    wrong += [json.dumps(DOCUMENTED | change) for change in ({"members": [{}]}, {"time": "yesterday"})]
    for each in wrong:
        place.write_bytes(each.encode("utf-8", "surrogateescape"))
        with pytest.raises(StepFailed, match=f"^The manifest {place} "):
            shelf.read_manifest(str(path))


def test_the_command_gets_the_verified_files_and_their_names_stay_text(host, tmp_path):
    command = f'cat "$RAFTMEND_BACKUP_FILE" >{tmp_path}/sent; test -s "$RAFTMEND_BACKUP_MANIFEST"'
    assert host.save(command=command, directory=str(tmp_path / "two words; $(false)"))["failures"] == []
    assert (tmp_path / "sent").read_bytes() == SNAPSHOT


@pytest.mark.parametrize(("end", "how"), [("false\ntrue", "ended with status 1"), ("sleep 99", "was ended after 1 s")])
def test_a_command_that_fails_keeps_the_backup_and_its_secrets(host, tmp_path, end, how):
    outcome = host.save(command=f"echo hunter2\n{end}", seconds=1)
    assert how in outcome["failures"][0] and "hunter2" not in str(outcome)
    assert shelf.verify(*outcome["paths"]) and (tmp_path / "state/backup/command.log").read_text() == "hunter2\n"


def test_two_backups_never_share_the_unfinished_file(host):
    with lock.saving_backups(0):
        assert host.save(seconds=0)["failures"] == ["Another backup is still at work here."]


def test_a_long_transfer_tells_how_far_it_has_come(host, monkeypatch):
    told = []
    monkeypatch.setattr(saving, "_PROGRESS_SECONDS", 0)
    monkeypatch.setattr(saving, "tell_progress", told.append)
    host.a.state = host.a.state._replace(database_bytes=3 << 20)
    host.save()
    assert told == ["0 of 3 MiB received", "0 MiB received; now its pages are verified"]


def test_progress_reaches_the_controller_while_the_step_works(carry_out):
    os.makedirs(lock.answers())
    with open(detached._path("step"), "w") as answer:
        lock.acquire(answer, 0)
        detached.tell_progress("1 of 2 MiB received")
        assert detached.answer_of("step", 600) == {"working": True, "progress": "1 of 2 MiB received"}
        assert detached.answer_of("step", 0) == {"working": True}


def test_the_timer_misses_no_backup_that_the_command_has_moved(host, carry_out, tmp_path, monkeypatch):
    stand_in_for_systemd(monkeypatch.setattr)
    carry_out(SetBackupTimer(host.job._replace(command=f'mv "$RAFTMEND_BACKUP_FILE" {tmp_path}'), "daily", ""))
    assert scheduled.main() == 0 and timer_state.overview()["missing"] == []


def test_the_timer_waits_for_a_run_but_not_for_ever(host, monkeypatch):
    lock.claim({"token": "theirs", "command": "repair"}, "a", 600)
    waits = []
    monkeypatch.setattr(scheduled, "time", SimpleNamespace(monotonic=lambda: sum(waits), sleep=waits.append))
    scheduled._let_a_run_end()
    assert sum(waits) == 900


def test_the_timer_notes_each_result_and_shows_no_secret(host, carry_out, tmp_path, monkeypatch):
    stand_in_for_systemd(monkeypatch.setattr)
    job = host.job._replace(command="true hunter2")
    assert carry_out(SetBackupTimer(job, "daily", ""), login={"user": "root", "password": "hunter2"})["changed"]
    assert (tmp_path / "state/backup/job.json").stat().st_mode & 0o777 == 0o600
    assert scheduled.main() == 0
    good = timer_state.overview()["good"]
    with monkeypatch.context() as later:
        later.setattr("time.gmtime", lambda: (2099, 1, 1, 0, 0, 0, 0, 1, 0))
        (successor,) = host.save(keep=1)["paths"]
    assert not os.path.exists(*good["paths"]) and timer_state.overview()["missing"] == []
    host.a.state = host.b.state = host.c.state = None
    os.unlink(successor)
    assert scheduled.main() == 1
    state = timer_state.overview()
    assert (state["good"], state["missing"], state["due"]) == (good, good["paths"], 4102444800)
    assert state["last"]["failures"] and "hunter2" not in str(state)


@pytest.mark.parametrize(
    ("status", "output", "error", "expected"),
    [
        (0, "Next elapse: Thu 1970-01-01 02:00:00 CET\n   (in UTC): Thu 1970-01-01 01:00:00 UTC\n", "", 3600),
        (0, "Normalized form: 1970-01-01 00:00:09 UTC\nNext elapse: Thu 1970-01-01 00:01:00 UTC\n", "", 60),
        (1, "", "Unknown operation 'calendar'.", None),
        (0, "Next elapse: never\n", "", "names no time in the future"),
        (1, "", "Failed to parse calendar specification 'x': Invalid argument", "is not a calendar expression"),
    ],
)
def test_systemd_says_when_the_next_backup_is_due(monkeypatch, status, output, error, expected):
    monkeypatch.setattr(timer_state, "run", lambda *_, **__: Result(status, output.encode(), error))
    if isinstance(expected, str):
        with pytest.raises(StepFailed, match=expected):
            timer_state.next_time("x")
    else:
        assert timer_state.next_time("x") == expected


def test_no_scratch_etcd_starts_without_a_network_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr("ctypes.CDLL", lambda *_, **__: SimpleNamespace(unshare=lambda _flags: -1))
    monkeypatch.setattr("fcntl.ioctl", lambda *_: None)
    monkeypatch.setattr("subprocess.Popen", lambda *_, **__: pytest.fail("etcd was started"))
    with pytest.raises(StepFailed, match="cannot have a network namespace"):
        scratch_etcd.ask("etcd", str(tmp_path), (), lambda: None, 1)


@pytest.mark.parametrize(
    ("etcd", "tools", "chosen"),
    [
        ("3.4.23", {"etcdctl": "3.4.1", "etcdutl": "3.5.1"}, "etcdctl"),
        ("3.5.16", {"etcdctl": "3.5.16", "etcdutl": "3.5.16"}, "etcdutl"),
        ("3.5.16", {"etcdctl": "3.5.16", "etcdutl": "3.6.0"}, "etcdctl"),
        ("3.6.4", {"etcdctl": "3.6.4"}, None),
    ],
)
def test_the_drill_takes_a_restore_tool_of_etcds_own_release(tmp_path, monkeypatch, etcd, tools, chosen):
    monkeypatch.setattr(etcd_programs, "which", lambda _name: None)
    for name, version in {"etcd": etcd, **tools}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\necho '{name} version: {version}'\n")
        (tmp_path / name).chmod(0o755)
    instruction = SimpleNamespace(etcd=str(tmp_path / "etcd"), tool_directory=str(tmp_path))
    if chosen:
        assert drill._restore_tool(instruction) == str(tmp_path / chosen)
    else:
        with pytest.raises(StepFailed, match=r"needs the etcdutl of etcd 3\.6"):
            drill._restore_tool(instruction)
