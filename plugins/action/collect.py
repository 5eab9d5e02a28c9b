# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

import os

from ..plugin_utils._ansible.base import HostError
from ..plugin_utils._ansible.preloading import preload
from ..plugin_utils._ansible.visiting import Visitor
from ..plugin_utils._ansible.workspace import REFUSAL
from ..plugin_utils._core.common.json_type import Json
from ..plugin_utils._core.evidence.machines import one_entry_per_machine

os.register_at_fork(after_in_parent=preload)


class ActionModule(Visitor):
    argument_spec = {"visit": {"type": "str", "required": True, "choices": ["find", "inspect"]}}

    def act(self) -> Json:
        roles = {} if self.workspace.load(REFUSAL) else self.workspace.roles()
        if self.host not in roles:
            return {"skipped": True}
        if self.arguments["visit"] == "find":
            entry = self.new_entry(roles[self.host])
        else:
            entry = self.workspace.evidence([self.host])["hosts"][self.host]
        if entry.get("error"):
            return {"skipped": True}
        try:
            entry.update(self._inspect(entry, roles) if "found" in entry else self.find())
        except HostError as error:
            # The diagnosis says what went unchecked, and the other hosts carry on.
            entry["error"] = error.why
        except BaseException as error:
            entry["error"] = f"the visit was cut short: {error or type(error).__name__}"
            raise
        finally:
            self.workspace.save_host(self.host, entry)
        return {"msg": entry["error"]} if "error" in entry else {}

    def _inspect(self, entry: Json, roles: dict[str, list[str]]) -> Json:
        """Only a host that may have a member needs to know of the others."""
        has_service = any(entry["found"][key] for key in ("units", "manifests", "processes"))
        others = [host for host in roles if roles[host] != ["client"]] if has_service else []
        evidence = self.workspace.evidence([*others, self.host])
        if roles[self.host] == ["client"] and self.host in one_entry_per_machine(evidence["hosts"]):
            # A worker, and not a member under another name.
            evidence = self.workspace.evidence([self.host])
        for other in evidence["hosts"].values():
            # Whoever happened to finish first must not change what this host is asked.
            other.pop("inspected", None)
        return self.inspect(evidence)
