# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: explain_log
short_description: Explain log lines of etcd, of its clients, and of what runs it
version_added: 0.1.0
author: The raftmend.etcd maintainers (@raftmend)
description:
  - Says of each line whether it shows a fault, what can cause it, and what to do next.
  - Knows etcd, etcdctl, kube-apiserver, systemd, the kernel, kubelet, containerd, CRI-O, curl and openssl.
  - Reads every output format of journalctl, C(kubectl logs), and the log files of a CRI runtime or docker.
    Where one message takes several lines, the line that begins it gets the answer, and the others are harmless.
  - The fifth start or stop within an hour is a fault, and so is each one after it.
  - One message often has several causes. The playbook C(raftmend.etcd.diagnose) chooses among them.
options:
  _input:
    description:
      - Text, or a list of lines.
      - Blank lines in a text are skipped. A list gets one answer for each item.
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: Read the end of etcd's log
  ansible.builtin.command: journalctl --unit etcd --lines 200 --no-pager
  register: etcd_log
  changed_when: false

- name: Show the faults in it
  ansible.builtin.debug:
    msg: "{{ etcd_log.stdout | raftmend.etcd.explain_log | selectattr('verdict', 'eq', 'fault') }}"
"""

RETURN = r"""
_value:
  description: One entry for each line.
  type: list
  elements: dict
  contains:
    line:
      description: The line as it was given.
      type: str
    verdict:
      description: V(harmless), V(fault) or V(unknown).
      type: str
    causes:
      description: Stable names of what can cause the line, such as V(cert-expired).
      type: list
      elements: str
    next_step:
      description: What to check or change.
      type: str
"""

from collections.abc import Callable, Iterable, Mapping

from ansible.errors import AnsibleFilterError

from ..plugin_utils._core.formats.logs.entries import entries
from ..plugin_utils._core.formats.logs.explain import UNKNOWN, Explanation
from ..plugin_utils._core.formats.logs.patterns import Pattern
from ..plugin_utils._core.formats.logs.whole import explain_all

_FRAME = Pattern("frame", "harmless", (), "This line is part of the log's format, or of a message on another line.")


def explain_log(log: object) -> list[dict[str, object]]:
    lines = _as_lines(log)
    messages = list(entries(lines))
    answers: dict[int, Explanation] = {}
    for message, explanation in zip(messages, explain_all(entry.text for entry in messages), strict=True):
        if message.position not in answers or explanation.verdict == "fault" != answers[message.position].verdict:
            answers[message.position] = explanation
    return [_entry(line, answers.get(position)) for position, line in enumerate(lines)]


def _entry(line: str, explanation: Explanation | None) -> dict[str, object]:
    found = explanation or (_FRAME if line.strip() else UNKNOWN)
    return {"line": line, "verdict": found.verdict, "causes": list(found.causes), "next_step": found.next_step}


def _as_lines(log: object) -> list[str]:
    if isinstance(log, str):
        return [line.rstrip("\r") for line in log.split("\n") if line.strip()]
    lines = list(log) if isinstance(log, Iterable) and not isinstance(log, Mapping) else [log]
    for line in lines:
        if not isinstance(line, str):
            raise AnsibleFilterError(f"explain_log takes text or a list of lines, not {line!r:.60}.")
    return [str(line) for line in lines]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"explain_log": explain_log}
