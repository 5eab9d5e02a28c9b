# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: scope
short_description: The hosts that raftmend.etcd visits
version_added: 0.1.0
author: The raftmend.etcd maintainers (@raftmend)
description:
  - The hosts of C(raftmend_etcd_group), C(raftmend_control_plane_group) and C(raftmend_client_group).
  - With C(raftmend_workers=true), those of C(raftmend_worker_group) too.
  - Where there is none it gives C(localhost), so that a play still runs and can say so.
  - As the C(hosts) of a play, it fails if C(--limit) leaves out all of them. Ansible would skip that play in silence.
options:
  _terms:
    description:
      - With V(absent), only those that the current play lacks, as under C(--limit).
      - V(to_release), V(failing) and V(controller) are for the collection itself, and not a stable interface.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Diagnose etcd
  hosts: "{{ query('raftmend.etcd.scope') }}"
  roles:
    - raftmend.etcd.diagnose
"""

RETURN = r"""
_raw:
  description: Host names.
  type: list
  elements: str
"""

from dataclasses import replace
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils._ansible.skipping import refuse_to_be_skipped
from ..plugin_utils._ansible.variables import options_from
from ..plugin_utils._ansible.workspace import FAILING_HOSTS, HOSTS_TO_RELEASE, Workspace
from ..plugin_utils._core.common.errors import RaftmendError
from ..plugin_utils._core.inventory.scope import roles_by_host


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **_unused: object) -> list[str]:
        if "failing" in terms:
            return Workspace().load(FAILING_HOSTS) or []
        variables = variables or {}
        try:
            hosts = ["localhost"] if "controller" in terms else self._hosts(terms, variables)
            if "inventory_hostname" not in variables:
                refuse_to_be_skipped(hosts, variables, self._loader)
        except RaftmendError as error:
            raise AnsibleError(str(error)) from None
        return hosts

    def _hosts(self, terms: list[str], variables: dict[str, Any]) -> list[str]:
        options = options_from(variables, self._templar, suffix="_group")
        options = replace(options, workers=options_from(variables, self._templar, suffix="_workers").workers)
        options = replace(options, member=options_from(variables, self._templar, suffix="_member").member)
        hosts = list(roles_by_host(variables["groups"], options))
        if "to_release" in terms:
            hosts = Workspace().load(HOSTS_TO_RELEASE) or []
        if "absent" in terms:
            present = set(variables["ansible_play_batch"])
            return [host for host in hosts if host not in present]
        return hosts or ["localhost"]
