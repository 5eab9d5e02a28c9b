"""Carry a snapshot to the hosts that need it, one piece at a time, over Ansible's own connections."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ansible.errors import AnsibleError

from ....module_utils._host.apply.restore.transfer import spool_directory
from ....module_utils._host.protocol import PIECE_BYTES
from ..._core.common.errors import RaftmendError
from ..._core.plan.types import Relay
from ..base import Action, last_line
from ..delegation import delegated


def carry(action: Action, relay: Relay) -> Iterator[int]:
    """Yields the number of pieces that have arrived. Only one lies on the controller at a time."""
    directory, piece = spool_directory(relay.name), action.workspace.directory / "piece"
    with ExitStack() as stack:
        stack.callback(piece.unlink, missing_ok=True)
        hosts = {
            name: stack.enter_context(delegated(action, name))
            for name in filter(None, (relay.source, *relay.receivers))
        }
        for name in relay.receivers:
            with _blaming(name):
                # The login user makes it, and so may write to it. It fails where somebody else has taken the name.
                made = hosts[name]._low_level_execute_command(f"mkdir -m 700 {shlex.quote(directory)}", sudoable=False)
                if made["rc"]:
                    raise AnsibleError(made["stderr"])
        for number in range(relay.pieces):
            with _blaming(relay.source or "the controller"):
                if relay.source:
                    hosts[relay.source]._connection.fetch_file(f"{directory}/{number}", str(piece))
                else:
                    _cut(Path(relay.path), number, piece)
            for name in relay.receivers:
                with _blaming(name):
                    hosts[name]._connection.put_file(str(piece), f"{directory}/{number}")
            yield number + 1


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
