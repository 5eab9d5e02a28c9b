# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..plugin_utils._ansible.base import Action, HostError
from ..plugin_utils._ansible.intentions import INTENTIONS
from ..plugin_utils._ansible.workspace import REFUSAL
from ..plugin_utils._core.common.json_type import Json
from ..plugin_utils._core.discovery.requests.preflight import preflight_request


class ActionModule(Action):
    argument_spec = {"visit": {"type": "str", "required": True, "choices": ["examine", "dial", "close"]}}

    def act(self) -> Json:
        if self.workspace.load(REFUSAL):
            return {"skipped": True}
        visit, evidence = self.arguments["visit"], self.workspace.evidence()
        if self.host not in evidence["hosts"]:
            return {"skipped": True}
        for name, intended in self.workspace.load(INTENTIONS).items():
            evidence["hosts"][name].setdefault("preflight", {"intended": intended})
        entry = evidence["hosts"][self.host]
        answers = entry["preflight"]
        try:
            if not (request := preflight_request(visit, evidence, self.host, self.options)):
                return {"skipped": True}
            answers[visit] = self.call("preflight", request)
        except HostError as error:
            # It becomes a finding, and the other hosts carry on.
            answers.update(error=error.why, is_gone=error.unreachable)
        except BaseException as error:
            answers.update(error=f"the visit was cut short: {error or type(error).__name__}", is_gone=True)
            raise
        finally:
            self.workspace.save_host(self.host, entry)
        return {} if visit in answers else {"msg": answers["error"]}
