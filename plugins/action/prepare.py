# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..plugin_utils._ansible.base import Action
from ..plugin_utils._ansible.preparing import prepare_collection
from ..plugin_utils._core.common.json_type import Json


class ActionModule(Action):
    """Apart from `run`, so that a diagnosis does not import the planner and every operation."""

    _requires_connection = False

    def act(self) -> Json:
        with self.workspace.keeping_refusal():
            prepare_collection(self)
        return {}
