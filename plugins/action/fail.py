# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..plugin_utils._ansible.base import Action
from ..plugin_utils._ansible.failing import failure
from ..plugin_utils._ansible.workspace import FAILING_HOSTS, FAILURE
from ..plugin_utils._core.common.json_type import Json


class ActionModule(Action):
    _requires_connection = False

    def act(self) -> Json:
        # A later role that Ansible skips must not fail for this one.
        self.workspace.save(FAILING_HOSTS, [])
        return failure(self.workspace.load(FAILURE))
