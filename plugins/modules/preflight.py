# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: preflight
short_description: Check a host that has no etcd yet
version_added: 0.2.0
author: The raftmend.etcd maintainers (@raftmend)
description:
  - A part of the role C(raftmend.etcd.preflight), and not a stable interface.
  - The evidence goes to a private file on the controller, and never into Ansible's variables.
extends_documentation_fragment: raftmend.etcd.attributes
options:
  visit:
    description:
      - V(examine) starts a short-lived listener on etcd's ports, and looks at the disk and the proxy settings.
      - V(dial) tries the listeners. V(close) ends this host's own.
    type: str
    choices: [examine, dial, close]
  request:
    description: What the controller asks of the host, as JSON. The action fills it in.
    type: str
"""

EXAMPLES = r"""
- name: Try every path
  raftmend.etcd.preflight:
    visit: dial
"""

RETURN = r"""
msg:
  description: Why the host could not be checked.
  returned: when it could not
  type: str
"""

from ..module_utils._host.collect.preflight.visits import visit
from ..module_utils._host.entry import serve


def main() -> None:
    serve(visit, visit={"type": "str", "choices": ["examine", "dial", "close"]})


if __name__ == "__main__":
    main()
