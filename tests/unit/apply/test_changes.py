import base64
import errno
import hashlib
import json
import os

import pytest

from plugins.module_utils._host.apply import atomic, changes, history, journal
from plugins.module_utils._host.protocol import FileChange, ReadJournal, Setup, Target, WriteFiles
from plugins.module_utils._host.redaction.redact import redact
from tests.unit import pki

RUN = "20260101-000000-0000"


def write(*wanted):
    return WriteFiles([FileChange(**{**fields, "path": str(fields["path"])}) for fields in wanted])


def undo_all():
    record = journal.Journal(RUN)
    changes.undo([(record, entry) for entry in record.entries])


def test_a_write_keeps_owner_mode_attributes_and_the_symlink(carry_out, etc, as_root):
    real, link = etc / "real", etc / "link"
    real.write_text("old")
    os.chown(real, 12, 34)
    real.chmod(0o640)
    os.setxattr(real, "trusted.label", b"etcd_t")
    link.symlink_to(real)
    before = real.stat()
    assert carry_out(write({"path": link, "text": "new"}))["changed"]
    after = real.stat()
    assert link.is_symlink() and real.read_text() == "new" and after.st_ino != before.st_ino
    assert (after.st_uid, after.st_gid, after.st_mode) == (12, 34, before.st_mode)
    assert os.getxattr(real, "trusted.label") == b"etcd_t"
    assert sorted(os.listdir(etc)) == ["link", "real"]


@pytest.mark.parametrize("known", [True, False])
def test_hard_links_follow_whether_or_not_we_know_where_they_are(carry_out, etc, known):
    (etc / "calico").mkdir()
    cert, link = etc / "node.pem", etc / "calico/cert.crt"
    cert.write_text("the old and longer one")
    os.link(cert, link)
    carry_out(write({"path": cert, "text": "new", "link_directories": [str(link.parent)] * known}))
    assert link.read_text() == "new" and link.samefile(cert)
    undo_all()
    assert link.read_text() == "the old and longer one" and link.samefile(cert)


def test_secrets_and_stray_bytes_survive_an_edit_and_stay_out_of_the_journals_answers(carry_out, etc):
    env, old = etc / "etcd.env", b"# caf\xe9\r\nETCDCTL_PASSWORD=hunter2\nETCD_MAX_WALS=1\n"
    env.write_bytes(old)
    seen = redact(old.decode("utf-8", "surrogateescape"))[0]
    carry_out(
        write(
            {
                "path": env,
                "text": seen.replace("ETCD_MAX_WALS=1", "ETCD_MAX_WALS=2"),
                "expect": hashlib.sha256(old).hexdigest(),
            }
        )
    )
    assert env.read_bytes() == old.replace(b"ETCD_MAX_WALS=1", b"ETCD_MAX_WALS=2")
    recalled = carry_out(ReadJournal("it", RUN))
    assert "ETCD_MAX_WALS=1" in recalled["outputs"]["it"][0]["old_file"]["text"]
    assert "hunter2" not in json.dumps([recalled, history.overview()])


@pytest.mark.parametrize("expect", ["0" * 64, None])
def test_a_file_that_changed_since_it_was_read_stops_the_whole_step(carry_out, etc, expect):
    for name in "ab":
        (etc / name).write_text("old")
    answer = carry_out(write({"path": etc / "a", "text": "new"}, {"path": etc / "b", "text": "new", "expect": expect}))
    assert "has changed since it was read" in answer["stopped"]
    assert (etc / "a").read_text() == "old" and journal.runs() == []


def test_a_full_disk_leaves_both_files_of_a_pair_as_they_were(carry_out, etc, monkeypatch):
    for name in ("cert", "key"):
        (etc / name).write_text("old")

    def fsync(descriptor):
        if os.readlink(f"/proc/self/fd/{descriptor}").endswith(".key.raftmend"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(atomic.os, "fsync", fsync)
    answer = carry_out(write({"path": etc / "cert", "text": "new"}, {"path": etc / "key", "text": "new"}))
    assert "No space left" in answer["stopped"] and not answer["changed"]
    assert {path.name: path.read_text() for path in etc.iterdir()} == {"cert": "old", "key": "old"}
    assert history.overview()[RUN]["changes"] == 0


def test_undo_restores_an_edit_a_creation_a_removal_and_a_mode(carry_out, etc):
    for name in ("edited", "removed", "opened"):
        (etc / name).write_text(name)
        (etc / name).chmod(0o640)
    before = {path.name: (path.read_text(), path.stat().st_mode) for path in etc.iterdir()}
    carry_out(write({"path": etc / "edited", "text": "1"}, {"path": etc / "created", "text": "", "expect": None}))
    carry_out(write({"path": etc / "edited", "text": "2"}, {"path": etc / "removed", "remove": True}))
    carry_out(write({"path": etc / "opened", "mode": 0o644}))
    assert sorted(os.listdir(etc)) == ["created", "edited", "opened"]
    undo_all()
    assert {path.name: (path.read_text(), path.stat().st_mode) for path in etc.iterdir()} == before


def test_undo_leaves_a_later_edit_alone(carry_out, etc):
    (etc / "a").write_text("old")
    carry_out(write({"path": etc / "a", "text": "ours"}))
    (etc / "a").write_text("theirs")
    undo_all()
    assert (etc / "a").read_text() == "theirs"


def test_writing_what_is_there_changes_and_records_nothing(carry_out, etc):
    (etc / "a").write_text("same")
    assert not carry_out(write({"path": etc / "a", "text": "same", "expect": "0" * 64}))["changed"]
    assert journal.runs() == []


def test_journals_are_private_and_pruned(carry_out, etc, tmp_path):
    runs = [f"2026010{day}-000000-0000" for day in range(1, 6)]
    for run in runs:
        carry_out(write({"path": etc / "a", "text": run}), run=run)
    assert journal.runs() == runs[-3:]
    assert {path.stat().st_mode & 0o077 for path in [tmp_path / "state", *(tmp_path / "state").rglob("*")]} == {0}


@pytest.mark.parametrize(
    "content, why",
    [
        ('{"format": 2}', "has format 2"),
        ('{"form', "is damaged"),
        ("", "is damaged"),
        ("[]", "is damaged"),
        ('{"format": 1, "entries": ["kind"]}', "is damaged"),
        ('{"format": 1, "entries": [{"kind": "file"}]}', "is damaged"),
    ],
)
def test_a_journal_that_cannot_be_read_is_named(carry_out, etc, content, why):
    carry_out(write({"path": etc / "a", "text": "new"}))
    with open(journal.Journal(RUN).path, "w") as stream:
        stream.write(content)
    assert why in history.overview()[RUN]["error"]
    assert why in carry_out(ReadJournal("it", RUN))["stopped"]


def test_a_crash_looping_member_without_a_wal_is_not_woken(carry_out, etc):
    member = Target("etcd.service", "etcd", after=Setup(data_dir=str(etc)))
    instruction = write({"path": etc / "etcd.env", "text": "fixed"})._replace(may_start=[member])
    assert "holds no WAL" in carry_out(instruction)["stopped"]
    assert os.listdir(etc) == []


def test_a_key_that_cannot_be_replaced_takes_its_certificate_back(carry_out, etc, monkeypatch):
    for name in ("cert", "key"):
        (etc / name).write_text("old")

    def rename(source, target, rename=os.rename):
        if target == str(etc / "key"):
            raise OSError(errno.EPERM, os.strerror(errno.EPERM), source)
        rename(source, target)

    monkeypatch.setattr(atomic.os, "rename", rename)
    answer = carry_out(write({"path": etc / "cert", "text": "new"}, {"path": etc / "key", "text": "new"}))
    assert "not permitted" in answer["stopped"] and answer["undone"]
    assert {path.name: path.read_text() for path in etc.iterdir()} == {"cert": "old", "key": "old"}
    assert history.overview()[RUN]["changes"] == 0


def test_a_damaged_key_stays_on_its_host_when_its_journal_is_read(carry_out, etc):
    damaged, later = base64.b64encode(pki.authority().key_pem.encode()).decode(), "20260102-000000-0000"
    (etc / "key").write_text(damaged)
    (etc / "new").write_text(pki.authority("new").key_pem)
    carry_out(write({"path": etc / "key", "key": {"path": str(etc / "new")}}))
    carry_out(write({"path": etc / "key", "backup": [RUN, 0]}), run=later, command="rollback")
    assert (etc / "key").read_text() == damaged
    for run in (RUN, later):
        (entry,) = carry_out(ReadJournal("it", run))["outputs"]["it"]
        assert damaged[60:120] not in json.dumps(entry)


def test_a_rollback_does_not_prune_the_run_that_it_undoes(carry_out, etc):
    for name in "ab":
        (etc / name).write_text("old")
        carry_out(write({"path": etc / name, "text": "new"}))
    for number, name in enumerate("ab"):
        restore = write({"path": etc / name, "backup": [RUN, number]})
        carry_out(restore, run="20260102-000000-0000", command="rollback", keep_runs=1)
    assert [(etc / name).read_text() for name in "ab"] == ["old", "old"]


def test_a_new_directory_is_open_to_a_services_user_whatever_the_umask(carry_out, etc):
    usual = os.umask(0o077)
    try:
        carry_out(write({"path": etc / "etcd/pki/ca.crt", "text": "public"}))
    finally:
        os.umask(usual)
    assert [(etc / name).stat().st_mode & 0o777 for name in ("etcd", "etcd/pki")] == [0o755, 0o755]
