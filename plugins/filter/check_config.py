# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: check_config
short_description: Judge a configuration as etcd would
version_added: 0.1.0
author: The raftmend.etcd maintainers (@raftmend)
description:
  - Says whether a release of etcd would start with these variables, flags and config file, which value every setting
    would have, and what is wrong.
  - It judges a first start, with no data directory. It knows nothing of a host's files, ports or DNS.
positional: version
options:
  _input:
    description: The configuration. Each key is optional.
    type: dict
    required: true
    suboptions:
      env:
        description: The variables as etcd receives them. P(raftmend.etcd.parse_env#filter) reads them from a file.
        type: dict
      args:
        description: The arguments, without the program's name. One string is split as a shell would split it.
        type: list
        elements: str
      config_yaml:
        description:
          - The text of the config file that the variables or the arguments name.
          - Given with neither of them, it is judged as if C(--config-file) named it.
        type: str
  version:
    description:
      - The release of etcd, such as V(3.5.16). V(3.5) means its newest known patch.
      - 3.2 to 3.7 are known. Any other is judged as the nearest of them, and a finding says so.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Check settings before they are deployed
  vars:
    planned:
      env:
        ETCD_HEARTBEAT_INTERVAL: "250"
        ETCD_ELECTION_TIMEOUT: "5000"
      args: [--quota-backend-bytes=8589934592]
    verdict: "{{ planned | raftmend.etcd.check_config('3.5') }}"
  ansible.builtin.assert:
    that: verdict.starts
    fail_msg: "{{ verdict.findings | map(attribute='summary') | list }}"

- name: See that etcd 3.5 would refuse a flag that 3.4 took
  ansible.builtin.assert:
    that: "not ({'args': ['--logger=capnslog']} | raftmend.etcd.check_config('3.5')).starts"
"""

RETURN = r"""
_value:
  description: The verdict.
  type: dict
  contains:
    starts:
      description: Whether etcd would start.
      type: bool
    settings:
      description:
        - Every setting of that release under its flag name, defaults included.
        - A value that etcd refuses shows as it was meant, where that is plain.
      type: dict
    findings:
      description: The problems, worst first, each with C(id), C(severity), C(summary), C(evidence) and C(fix).
      type: list
      elements: dict
"""

from collections.abc import Callable

from ansible.errors import AnsibleFilterError

from ..plugin_utils._core.common.errors import RaftmendError
from ..plugin_utils._core.formats.etcd_config import check


def check_config(given: object, version: object = None) -> dict[str, object]:
    try:
        return check.check_config(given, version)
    except RaftmendError as error:
        raise AnsibleFilterError(str(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"check_config": check_config}
