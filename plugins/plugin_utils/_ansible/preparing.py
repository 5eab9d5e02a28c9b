"""What comes before each collection."""

from __future__ import annotations

from .._core.common.errors import RaftmendError
from .._core.common.wording import listed
from .._core.inventory.scope import roles_by_host
from .base import Action
from .beginning import begin_run
from .command_line import command_line
from .output import short_path
from .workspace import REFUSAL

# Without quotes, which Ansible would print escaped.
_ON_A_CONSOLE = "ansible-playbook -i $(hostname), -c local raftmend.etcd.diagnose -e raftmend_etcd_group=all"


def prepare_collection(action: Action) -> None:
    """Check the variables and the play, and settle which hosts to visit."""
    begin_run(action)
    options, variables = action.options, action.variables
    _refuse_partial_views(action)
    action.workspace.save(REFUSAL, None)
    if not variables["groups"]["all"]:
        raise RaftmendError(
            f"There is no inventory. Give yours with -i. To diagnose the host that you are on, run: {_ON_A_CONSOLE}"
        )
    roles = roles_by_host(variables["groups"], options, variables["ansible_play_hosts_all"])
    if not roles:
        raise RaftmendError(
            f"The inventory has no host in the groups {listed(options.etcd_group + options.control_plane_group)}."
            " Name yours with -e raftmend_etcd_group=NAME or -e raftmend_control_plane_group=NAME."
        )
    sources = variables.get("ansible_inventory_sources") or ()
    action.workspace.begin_collection(
        roles, [short_path(str(source)) for source in sources], command_line(action._loader)
    )


def _refuse_partial_views(action: Action) -> None:
    play = action._task.get_play()
    if str(play.strategy).rpartition(".")[2] in ("free", "host_pinned", "mitogen_free", "mitogen_host_pinned"):
        raise RaftmendError(f"The strategy {play.strategy} would show raftmend.etcd part of a cluster. Use linear.")
    if play.serial and any(play.serial):
        raise RaftmendError("serial would show raftmend.etcd part of a cluster. Remove it: repairs roll by themselves.")
