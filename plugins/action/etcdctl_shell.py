# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..module_utils._host.redaction.profile_text import PROFILE
from ..plugin_utils._ansible.apply.single_host import SingleHostAction
from ..plugin_utils._core.common.json_type import Json
from ..plugin_utils._core.model.cluster import Model
from ..plugin_utils._core.plan.requests.etcdctl_shell import SETTINGS, shell_change
from ..plugin_utils._core.plan.types import Request


class ActionModule(SingleHostAction):
    argument_spec = {
        "state": {"type": "str", "default": "present", "choices": ["present", "absent"]},
        **{name: {"type": "str"} for name in SETTINGS},
    }
    empty_result = {"path": PROFILE, "notes": []}

    def act(self) -> Json:
        given = {name: self.arguments[name] for name in SETTINGS if self.arguments[name]}
        notes: list[str] = []

        def requests_for(model: Model) -> list[Request]:
            requests, notes[:] = shell_change(model, given, remove=self.arguments["state"] == "absent")
            return requests

        result = self.change(requests_for)
        kept: Json = {name: result[name] for name in ("changed", "diff", "run") if name in result}
        return {**kept, "path": PROFILE, "notes": notes}
