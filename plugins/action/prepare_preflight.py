# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..plugin_utils._ansible.base import Action
from ..plugin_utils._ansible.intentions import INTENTIONS, read_intentions
from ..plugin_utils._ansible.preparing import prepare_collection
from ..plugin_utils._core.common.json_type import Json
from ..plugin_utils._core.diagnosis.preflight.networks import load_netaddr


class ActionModule(Action):
    _requires_connection = False

    def act(self) -> Json:
        with self.workspace.keeping_refusal():
            prepare_collection(self)
            load_netaddr()
            self.workspace.save(INTENTIONS, read_intentions(self))
        return {}
