# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: fail
short_description: Fail for the reason that a role's result gives
version_added: 0.2.0
author: The raftmend.etcd maintainers (@raftmend)
description:
  - A part of the roles of this collection, and not a stable interface.
extends_documentation_fragment: raftmend.etcd.attributes
"""

EXAMPLES = r"""
- name: Fail
  raftmend.etcd.fail:
  run_once: true
"""
