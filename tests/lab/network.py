"""A bridge in the controller's network namespace, and a namespace for each host. No packet can leave."""

import ctypes
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from .shell import run

NAMESPACES = Path("/run/netns")
PREFIX = "203.0.113"
CONTROLLER = f"{PREFIX}.1"
CLONE_NEWNET = 0x40000000


def address_of(number: int) -> str:
    return f"{PREFIX}.{10 + number}"


def _ip(namespace: str, *commands: str) -> None:
    run("ip", "-netns", namespace, "-batch", "-", stdin="\n".join(commands) + "\n")


def create_bridge(namespace: str) -> None:
    run("ip", "netns", "add", namespace)
    _ip(
        namespace,
        "link set lo up",
        "link add br0 address 02:00:00:00:01:00 type bridge",
        f"address add {CONTROLLER}/24 dev br0",
        "link set br0 up",
    )


def plug(bridge: str, namespace: str, number: int, address: str) -> None:
    run("ip", "netns", "add", namespace)
    # A fixed hardware address keeps the neighbours' ARP entries true across a reboot.
    _ip(
        bridge,
        f"link add v{number} type veth peer name eth0 address 02:00:00:00:00:{number:02x} netns {namespace}",
        f"link set v{number} master br0 up",
    )
    _ip(
        namespace,
        "link set lo up",
        f"address add {address}/24 dev eth0",
        "link set eth0 up",
        f"route add default via {CONTROLLER}",
    )


def unplug(bridge: str, namespace: str, number: int) -> None:
    run("ip", "-netns", bridge, "link", "delete", f"v{number}", check=False)
    remove(namespace)


def remove(namespace: str) -> None:
    """Delete a namespace, and end what was started inside it, such as ssh's control masters."""
    if (NAMESPACES / namespace).exists():
        kill({int(pid) for pid in run("ip", "netns", "pids", namespace, check=False).split()} - {os.getpid()})
        run("ip", "netns", "delete", namespace)


def kill(pids: set[int]) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def enter(namespace: str) -> list[str]:
    """The words that run a command inside a namespace."""
    return ["nsenter", f"--net={NAMESPACES / namespace}"]


def open_socket(namespace: str) -> socket.socket:
    """A TCP socket that belongs to a namespace. Only a throwaway thread enters it."""

    def create() -> socket.socket:
        with (NAMESPACES / namespace).open() as handle:
            if ctypes.CDLL(None, use_errno=True).setns(handle.fileno(), CLONE_NEWNET):
                raise OSError(ctypes.get_errno(), f"cannot enter {namespace}")
        return socket.socket()

    with ThreadPoolExecutor(max_workers=1) as thread:
        return thread.submit(create).result()
