"""A service as it will be once its files have changed."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy

from ..discovery.credentials import add_credentials
from ..discovery.find_services import judge_launch
from ..discovery.installers.known import INSTALLERS
from ..formats.etcd_config import apiserver
from ..formats.launch.editing.apply import read_again
from ..formats.launch.pod import read_pod
from ..model.access import access_to
from ..model.services import Member, Service


def is_repairable(service: Service) -> bool:
    return INSTALLERS[service.installer].repairs


def reread(service: Service, texts: Mapping[str, str]) -> Service:
    """Raises RaftmendError where the texts no longer define it."""
    if not service.unit and not service.manifest:
        return service
    edited = copy(service)
    if service.manifest and service.manifest not in texts and service.copies:
        # The stray copy was the one that ran. With it gone, the real manifest takes over.
        edited.manifest = min(service.copies, key=len)
    edited.pod = read_pod(edited.manifest, texts.get(edited.manifest, "")) if edited.manifest else None
    edited.launch = edited.pod.launch if edited.pod else read_again(service.launch, texts)
    edited.running_config, edited.identities, edited.trusts = None, {}, {}
    if isinstance(edited, Member):
        edited.config = judge_launch(edited, edited.launch, texts)
    else:
        edited.config = apiserver.read(edited.launch)
    add_credentials(edited)
    if isinstance(edited, Member) and isinstance(service, Member):
        access = access_to(edited, [], [])
        known = service.access.get("credentials", [])
        edited.access = access | {
            "credentials": known + [pair for pair in access["credentials"] if pair not in known],
            "ca": access["ca"] or service.access.get("ca"),
        }
    return edited
