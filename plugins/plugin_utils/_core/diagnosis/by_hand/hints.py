"""The table of log lines knows no host, and only names programs. For a member, a finding can give the commands."""

from __future__ import annotations

import re

from ...common.steps import Step
from ...model.services import Member, Service
from .etcdctl import through_a_voter

# They only look, and need no argument.
_ON_ITS_HOST = ("dmesg", "df -i", "ss -ltnp", "ip address", "journalctl -k", "systemctl --failed", "docker ps -a")
_QUESTIONS = ("member list", "alarm list", "endpoint status --cluster", "endpoint hashkv --cluster")


def with_commands(hint: str, service: Service) -> str:
    steps = []
    for named in re.findall("`([^`]+)`", hint):
        question = named.removeprefix("etcdctl ")
        if named in _ON_ITS_HOST:
            steps.append(Step(service.host.name, "that is", named))
        elif question in _QUESTIONS and isinstance(service, Member) and service.cluster.has_quorum:
            steps.append(through_a_voter(service.cluster, "ask the cluster", *question.split()))
    return " ".join([hint, *map(str, steps)])
