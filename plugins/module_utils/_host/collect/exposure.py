"""What a member's host and port allow, beyond what its configuration says."""

from typing import Optional

from ..etcd.connection import Connection, Failed
from ..etcd.probe import gateway_prefix, version_in
from ..system.files import peek

# It counts one key that no Kubernetes cluster has, so no data comes back.
_COUNT = {"key": "AA==", "count_only": True, "serializable": True}


def ask_as_stranger(url: str, timeout: float) -> Optional[str]:
    """What an anonymous client gets: "served", "login" if etcd asks for one, or None."""
    try:
        with Connection(url, None, timeout) as connection:
            version = version_in(connection.request("/version"))
            reply = connection.request(gateway_prefix(version or "") + "/kv/range", _COUNT)
    except Failed:
        return None
    if reply.status == 200:
        return "served"
    return "login" if "user name is empty" in reply.body else None


def binds_any_address() -> bool:
    """Hosts that share a floating address are often set to let programs listen on one that they lack."""
    return any(peek("/proc/sys/net/{}/ip_nonlocal_bind".format(family)).strip() == "1" for family in ("ipv4", "ipv6"))
