"""What a host notes of each run, and what it tells of them."""

import errno
import os
import shutil
import time

import pytest

from plugins.module_utils._host.apply import atomic, history, journal, kubeadm
from plugins.module_utils._host.protocol import FileChange, KubeadmRenew, ReadJournal, WriteFiles
from plugins.module_utils._host.system.commands import Result

RUNS = [f"2026010{day}-000000-0000" for day in range(1, 10)]
NOTHING = WriteFiles([])


def write(path, text):
    return WriteFiles([FileChange(str(path), text=text)])


def header(*hosts, **intent):
    return {"hosts": list(hosts), "intent": intent}


def recalled(carry_out, run):
    return carry_out(ReadJournal("it", run))["outputs"]["it"]


def test_a_step_with_nothing_to_undo_leaves_a_journal(carry_out):
    carry_out(NOTHING, run=RUNS[0], journal=header("a"))
    summary = history.overview()[RUNS[0]]
    assert (summary["command"], summary["changes"], summary["finished"]) == ("repair", 0, False)


def test_a_resumed_run_keeps_its_hosts_and_its_intent(carry_out):
    carry_out(NOTHING, run=RUNS[0], journal=header("a", "b", only="1"))
    carry_out(NOTHING, run=RUNS[0], journal=header("b"))
    carry_out(run=RUNS[0], journal=header("b", "c"), release=True, finished=True)
    summary = history.overview()[RUNS[0]]
    assert (summary["hosts"], summary["intent"], summary["finished"]) == (["a", "b", "c"], {"only": "1"}, True)


def test_a_host_that_was_only_locked_notes_a_run_that_reached_a_step(carry_out):
    carry_out(run=RUNS[0], journal=header(), release=True, finished=True)
    carry_out(run=RUNS[1], journal=header("other"), release=True, finished=True)
    assert {run: summary["hosts"] for run, summary in history.overview().items()} == {RUNS[1]: ["other"]}


def test_runs_keep_their_order_when_any_clock_goes_back(carry_out, etc, monkeypatch):
    for number, run in enumerate(RUNS[::-1][:5]):
        monkeypatch.setattr(journal.time, "time", lambda number=number: 1e9 - 1000 * number)
        carry_out(write(etc / "a", run), run=run, journal=header("a"))
    assert journal.runs() == RUNS[::-1][2:5]


def test_runs_that_changed_nothing_push_no_backup_out(carry_out, etc):
    carry_out(write(etc / "a", "new"), run=RUNS[0], journal=header("a"))
    for run in RUNS[1:]:
        carry_out(NOTHING, run=run, journal=header("a"))
    assert journal.runs() == [RUNS[0], *RUNS[-3:]]


def test_a_rollback_does_not_push_out_the_last_run(carry_out):
    carry_out(NOTHING, run=RUNS[0], journal=header("a"), keep_runs=1)
    carry_out(NOTHING, run=RUNS[1], journal=header("a"), keep_runs=1, command="rollback")
    assert journal.runs() == RUNS[:2]


def test_a_full_disk_stops_only_a_step_that_needs_its_journal(carry_out, etc, monkeypatch):
    def fsync(descriptor):
        if os.readlink(f"/proc/self/fd/{descriptor}").startswith(journal.HOME):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as full:
        full.setattr(atomic.os, "fsync", fsync)
        assert "stopped" not in carry_out(NOTHING, run=RUNS[0], journal=header("a"))
        assert "No space left" in carry_out(write(etc / "a", "new"), run=RUNS[0], journal=header("a"))["stopped"]
    assert not (etc / "a").exists()
    assert history.overview()[RUNS[0]]["hosts"] == ["a"]
    # Once there is room the disk has the only journal, so that its loss shows.
    carry_out(write(etc / "a", "new"), run=RUNS[0], journal=header("a"))
    shutil.rmtree(journal.HOME)
    assert history.overview() == {}


def test_backups_without_their_journal_are_not_taken_for_a_run_that_changed_nothing(carry_out, etc):
    (etc / "a").write_text("old")
    carry_out(write(etc / "a", "new"), run=RUNS[0], journal=header("a"))
    os.unlink(journal.Journal(RUNS[0]).path)
    assert "journal.json is missing" in history.overview()[RUNS[0]]["error"]


def test_a_change_is_in_force_under_a_later_one_and_not_once_it_is_undone_or_edited(carry_out, etc):
    def in_force():
        return [run for run, summary in sorted(history.overview().items()) if summary["in_force"]]

    (etc / "a").write_text("old")
    for run, text in zip(RUNS, ("first", "second"), strict=False):
        carry_out(write(etc / "a", text), run=run, journal=header("a"))
    assert in_force() == RUNS[:2]
    carry_out(write(etc / "a", "first"), run=RUNS[2], journal=header("a"), command="rollback")
    assert in_force() == RUNS[:1]
    (etc / "a").write_text("by hand")
    assert in_force() == []


class Killed(BaseException):
    pass


@pytest.mark.parametrize(("seconds_later", "is_kubeadms"), [(0, True), (3600, False)])
def test_what_kubeadm_wrote_as_its_step_was_killed_can_be_undone(
    carry_out, etc, monkeypatch, seconds_later, is_kubeadms
):
    cert, key = etc / "apiserver.crt", etc / "apiserver.key"
    for path in (cert, key):
        path.write_text("old")

    def run(argv, *_unused, **_options):
        if "--help" in argv:
            return Result(0, b"", "")
        cert.write_text("new")
        os.utime(cert, (time.time() + seconds_later,) * 2)
        raise Killed

    monkeypatch.setattr(kubeadm, "run", run)
    instruction = KubeadmRenew("kubeadm", str(etc), [("apiserver", [str(cert), str(key)])])
    with pytest.raises(Killed):
        carry_out(instruction, run=RUNS[0], restart_timeout=60)
    of_cert, of_key = recalled(carry_out, RUNS[0])
    assert (of_cert["after"] == of_cert["now"]) is is_kubeadms
    assert of_key["before"] == of_key["now"]
    assert history.overview()[RUNS[0]]["in_force"] == ([str(cert)] if is_kubeadms else [])
