"""Fail a task, and have Ansible print the reason once."""

from __future__ import annotations

from ansible.errors import AnsibleAction
from ansible.release import __version__ as ansible_version

from .._core.common.json_type import Json
from .._core.common.versions import Version, find_version

# From this release on, Ansible prints the message of a failed result twice, unless an error has words of its own.
_REPEATS_MESSAGES = Version(2, 19)


def failure(why: str) -> Json:
    if (find_version(ansible_version) or _REPEATS_MESSAGES) >= _REPEATS_MESSAGES:
        raise AnsibleAction("The reason is in the last message below.", result={"msg": why})
    return {"failed": True, "msg": why}
