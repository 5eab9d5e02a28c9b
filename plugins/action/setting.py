# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import replace

from ..plugin_utils._ansible.apply.single_host import SingleHostAction
from ..plugin_utils._core.common.errors import RaftmendError
from ..plugin_utils._core.common.json_type import Json
from ..plugin_utils._core.diagnosis.policy.validate import SETTING
from ..plugin_utils._core.plan.requests.single_host import setting_change


class ActionModule(SingleHostAction):
    argument_spec = {
        "name": {"type": "str", "required": True},
        "value": {"type": "raw"},
        "state": {"type": "str", "default": "present", "choices": ["present", "absent"]},
        "program": {"type": "str", "default": "etcd", "choices": ["etcd", "kube-apiserver"]},
        "service": {"type": "str"},
        "restart": {"type": "bool", "default": False},
        "allow_downtime": {"type": "bool", "default": False},
    }

    def act(self) -> Json:
        given = self.arguments
        if (given["value"] is None) != (given["state"] == "absent"):
            raise RaftmendError("Give either a value, or state=absent.")
        wish = [given[name] for name in ("program", "service", "name", "value", "restart")]
        wish.append(SETTING in self.options.allow)
        # So that a certificate which the setting names is read with the others.
        settings = {given["name"]: given["value"]}
        self.options = replace(self.options, etcd_settings=settings, apiserver_settings=settings)
        with self.in_turn() if given["restart"] else nullcontext():
            return self.change(
                lambda model: setting_change(model, *wish), restart=given["restart"], downtime=given["allow_downtime"]
            )
