# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: prepare
short_description: Check the variables, and settle which hosts to visit
version_added: 0.1.0
author: The raftmend.etcd maintainers (@raftmend)
description:
  - A part of the role C(raftmend.etcd.collect), and not a stable interface.
  - It refuses a misspelt C(raftmend_) variable, an empty inventory, the C(free) strategy and C(serial), and removes the
    reports of an earlier run. The task that asks for the evidence reports the refusal.
extends_documentation_fragment: raftmend.etcd.attributes
"""

EXAMPLES = r"""
- name: Check the variables and the inventory
  raftmend.etcd.prepare:
  run_once: true
"""
