# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: analyze
short_description: Diagnose collected evidence, and write the reports
version_added: 0.1.0
author: The raftmend.etcd maintainers (@raftmend)
description:
  - A part of the roles C(raftmend.etcd.diagnose) and C(raftmend.etcd.analyze), and not a stable interface.
  - It prints the findings, and returns the role's result. A later task of the role fails if that says so.
extends_documentation_fragment: raftmend.etcd.attributes
options:
  source:
    description:
      - V(hosts) takes what C(raftmend.etcd.collect) gathered, and V(preflight) what C(raftmend.etcd.preflight) did.
      - V(file) reads C(raftmend_evidence).
    type: str
    choices: [hosts, file, preflight]
    default: hosts
"""

EXAMPLES = r"""
- name: Diagnose
  raftmend.etcd.analyze:
  run_once: true
"""

RETURN = r"""
findings:
  description: As in C(report.json).
  returned: always
  type: list
  elements: dict
not_checked:
  description: As in C(report.json).
  returned: always
  type: list
  elements: dict
"""
