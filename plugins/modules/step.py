# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: step
short_description: Carry out one step of a plan, or lock a host
version_added: 0.1.0
author: The raftmend.etcd maintainers (@raftmend)
description:
  - A part of the role C(raftmend.etcd.apply), and not a stable interface.
  - After a step that stopped, the others are skipped, and the conclusion fails the run.
attributes:
  check_mode:
    description: In check mode a plan hands over only steps that read, and no lock is taken.
    support: full
options:
  index:
    description: Which step of the plan.
    type: int
  lock:
    description: Take this host's lock instead, or give it back.
    type: str
    choices: [take, release]
  request:
    description: What the controller asks of the host, as JSON. The action fills it in.
    type: str
"""

EXAMPLES = r"""
- name: Carry out the plan
  raftmend.etcd.step:
    index: "{{ item.index }}"
  delegate_to: "{{ item.host }}"
  loop: "{{ apply_round.steps }}"
  run_once: true
"""

RETURN = r""

from ..module_utils._host.apply.step import handle
from ..module_utils._host.entry import serve


def main() -> None:
    serve(handle, index={"type": "int"}, lock={"type": "str", "choices": ["take", "release"]})


if __name__ == "__main__":
    main()
