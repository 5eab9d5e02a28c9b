# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: run
short_description: Do the controller's part of a run
version_added: 0.1.0
author: The raftmend.etcd maintainers (@raftmend)
description:
  - A part of the role C(raftmend.etcd.apply), and not a stable interface.
extends_documentation_fragment: raftmend.etcd.attributes
options:
  stage:
    description:
      - V(prepare) does what M(raftmend.etcd.prepare) does, and begins the run.
      - V(plan) asks the operation for its next round, once every host that has a service is locked.
      - V(conclude) diagnoses the latest evidence and writes the reports. It returns the role's result. A later task
        of the role fails if that says so.
    type: str
    required: true
    choices: [prepare, plan, conclude]
  operation:
    description: With V(prepare), begins a run of this operation, such as V(repair).
    type: str
"""

EXAMPLES = r"""
- name: Plan the next round
  raftmend.etcd.run:
    stage: plan
  register: apply_round
  run_once: true
"""

RETURN = r"""
steps:
  description: The index, host and label of each step. The steps themselves stay out of Ansible's variables.
  returned: for V(plan)
  type: list
  elements: dict
look_again:
  description: Whether the hosts must be read again even if no step changes them.
  returned: for V(plan)
  type: bool
include_workers:
  description: The value of C(raftmend_workers) for the next collection.
  returned: for V(plan)
  type: bool
more:
  description: Whether another round follows.
  returned: for V(plan)
  type: bool
run:
  description: The run's id, for C(raftmend_run). Null where nothing was changed.
  returned: for V(conclude)
  type: str
"""
