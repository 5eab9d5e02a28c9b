"""The two visits to a host."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timezone

from .._core.common.json_type import Json
from .._core.discovery.installers.traces import find_request
from .._core.evidence.document import Evidence, new_evidence
from .base import Action
from .variables import inventory_variables


class Visitor(Action):
    def new_entry(self, roles: Sequence[str]) -> Json:
        """A host's place in the evidence, before anything is known of it."""
        limited = self.variables.get("ansible_limit") and self.host not in self.variables["ansible_play_hosts_all"]
        intent = inventory_variables(self.variables["hostvars"][self.host])
        # Two names with one address and two ports may be two machines.
        if port := self._connection.get_option("port") if self._connection.has_option("port") else None:
            intent["ansible_port"] = str(port)
        return {"roles": list(roles), "changeable": not limited, "variables": intent}

    def find(self) -> Json:
        sent = time.time()
        found = self.call("collect", find_request())
        return {"found": found, "visit": {"sent": sent, "received": time.time()}}

    def inspect(self, evidence: Evidence, extra_files: Sequence[str] = (), hashes: bool = True) -> Json:
        # The first visit does not wait for these. See preloading.py.
        from .._core.discovery.build import build_model
        from .._core.discovery.visits import inspection_request

        model = build_model(evidence)
        if not (host := model.host_named(self.host)):
            return {}
        self.workspace.save(f"reached as {host.name}", host.reached_as)
        request = inspection_request(model, host, self.options if hashes else replace(self.options, hash_max_mb=0))
        request["pki_files"] = {**{path: [] for path in extra_files}, **request["pki_files"]}
        # A host with nothing of etcd's on it is not worth a second module run.
        has_work = request["members"] or request["links"] or request["pki_files"] or request["node"]
        return {"inspected": self.call("collect", request)} if has_work else {}

    def survey(self, extra_files: Sequence[str] = ()) -> Evidence:
        """Evidence of this host alone, for the modules that work on one. `extra_files` are certificates or keys."""
        entry = {**self.new_entry(()), **self.find()}
        evidence = new_evidence({self.host: entry}, (), datetime.now(timezone.utc))
        # A module runs on every host, and each would have the whole cluster hashed.
        entry.update(self.inspect(evidence, extra_files, hashes=False))
        return evidence
