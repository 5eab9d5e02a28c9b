# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..plugin_utils._ansible.visiting import Visitor
from ..plugin_utils._core.common.errors import RaftmendError
from ..plugin_utils._core.common.json_type import Json
from ..plugin_utils._core.diagnosis.diagnose import diagnose
from ..plugin_utils._core.reports.module_results.named import as_host, file_request, named_certificate
from ..plugin_utils._core.reports.module_results.one_host import certificates_in_use


class ActionModule(Visitor):
    argument_spec = {
        "path": {"type": "str"},
        "key": {"type": "str", "no_log": False},
        "ca": {"type": "str"},
        "names": {"type": "list", "elements": "str", "default": []},
        "usages": {"type": "list", "elements": "str", "choices": ["serverAuth", "clientAuth"], "default": []},
    }

    def act(self) -> Json:
        arguments = self.arguments
        if arguments["path"]:
            request = file_request([arguments[name] for name in ("path", "key", "ca")], self.options.timeout)
            return named_certificate(as_host(self.host, self.call("collect", request)), arguments)
        if any(arguments.values()):
            raise RaftmendError("key, ca, names and usages need a path.")
        return certificates_in_use(diagnose(self.survey(), self.options), self.host)
