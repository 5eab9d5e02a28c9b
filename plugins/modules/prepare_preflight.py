# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: prepare_preflight
short_description: Check the variables, and read what the inventory intends for etcd
version_added: 0.2.0
author: The raftmend.etcd maintainers (@raftmend)
description:
  - A part of the role C(raftmend.etcd.preflight), and not a stable interface.
  - It does what M(raftmend.etcd.prepare) does, and reads each host's addresses, member name and data directory.
requirements:
  - netaddr, on the controller
extends_documentation_fragment: raftmend.etcd.attributes
"""

EXAMPLES = r"""
- name: Check the variables and the inventory
  raftmend.etcd.prepare_preflight:
  run_once: true
"""
