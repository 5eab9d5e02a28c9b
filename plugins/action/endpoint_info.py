# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..plugin_utils._ansible.visiting import Visitor
from ..plugin_utils._core.common.errors import RaftmendError
from ..plugin_utils._core.common.json_type import Json
from ..plugin_utils._core.diagnosis.diagnose import diagnose
from ..plugin_utils._core.reports.module_results.named import as_host, endpoint_request, named_endpoints
from ..plugin_utils._core.reports.module_results.one_host import paths_in_use


class ActionModule(Visitor):
    argument_spec = {
        "urls": {"type": "list", "elements": "str", "default": []},
        "port": {"type": "str", "choices": ["client", "peer"], "default": "client"},
        "ca": {"type": "str"},
        "cert": {"type": "str"},
        "key": {"type": "str", "no_log": False},
    }

    def act(self) -> Json:
        arguments = self.arguments
        if bool(arguments["cert"]) != bool(arguments["key"]):
            raise RaftmendError("cert and key go together.")
        if arguments["urls"]:
            answer = self.call("collect", endpoint_request(arguments, self.options.timeout))
            return named_endpoints(as_host(self.host, answer), arguments)
        if arguments["ca"] or arguments["cert"]:
            raise RaftmendError("ca, cert and key need urls.")
        return paths_in_use(diagnose(self.survey(), self.options), self.host)
