# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: parse_env
short_description: Read an env file as systemd, docker or a shell reads it
version_added: 1.0.0
author: raftmend.etcd contributors (@raftmend)
description:
  - The three readers disagree. systemd drops a line that starts with C(export), docker keeps quotes,
    and a shell keeps the carriage return of a Windows line end.
  - Fails, naming the line, where the reader would refuse the whole file.
  - Nothing is executed. A command substitution in the V(shell) dialect is returned as written.
positional: dialect
options:
  _input:
    description: The text of the file.
    type: str
    required: true
  dialect:
    description: Whose rules apply.
    type: str
    default: systemd
    choices:
      systemd: C(EnvironmentFile=) in a unit.
      docker: C(docker run --env-file).
      shell: Sourced by bash after C(set -a).
"""

EXAMPLES = r"""
- name: Read etcd's env file
  ansible.builtin.slurp:
    src: /etc/etcd.env
  register: env_file

- name: Show the data directory that a container would get
  ansible.builtin.debug:
    msg: "{{ (env_file.content | b64decode | raftmend.etcd.parse_env('docker')).ETCD_DATA_DIR }}"
"""

RETURN = r"""
_value:
  description: The value of each variable that the reader sees.
  type: dict
"""

from collections.abc import Callable

from ansible.errors import AnsibleFilterError

from ..plugin_utils._core.common.errors import RaftmendError
from ..plugin_utils._core.formats.launch.env_file import variables_seen


def parse_env(text: object, dialect: str = "systemd") -> dict[str, str]:
    try:
        return variables_seen(text, dialect)
    except RaftmendError as error:
        raise AnsibleFilterError(str(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"parse_env": parse_env}
