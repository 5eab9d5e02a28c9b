# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: check_tags
short_description: Fail where tags would skip the rest of the play
version_added: 0.2.0
author: The raftmend.etcd maintainers (@raftmend)
description:
  - A part of the playbooks of this collection, and not a stable interface.
extends_documentation_fragment: raftmend.etcd.attributes
"""

EXAMPLES = r"""
- name: Check the tags
  raftmend.etcd.check_tags:
  run_once: true
"""
