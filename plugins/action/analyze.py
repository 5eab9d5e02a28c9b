# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..plugin_utils._ansible.base import Action
from ..plugin_utils._ansible.beginning import begin_run
from ..plugin_utils._ansible.reporting import publish
from ..plugin_utils._ansible.results import role_result
from ..plugin_utils._ansible.saved import load_evidence
from ..plugin_utils._core.common.errors import RaftmendError
from ..plugin_utils._core.common.json_type import Json
from ..plugin_utils._core.diagnosis.diagnose import diagnose
from ..plugin_utils._core.diagnosis.suspects import suspects
from ..plugin_utils._core.reports.last_message import failure_message

_ROLES = {"hosts": "diagnose", "file": "analyze", "preflight": "preflight"}


class ActionModule(Action):
    _requires_connection = False
    argument_spec = {"source": {"type": "str", "default": "hosts", "choices": list(_ROLES)}}

    def act(self) -> Json:
        role = _ROLES[self.arguments["source"]]
        try:
            report, at_fault = (self._from_file(), []) if role == "analyze" else self._from_hosts()
        except RaftmendError as error:
            return role_result(self, role, None, str(error))
        return role_result(
            self, role, report, failure_message(report) if report["verdict"]["failed"] else None, at_fault
        )

    def _from_hosts(self) -> tuple[Json, list[str]]:
        evidence = self.workspace.evidence()
        diagnosis = diagnose(evidence, self.options)
        return publish(self, diagnosis, evidence), suspects(diagnosis)

    def _from_file(self) -> Json:
        begin_run(self, offline=True)
        if not self.options.evidence:
            raise RaftmendError("Name the evidence to analyze: -e raftmend_evidence=FILE")
        evidence = load_evidence(self.options.evidence)
        try:
            return publish(self, diagnose(evidence, self.options), evidence, offline=True)
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
            raise RaftmendError(f"{self.options.evidence} is damaged ({type(error).__name__}: {error}).") from None
