# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from pathlib import Path

from ..plugin_utils._ansible.base import Action
from ..plugin_utils._core.common.errors import RaftmendError
from ..plugin_utils._core.common.json_type import Json
from ..plugin_utils._core.formats.logs.files import read_lines
from ..plugin_utils._core.formats.logs.groups import group_lines
from ..plugin_utils._core.formats.logs.render import render, summarise, to_json


class ActionModule(Action):
    _requires_connection = False
    argument_spec = {"path": {"type": "str"}}
    empty_result = {"groups": []}

    def act(self) -> Json:
        path = self.arguments["path"] or self.options.log
        if not path:
            raise RaftmendError("Name the log to explain: -e raftmend_log=FILE")
        groups = group_lines(read_lines(Path(path)))
        if not groups:
            raise RaftmendError(f"The log {path} is empty. etcd logs to standard error, so capture it with 2>&1.")
        self.say(render(groups))
        return {"msg": summarise(groups), "groups": list(map(to_json, groups))}
