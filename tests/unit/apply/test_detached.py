"""Steps in a process of their own, as the module runs them."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from plugins.module_utils._host.apply import detached, lock
from plugins.module_utils._host.protocol import Compact, to_json
from tests.tools.installing import CHECKOUT

# Its one instruction starts a program, which waits for the file `go`.
MODULE = """
import json, signal, sys
from plugins.module_utils._host import protocol
from plugins.module_utils._host.system import commands
from plugins.module_utils._host.apply import instructions, journal, lock, step

def wait(context, _instruction):
    script = f"cd {sys.argv[1]}; echo >>began; until [ -e go ]; do sleep 0.02; done"
    context.outputs["status"] = commands.run(["sh", "-c", script], timeout=60).status

# A test run in the background or under nohup hands these down as ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
lock.HOME, journal.HOME, step._is_root = sys.argv[1] + "/run", sys.argv[1] + "/state", lambda: True
instructions.CHANGING[protocol.Compact] = wait
print(json.dumps(step.handle(json.loads(sys.argv[2]))))
"""
REQUEST = {
    "run": "20260101-000000-0000",
    "command": "repair",
    "holder": {"token": "ours"},
    "step": "one",
    "lease": None,
    "release": False,
    "instructions": [to_json(Compact({}))],
    "wait_seconds": 60,
    "timeout": 1,
    "restart_timeout": 0,
    "keep_runs": 3,
    "keep_snapshots": 1,
}


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "HOME", str(tmp_path / "run"))

    def start(**fields):
        command = [sys.executable, "-c", MODULE, tmp_path, json.dumps({**REQUEST, **fields})]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(command, cwd=CHECKOUT, start_new_session=True, **pipes)

    yield start
    (tmp_path / "go").touch()


def answer(process):
    return json.loads(process.communicate(timeout=60)[0])


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGHUP, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_to_the_modules_process_group_reaches_neither_the_step_nor_its_programs(module, tmp_path, sent):
    process = module()
    while not (tmp_path / "began").exists():
        assert process.poll() is None
        time.sleep(0.02)
    os.killpg(process.pid, sent)
    process.wait()
    (tmp_path / "go").touch()
    assert detached.answer_of("one", 60).get("outputs") == {"status": 0}


def test_a_long_step_is_asked_after_in_pieces_and_runs_once(module, tmp_path):
    assert answer(module(wait_seconds=0)) == {"working": True}
    assert answer(module(wait_seconds=0)) == {"working": True}
    (tmp_path / "go").touch()
    assert answer(module(is_started=True))["outputs"] == {"status": 0}
    assert "without an answer" in answer(module(is_started=True))["error"]
    assert (tmp_path / "began").read_text() == "\n"


def test_a_step_that_crashes_leaves_its_outcome_in_doubt(module):
    assert answer(module(instructions=["unknown"])) == {"error": "the module failed: KeyError: <class 'str'>"}
