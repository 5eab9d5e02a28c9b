# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: collect
short_description: Gather evidence about etcd on a host
version_added: 0.1.0
author: The raftmend.etcd maintainers (@raftmend)
description:
  - A part of the role C(raftmend.etcd.collect), and not a stable interface. Use the role, or the C(_info) modules.
  - The evidence goes to a private file on the controller, and never into Ansible's variables.
extends_documentation_fragment: raftmend.etcd.attributes
options:
  visit:
    description: V(find) looks for units, manifests and processes. V(inspect) reads what they name, and probes.
    type: str
    choices: [find, inspect]
  request:
    description: What the controller asks of the host, as JSON. The action fills it in.
    type: str
"""

EXAMPLES = r"""
- name: Find etcd and kube-apiserver
  raftmend.etcd.collect:
    visit: find
"""

RETURN = r"""
msg:
  description: Why the host could not be read.
  returned: when it could not
  type: str
"""

from ..module_utils._host.entry import serve
from ..module_utils._host.json_type import Json


def visit(request: Json) -> Json:
    # A host compiles whatever is imported, anew on every run, and each visit needs only half of the code.
    if request["visit"] == "find":
        from ..module_utils._host.collect.find import find

        return find(request)
    from ..module_utils._host.collect.inspection import inspect

    return inspect(request)


def main() -> None:
    serve(visit, visit={"type": "str", "choices": ["find", "inspect"]})


if __name__ == "__main__":
    main()
