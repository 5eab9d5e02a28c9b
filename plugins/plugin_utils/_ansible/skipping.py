"""Options with which Ansible would skip a playbook, and still end with exit code 0."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ansible.inventory.manager import InventoryManager

from .._core.common.errors import RaftmendError
from .._core.common.wording import listed

SKIPPED_BY_TAGS = (
    "Nothing was checked or changed, since --tags or --skip-tags leaves out the tasks of raftmend.etcd. "
    "Run without that option. If you import the playbook, give the import a tag that is selected, or the tag always."
)


def refuse_to_be_skipped(hosts: Sequence[str], variables: Mapping[str, Any], loader: Any) -> None:
    """For the `hosts` of a play, which Ansible evaluates even where no task will run."""
    limit = variables.get("ansible_limit")
    if limit and not _within(str(limit), hosts, variables["groups"], loader):
        raise RaftmendError(
            f"Nothing was checked or changed, since --limit {limit} leaves out {listed(hosts)}. "
            f"Add {'it' if len(hosts) == 1 else 'one of them'} to the limit, or run without one."
        )
    # The action check_tags judges all other tags. These would skip its task too.
    skipped = set(variables.get("ansible_skip_tags", ()))
    is_narrowed = "all" not in variables.get("ansible_run_tags", ["all"]) or skipped & {"all", "untagged"}
    if is_narrowed and skipped & {"always", "tagged"}:
        raise RaftmendError(
            "Nothing was checked or changed. Together with other tags, --skip-tags "
            f"{','.join(sorted(skipped & {'always', 'tagged'}))} could skip raftmend.etcd unnoticed. Run without it."
        )


def _within(limit: str, hosts: Sequence[str], groups: Mapping[str, Sequence[str]], loader: Any) -> bool:
    inventory = InventoryManager(loader, parse=False)
    for group, members in groups.items():
        inventory.add_group(group)
        for host in members:
            inventory.add_host(host, group=group)
    inventory.subset(limit)
    return bool(inventory.get_hosts(list(hosts)))
