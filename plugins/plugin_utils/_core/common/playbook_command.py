"""The command that runs one of our playbooks, for printing."""

from __future__ import annotations

import shlex
from collections.abc import Sequence


def playbook_command(playbook: str, inventory: Sequence[str], variable: str | None = None) -> str:
    sources = (word for source in inventory or ["INVENTORY"] for word in ("-i", source))
    return shlex.join(
        ["ansible-playbook", *sources, f"raftmend.etcd.{playbook}", *(("-e", variable) if variable else ())]
    )
