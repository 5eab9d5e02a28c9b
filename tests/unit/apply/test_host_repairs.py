"""The host's side of repairs to a unit, to the rights on the data, and of a stray etcd."""

import os
import shutil
import subprocess

import pytest

from plugins.module_utils._host.apply import atomic, host_repairs, journal
from plugins.module_utils._host.protocol import ChangeUnit, EndProcess, GiveDirectories
from plugins.module_utils._host.system import pids
from plugins.module_utils._host.system.commands import Result
from plugins.module_utils._host.system.pids import identify
from plugins.module_utils._host.system.processes import describe_process
from tests.unit.apply.conftest import RUN
from tests.unit.apply.member import SEGMENT, LocalMember


@pytest.fixture
def member(carry_out, etc, monkeypatch):
    member = LocalMember(carry_out, etc, monkeypatch)
    member.crash()
    member.database = etc / "data/member/snap/db"
    member.database.parent.mkdir()
    member.database.write_text("pages")
    return member


@pytest.fixture
def systemctl(monkeypatch):
    calls = []
    monkeypatch.setattr(host_repairs, "run", lambda argv, **_: calls.append(argv[1]) or Result(0, b"", ""))
    monkeypatch.setattr(host_repairs, "show", lambda _: [{"ActiveState": "active", "UnitFileState": "static"}])
    return calls


@pytest.fixture
def stray(member, monkeypatch):
    monkeypatch.setattr(pids, "identify", identify)
    started = []

    def start(reading=os.devnull):
        with open(reading) as stream:
            started.append(subprocess.Popen(["sh", "-c", "echo; exec sleep 60"], stdin=stream, stdout=subprocess.PIPE))
        process = started[-1]
        process.stdout.readline()
        while not (found := describe_process(process.pid)) or found["program"] != "sleep":
            continue
        return process, EndProcess(member.target, process.pid, found["started"])

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_kubelet_is_started_only_where_its_member_may_start(member, systemctl):
    start_kubelet = ChangeUnit("kubelet.service", "start", [member.target])
    assert "stopped" not in member.carry_out(start_kubelet)
    assert systemctl == ["daemon-reload", "reset-failed", "start"]
    shutil.rmtree(member.wal)
    assert "holds no WAL" in member.carry_out(start_kubelet)["stopped"]
    assert len(systemctl) == 3


def test_a_unit_that_systemd_leaves_disabled_is_no_success(member, systemctl):
    assert "[Install]" in member.carry_out(ChangeUnit("etcd.service", "enable", [member.target]))["stopped"]


@pytest.mark.usefixtures("as_root")
def test_only_etcds_own_files_change_their_owner_and_none_is_read(member, etc, monkeypatch):
    (etc / "data/notes").write_text("")
    (etc / "data/member/link").symlink_to(member.settings)
    member.database.chmod(0o400)
    read = atomic.read
    monkeypatch.setattr(atomic, "read", lambda path: pytest.fail("read") if path.endswith("/db") else read(path))
    assert "stopped" not in member.carry_out(GiveDirectories(member.target, "4321"))
    owners = {str(path.relative_to(etc)) for path in etc.rglob("*") if path.stat().st_uid == 4321}
    inside = ("", "/snap", "/snap/db", "/wal", f"/wal/{SEGMENT}")
    assert owners == {"data", *(f"data/member{name}" for name in inside)}
    assert member.database.stat().st_mode & 0o777 == 0o600
    assert [entry["before"]["access"]["uid"] for entry in journal.Journal(RUN).entries] == [0] * 6


def test_data_is_not_opened_to_a_member_that_must_not_start(member):
    member.set_up("after", forces_new_cluster=True)
    assert "force-new-cluster" in member.carry_out(GiveDirectories(member.target, "4321"))["stopped"]
    assert member.database.stat().st_uid == os.geteuid()


def test_a_stray_is_ended(member, stray):
    process, instruction = stray()
    assert "stopped" not in member.carry_out(instruction, restart_timeout=30)
    assert process.wait(30) == -15


def test_a_later_process_with_the_same_pid_is_left_alone(member, stray):
    process, instruction = stray()
    assert not member.carry_out(instruction._replace(started=instruction.started - 60))["changed"]
    assert process.poll() is None


def test_a_process_on_the_members_own_data_is_left_alone(member, stray):
    process, instruction = stray(reading=member.database)
    assert "it is the member itself" in member.carry_out(instruction)["stopped"]
    assert process.poll() is None
