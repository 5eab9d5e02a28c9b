"""Carry a snapshot to the hosts that need it, in pieces, over Ansible's own connections."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ansible.errors import AnsibleError

from ....module_utils._host.apply.restore.transfer import spool_directory
from ....module_utils._host.protocol import PIECE_BYTES
from ..._core.common.errors import RaftmendError
from ..._core.plan.types import Relay
from ..base import Action, last_line
from ..delegation import delegated

# Each holds a piece in memory.
_AT_ONCE = 3


def carry(action: Action, relay: Relay) -> Iterator[int]:
    """Yields the number of pieces that have arrived. One is fetched while the one before it is sent."""
    directory, spare = spool_directory(relay.name), [action.workspace.directory / f"piece-{turn}" for turn in (0, 1)]

    def fetch(number: int) -> None:
        with _blaming(relay.source or "the controller"):
            if relay.source:
                hosts[relay.source]._connection.fetch_file(f"{directory}/{number}", str(spare[number % 2]))
            else:
                _cut(Path(relay.path), number, spare[number % 2])

    def send(name: str, number: int) -> None:
        with _blaming(name):
            hosts[name]._connection.put_file(str(spare[number % 2]), f"{directory}/{number}")

    with ExitStack() as stack:
        for piece in spare:
            stack.callback(piece.unlink, missing_ok=True)
        names = filter(None, (relay.source, *relay.receivers))
        hosts = {name: stack.enter_context(delegated(action, name)) for name in names}
        for name in relay.receivers:
            _make_spool(hosts[name], name, directory)
        if relay.source:
            # Otherwise ssh's plugin spells each piece out for its log, whatever the verbosity.
            hosts[relay.source]._connection._play_context.no_log = True
        pool = stack.enter_context(ThreadPoolExecutor(_AT_ONCE))
        fetch(0)
        for number in range(relay.pieces):
            jobs = [pool.submit(fetch, number + 1)] if number + 1 < relay.pieces else []
            for job in [*jobs, *(pool.submit(send, name, number) for name in relay.receivers)]:
                job.result()
            yield number + 1


def _make_spool(host: Action, name: str, directory: str) -> None:
    """The login user makes it, and so may write to it. That fails where somebody else has taken the name."""
    with _blaming(name):
        made = host._low_level_execute_command(f"mkdir -m 700 {shlex.quote(directory)}", sudoable=False)
        if made["rc"]:
            raise AnsibleError(made["stderr"])


def _cut(path: Path, number: int, piece: Path) -> None:
    with path.open("rb") as stream:
        stream.seek(number * PIECE_BYTES)
        piece.write_bytes(stream.read(PIECE_BYTES))


@contextmanager
def _blaming(host: str) -> Iterator[None]:
    try:
        yield
    except (AnsibleError, OSError) as error:
        raise RaftmendError(f"{host}: The snapshot could not be carried: {last_line(error)}") from None
