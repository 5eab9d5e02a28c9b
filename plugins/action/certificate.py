# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..plugin_utils._ansible.apply.single_host import SingleHostAction
from ..plugin_utils._core.common.json_type import Json
from ..plugin_utils._core.model.cluster import Model
from ..plugin_utils._core.plan.requests.single_host import CertificateWish, certificate_change
from ..plugin_utils._core.plan.types import Request


class ActionModule(SingleHostAction):
    argument_spec = {
        "path": {"type": "str", "required": True},
        "key": {"type": "str", "no_log": False},
        "ca": {"type": "str"},
        "ca_key": {"type": "str", "no_log": False},
        "sans": {"type": "list", "elements": "str", "default": []},
        "usages": {"type": "list", "elements": "str", "default": [], "choices": ["serverAuth", "clientAuth"]},
        "renew_days": {"type": "int", "default": 0},
        "force": {"type": "bool", "default": False},
        "new_key": {"type": "bool", "default": False, "no_log": False},
        "content": {"type": "str"},
    }

    def act(self) -> Json:
        wish = CertificateWish(**self.arguments)
        reasons: list[str] = []

        def requests_for(model: Model) -> list[Request]:
            requests = certificate_change(model, wish, self.options.allow)
            reasons[:] = [request.summary for request in requests]
            return requests

        return {**self.change(requests_for, wish.files), "reasons": reasons}
