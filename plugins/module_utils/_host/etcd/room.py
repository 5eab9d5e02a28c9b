"""How much disk etcd needs. The plan and the host both judge by this."""

# etcd allocates its WAL in files of this size, one ahead.
WAL_SEGMENT = 64_000_000


def room_to_defragment(in_use: int, takes_writes: bool) -> int:
    """etcd writes a whole copy first, while its WAL goes on growing. Before 3.4.35 and 3.5.17 a failure crashes it."""
    return int(in_use * 1.2) + (WAL_SEGMENT if takes_writes else 0)
