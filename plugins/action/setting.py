# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import replace

from ..plugin_utils._ansible.apply.single import Changer
from ..plugin_utils._ansible.base import Json
from ..plugin_utils._core.errors import RaftmendError
from ..plugin_utils._core.plan.one_thing import setting_change
from ..plugin_utils._core.policy.validate import SETTING


class ActionModule(Changer):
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
        field = "etcd_settings" if given["program"] == "etcd" else "apiserver_settings"
        self.options = replace(self.options, **{field: {given["name"]: given["value"]}})
        with self.in_turn() if given["restart"] else nullcontext():
            return self.change(
                lambda model: setting_change(model, *wish), restart=given["restart"], downtime=given["allow_downtime"]
            )
