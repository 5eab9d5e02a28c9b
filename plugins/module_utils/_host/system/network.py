"""The host's addresses, listening sockets and resolver."""

import fcntl
import ipaddress
import os
import re
import socket
import struct
from typing import Any, Dict, Iterator, List, Optional, Sequence, Set, Tuple

from .commands import run
from .processes import pids, program_of
from .products import kops_addresses

_LISTEN, _ESTABLISHED, _CLOSE_WAIT = "0A", "01", "08"
_ANY = ("0.0.0.0", "::")
_SIOCGIFFLAGS, _IFF_UP = 0x8913, 0x1
_INTERFACE = struct.Struct("16sH22x")


def addresses() -> List[str]:
    """With their prefix lengths."""
    return re.findall(r"\binet6? ([0-9a-f.:]+(?:/\d+)?)", run(["ip", "-o", "address", "show"]).text)


def loopback_is_down() -> bool:
    """In a container, /sys may show the interfaces of the machine around it."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as any_socket:
        _name, flags = _INTERFACE.unpack(fcntl.ioctl(any_socket, _SIOCGIFFLAGS, _INTERFACE.pack(b"lo", 0)))
    return not flags & _IFF_UP


def listening(ports: Sequence[int], likely_owners: Sequence[int]) -> List[Dict[str, Any]]:
    sockets = {inode: (address, port) for address, port, inode in _listeners() if port in ports}
    return _described(sockets, likely_owners)


def _described(sockets: Dict[str, Tuple[str, int]], likely_owners: Sequence[int]) -> List[Dict[str, Any]]:
    owners = _owners(set(sockets), likely_owners)
    return [
        {
            "address": address,
            "port": port,
            "pid": owners.get(inode),
            "program": program_of(owners[inode]) if inode in owners else None,
        }
        for inode, (address, port) in sockets.items()
    ]


def borrowed(ports: Sequence[int]) -> List[Dict[str, Any]]:
    """The connections that have one of these ports as their own, though nothing listens on it."""
    free = set(ports) - {port for _address, port, _inode in _listeners()}
    sockets = {inode: own for own, _other, inode in _sockets(_ESTABLISHED) if own[1] in free and inode != "0"}
    return _described(sockets, [])


def dialled_from_elsewhere(ports: Sequence[int]) -> Dict[Tuple[str, int], str]:
    """Each of this host's addresses and ports to which another host is connected, with one such host's address."""
    connected = _sockets(_ESTABLISHED)
    return {own: other[0] for own, other, _unused in connected if own[1] in ports and not _is_own(other[0], own[0])}


def callers_of(ports: Sequence[int]) -> List[str]:
    """The addresses of the other hosts that are connected to these ports."""
    connected = _sockets(_ESTABLISHED)
    return sorted({other[0] for own, other, _unused in connected if own[1] in ports and not _is_own(other[0], own[0])})


def dialled_ports(pid: int) -> Set[int]:
    """The ports at the other ends of its TCP connections."""
    own_inodes = _socket_inodes(pid)
    return {other[1] for _own, other, inode in _sockets(_ESTABLISHED) if inode in own_inodes}


def _socket_inodes(pid: int) -> Set[str]:
    return {target[8:-1] for target in _descriptors(pid) if target.startswith("socket:[")}


def connections_of(pid: int) -> List[Dict[str, Any]]:
    """Its TCP connections. `holder` is the process at the other end, where that is on this host."""
    own_inodes = _socket_inodes(pid)
    inodes = {(own, other): inode for state in (_ESTABLISHED, _CLOSE_WAIT) for own, other, inode in _sockets(state)}
    other_ends = {ends: inodes.get((ends[1], ends[0]), "") for ends, inode in inodes.items() if inode in own_inodes}
    holders = _owners(set(other_ends.values()) - {"", "0"}, [])
    listeners = [(address, port) for address, port, inode in _listeners() if inode in own_inodes]
    connections = []
    for (own, other), inode in other_ends.items():
        listener = next((each for each in listeners if each[1] == own[1] and each[0] in (own[0], *_ANY)), None)
        connections.append({"listener": listener, "remote": other[0], "holder": holders.get(inode)})
    return connections


def _is_own(address: str, local: str) -> bool:
    return address == local or ipaddress.ip_address(address).is_loopback


def _listeners() -> Iterator[Tuple[str, int, str]]:
    return ((own[0], own[1], inode) for own, _unused, inode in _sockets(_LISTEN))


def _sockets(state: str) -> Iterator[Tuple[Tuple[str, int], Tuple[str, int], str]]:
    """The local end, the other end and the inode of each TCP socket in this state."""
    for table in filter(os.path.exists, ("/proc/net/tcp", "/proc/net/tcp6")):
        with open(table, encoding="ascii") as stream:
            for fields in map(str.split, stream):
                if fields[3] == state:
                    yield _endpoint(fields[1]), _endpoint(fields[2]), fields[9]


def _endpoint(text: str) -> Tuple[str, int]:
    packed, port = text.split(":")
    words = [int(packed[at : at + 8], 16) for at in range(0, len(packed), 8)]
    address = ipaddress.ip_address(struct.pack("=" + "I" * len(words), *words))
    return str(getattr(address, "ipv4_mapped", None) or address), int(port, 16)


def _owners(inodes: Set[str], likely: Sequence[int]) -> Dict[str, int]:
    owners: Dict[str, int] = {}
    for pid in [*likely, *pids()]:
        if len(owners) == len(inodes):
            break
        for target in _descriptors(pid):
            if target.startswith("socket:[") and target[8:-1] in inodes:
                owners.setdefault(target[8:-1], pid)
    return owners


def _descriptors(pid: int) -> Iterator[str]:
    directory = "/proc/{}/fd".format(pid)
    try:
        names = os.listdir(directory)
    except OSError:
        return
    for name in names:
        try:
            yield os.readlink(os.path.join(directory, name))
        except OSError:
            continue


def look_up(name: str) -> Dict[str, Any]:
    try:
        answers = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except (OSError, ValueError) as error:
        known = kops_addresses(name)
        if known:
            return {"addresses": known}
        return {"addresses": [], "error": getattr(error, "strerror", None) or str(error)}
    return {"addresses": list(dict.fromkeys(answer[4][0] for answer in answers))}


def look_up_reverse(address: str) -> Dict[str, Any]:
    try:
        name, aliases, _unused = socket.gethostbyaddr(address)
    except OSError as error:
        return {"names": [], "error": error.strerror or str(error)}
    return {"names": [name, *aliases]}


def source_for(address: str) -> Optional[str]:
    """The address that the routing table would send from. Connecting a UDP socket sends nothing."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM) as etcd_client:
            etcd_client.connect((address, 9))
            return str(etcd_client.getsockname()[0])
    except OSError:
        return None
