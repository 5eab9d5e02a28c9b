# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ansible.errors import AnsibleError

from ..plugin_utils._ansible.base import Action, Json
from ..plugin_utils._ansible.variables import plain
from ..plugin_utils._core.model.build import build_model
from ..plugin_utils._core.operations.rollback import command_to_undo
from ..plugin_utils._core.renewal.planning import COMMAND as RENEW
from ..plugin_utils._core.rotation.phases import COMMAND as ROTATE
from ..plugin_utils._core.scope import CNI_USES_ETCD, workers


class ActionModule(Action):
    _requires_connection = False
    argument_spec = {"goal": {"type": "str", "required": True, "choices": ["renewal", "rollback"]}}

    def act(self) -> Json:
        visited = self.workspace.roles()
        unvisited = [host for host in workers(self.variables["groups"], self.options) if host not in visited]
        if self.options.workers is not None or not unvisited:
            return {"workers": bool(self.options.workers), "widened": False}
        model, command = build_model(self.workspace.evidence()), RENEW
        if self.arguments["goal"] == "rollback":
            command = command_to_undo(model, self.options)
        # The plugin runs on the control plane too, if at all.
        uses_etcd = any(client.in_use for client in model.clients) or self._says_so(unvisited[0])
        needed = command == ROTATE or (command == RENEW and uses_etcd)
        return {"workers": needed, "widened": needed}

    def _says_so(self, host: str) -> bool:
        try:
            return any(plain(self.variables["hostvars"][host].get(name)) == value for name, value in CNI_USES_ETCD)
        except AnsibleError:
            # Only kubespray can evaluate it, so the hosts have to tell.
            return True
