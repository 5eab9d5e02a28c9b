"""One Linux host: systemd and sshd under systemd-nspawn, on an overlay whose writable half is in memory."""

import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from . import cgroups, network
from .registry import Lab
from .shell import LabError, as_text, run, run_bytes, wait_until

ENVIRONMENT = ("PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", "HOME=/root", "LANG=C.UTF-8")
# Runs in a mount namespace of its own, so these mounts end with the host.
# containerd's overlays cannot sit on an overlay, hence the bind mount.
BOOT = """
for group in $GROUPS_TO_JOIN; do echo $$ >"$group/cgroup.procs"; done
mkdir -p /run/systemd/nspawn
mount -t tmpfs tmpfs /run/systemd/nspawn
mount -t overlay overlay -o "lowerdir=$LAYERS,upperdir=$PWD/disk/upper,workdir=$PWD/work,index=off" root
export SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 SYSTEMD_NSPAWN_LOCK=0 SYSTEMD_SECCOMP=0
exec systemd-nspawn --quiet --boot --directory root --machine "$NAME" --hostname "$NAME" --register=no \
    --keep-unit --console=passive --resolv-conf=off --timezone=off --link-journal=no --capability=all \
    --network-namespace-path="/run/netns/$NAMESPACE" --bind "$PWD/disk/containerd:/var/lib/containerd"
"""


class Host:
    """Commands enter the host's namespaces directly, so they work whatever a test did to sshd or the firewall."""

    def __init__(self, lab: Lab, number: int, layers: Sequence[Path]) -> None:
        self.number = number
        self.name = f"node{number}"
        self.address = network.address_of(number)
        self.namespace = f"{lab.namespace}.{self.name}"
        self.directory = lab.directory / self.name
        self.disk = self.directory / "disk"
        self._bridge = lab.namespace
        self._layers = layers

    def __repr__(self) -> str:
        return self.name

    @property
    def alive(self) -> bool:
        return cgroups.init_pid(self.namespace) is not None

    def command(self, command: str | Sequence[str]) -> list[str]:
        """The words that run a bash command line, or a list of words, as root on this host."""
        pid = cgroups.init_pid(self.namespace)
        if pid is None:
            raise LabError(f"{self.name} is not running")
        words = ["bash", "-c", command] if isinstance(command, str) else command
        return ["nsenter", f"--target={pid}", "--all", "/usr/bin/env", "-i", *ENVIRONMENT, *words]

    def run(
        self, command: str | Sequence[str], check: bool = True, timeout: float = 180, stdin: str = ""
    ) -> subprocess.CompletedProcess[str]:
        return as_text(run_bytes(*self.command(command), stdin=stdin.encode(), check=check, timeout=timeout))

    def read_bytes(self, path: str) -> bytes:
        return run_bytes(*self.command(["cat", path])).stdout

    def read(self, path: str) -> str:
        return self.read_bytes(path).decode()

    def exists(self, path: str) -> bool:
        return self.run(["test", "-e", path], check=False).returncode == 0

    def write(self, path: str, data: str | bytes, mode: int | None = None, owner: str | None = None) -> None:
        """Write in place, so a file that exists keeps its links, and its owner and mode unless they are given."""
        target = shlex.quote(path)
        steps = ["umask 022", f"mkdir -p {shlex.quote(str(Path(path).parent))}", f"cat >{target}"]
        if owner is not None:
            steps.append(f"chown {shlex.quote(owner)} {target}")
        if mode is not None:
            steps.append(f"chmod {mode:o} {target}")
        run_bytes(*self.command(" && ".join(steps)), stdin=data.encode() if isinstance(data, str) else data)

    def replace(self, path: str, old: str, new: str) -> None:
        """Edit a file. Fails if `old` is not there, so that a fault is never left out unnoticed."""
        text = self.read(path)
        if old not in text:
            raise LabError(f"{self.name}: {path} does not hold {old!r}")
        self.write(path, text.replace(old, new))

    def kill(self) -> None:
        """End every process at once and leave the network. The disk stays, for `boot`."""
        cgroups.remove(self.namespace)
        network.unplug(self._bridge, self.namespace, self.number)

    def boot(self) -> None:
        for name in ("disk/upper", "disk/containerd", "work", "root"):
            run("install", "-d", "-m", "755", self.directory / name)
        network.plug(self._bridge, self.namespace, self.number, self.address)
        settings = {
            "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
            "GROUPS_TO_JOIN": " ".join(map(str, cgroups.create(self.namespace))),
            "LAYERS": ":".join(map(str, self._layers)),
            "NAMESPACE": self.namespace,
            "NAME": self.name,
        }
        console = self.directory / "console.log"
        with console.open("w") as log:
            subprocess.run(
                ["setsid", "--fork", "unshare", "--mount", "sh", "-ec", BOOT],
                cwd=self.directory,
                env=settings,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                check=True,
            )
        try:
            wait_until(lambda: self.run(["test", "-s", "/run/sshd.pid"]), f"sshd on {self.name}", interval=0.15)
        except LabError as error:
            raise LabError(f"{error}\n{console.read_text()}") from error
