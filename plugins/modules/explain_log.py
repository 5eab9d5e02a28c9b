# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: explain_log
short_description: Explain a log file of etcd, etcdctl, kube-apiserver or kubelet
version_added: 0.1.0
author: The raftmend.etcd maintainers (@raftmend)
description:
  - Reads a file on the controller, groups like lines, and prints what each group means.
  - It contacts no host, and succeeds whatever the log says.
options:
  path:
    description:
      - The log, as text or gzipped. A relative path starts at the working directory.
      - Only the first 16,384 characters of a line are read.
      - It defaults to the variable C(raftmend_log).
    type: str
attributes:
  action:
    description: Runs on the controller, as an action plugin.
    support: full
  check_mode:
    description: Changes nothing, so check mode makes no difference.
    support: full
  diff_mode:
    description: There is no change to show.
    support: none
"""

EXAMPLES = r"""
- name: Explain a log from a ticket
  raftmend.etcd.explain_log:
    path: etcd.log
  register: explained
"""

RETURN = r"""
groups:
  description: Like lines, faults first.
  returned: always
  type: list
  elements: dict
  sample:
    - verdict: harmless
      pattern: bare-connection
      causes: [bare-tcp-probe, cancelled-request]
      next_step: Nothing is broken.
      example: "rejected connection: EOF"
      count: 214
      first: "2026-03-01T07:00:02+00:00"
      last: "2026-03-01T07:35:32+00:00"
      remotes: {"192.0.2.7": 214}
"""
