"""The Ansible side of a lab: its inventory, and the real ansible-playbook."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import network, rootfs
from .layouts.base import Layout
from .registry import Lab
from .shell import LabError, wait_until

CHECKOUT = Path(__file__).resolve().parents[2]
# A lab host shares its core with a whole cluster, and one kube-apiserver's start can starve it for the default 3 s.
PROBE_SECONDS = 8
SSH_CONFIG = """\
User root
IdentityFile {key}
IdentitiesOnly yes
StrictHostKeyChecking no
UserKnownHostsFile /dev/null
LogLevel ERROR
KexAlgorithms curve25519-sha256
ServerAliveInterval 5
"""


@dataclass(frozen=True)
class Run:
    """A finished ansible-playbook. `output` is stdout and stderr together."""

    rc: int
    output: str = field(repr=False)
    report: Any = field(repr=False)
    output_dir: Path


class Playbook(subprocess.Popen[bytes]):
    """A running ansible-playbook, in a process group and a working directory of its own."""

    def __init__(self, command: Sequence[str], directory: Path, output_dir: Path, env: Mapping[str, str]) -> None:
        self.output_dir = output_dir
        self._log = directory / "output.log"
        with self._log.open("wb") as log:
            super().__init__(
                command,
                cwd=directory,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def output(self) -> str:
        """What it has printed so far."""
        return self._log.read_text(errors="replace")

    def kill(self) -> None:
        """Kill the controller and its workers. Newer workers lead their own sessions, so follow the tree."""
        if self.poll() is None:
            network.kill(_freeze_tree(self.pid))
            self.wait()

    def finish(self, timeout: float = 900) -> Run:
        try:
            rc = self.wait(timeout)
        except subprocess.TimeoutExpired as error:
            raise LabError(f"ansible-playbook did not end within {timeout} s:\n{self.output}") from error
        finally:
            self.kill()
        report = self.output_dir / "report.json"
        return Run(rc, self.output, json.loads(report.read_text()) if report.exists() else None, self.output_dir)


def _state(pid: int) -> str:
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def _freeze_tree(pid: int) -> set[int]:
    tree = {pid}
    with suppress(OSError):
        os.kill(pid, signal.SIGSTOP)
        # Until the signal has arrived, it may still fork a worker that would carry on alone.
        # One that waits in vfork stops only after its child, hence D.
        wait_until(lambda: _state(pid) in "TtZXD", f"process {pid} to stop", interval=0.005)
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            tree = tree.union(*(_freeze_tree(int(child)) for child in children.read_text().split()))
    return tree


class Controller:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self.directory = lab.directory / "ctl"
        self.inventory = self.directory / "hosts.ini"
        self.collections = self.directory / "collections"

    def set_up(self, layout: Layout) -> None:
        shutil.rmtree(self.directory, ignore_errors=True)
        link = self.collections / "ansible_collections/raftmend/etcd"
        link.parent.mkdir(parents=True)
        link.symlink_to(CHECKOUT)
        config, ssh = self.directory / "ssh_config", self.directory / "ssh"
        config.write_text(SSH_CONFIG.format(key=rootfs.ssh_key()))
        # With this for ssh the inventory works from outside too, as under molecule, and the traffic stays inside.
        ssh.write_text(f'#!/bin/sh\nexec {" ".join(network.enter(self._lab.namespace))} ssh -F {config} "$@"\n')
        ssh.chmod(0o755)
        cli = self.directory / "lab"
        here, python = shlex.quote(str(CHECKOUT)), shlex.quote(sys.executable)
        cli.write_text(f'#!/bin/sh\ncd {here} && RAFTMEND_LAB_NAME={self._lab.name} exec {python} -m tests.lab "$@"\n')
        cli.chmod(0o755)
        self.inventory.write_text(self._inventory(layout))

    def _inventory(self, layout: Layout) -> str:
        lines = ["[all]"]
        for host in layout.hosts:
            variables = (f"{name}={value}" for name, value in layout.inventory_variables(host).items())
            lines.append(" ".join([host.name, *variables]))
        for group, hosts in layout.groups().items():
            lines += ["", f"[{group}]", *(host.name for host in hosts)]
        lines += [
            "",
            "[all:vars]",
            "ansible_python_interpreter=/usr/bin/python3",
            f"lab_command={self.directory}/lab",
            f"raftmend_timeout={PROBE_SECONDS}",
            "ansible_pipelining=True",
            "ansible_ssh_transfer_method=piped",
            f"ansible_ssh_executable={self.directory}/ssh",
            f"ansible_ssh_args=-o ControlMaster=auto -o ControlPersist=10m -o ControlPath={self.directory}/%r@%h",
        ]
        return "\n".join(lines) + "\n"

    def environment(self, collections: Path | None = None) -> dict[str, str]:
        path = collections or os.environ.get("RAFTMEND_LAB_COLLECTIONS") or self.collections
        return {
            **os.environ,
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "LC_ALL": "C.UTF-8",
            # By default Ansible wakes a thousand times a second while it waits, which the hosts here pay for.
            "ANSIBLE_INTERNAL_POLL_INTERVAL": "0.01",
            "ANSIBLE_COLLECTIONS_PATH": str(Path(path).absolute()),
            "ANSIBLE_HOME": str(self.directory / "home"),
        }

    def command(
        self, playbook: str | Path, *args: str, program: str | Path | None = None, inventory: Path | None = None
    ) -> list[str]:
        """The words that run a playbook: a file, or one of the collection's by its short name."""
        is_file = isinstance(playbook, Path) or "/" in playbook or playbook.endswith((".yml", ".yaml"))
        target = Path(playbook).absolute() if is_file else f"raftmend.etcd.{playbook}"
        program = str(program or os.environ.get("RAFTMEND_LAB_ANSIBLE_PLAYBOOK") or "ansible-playbook")
        program = os.path.abspath(program) if "/" in program else program
        hosts = (inventory or self.inventory).absolute()
        return [*network.enter(self._lab.namespace), program, "--inventory", str(hosts), str(target), *args]

    def start_playbook(
        self,
        playbook: str | Path,
        *args: str,
        vars: Mapping[str, object] | None = None,
        env: Mapping[str, str] | None = None,
        program: str | Path | None = None,
        collections: Path | None = None,
        inventory: Path | None = None,
    ) -> Playbook:
        directory = Path(tempfile.mkdtemp(prefix="run-", dir=self._lab.directory))
        output_dir = directory / str((vars or {}).get("raftmend_output_dir", "raftmend-report"))
        extra = ["--extra-vars", json.dumps(dict(vars), default=str)] if vars else []
        command = self.command(playbook, *args, *extra, program=program, inventory=inventory)
        return Playbook(command, directory, output_dir, {**self.environment(collections), **(env or {})})
