# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..plugin_utils._ansible.visiting import Visitor
from ..plugin_utils._core.common.json_type import Json
from ..plugin_utils._core.diagnosis.diagnose import diagnose
from ..plugin_utils._core.reports.module_results.one_host import config_info


class ActionModule(Visitor):
    def act(self) -> Json:
        return config_info(diagnose(self.survey(), self.options), self.host)
