"""The request behind the role `etcdctl_shell`, from a model of one host."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, replace

from .....module_utils._host.redaction.profile_text import PROFILE
from ...common.errors import RaftmendError
from ...diagnosis.checks.client.etcdctl_profile import ClientSettings, install, is_installed, main_member, settings_for
from ...diagnosis.checks.client.login_shell import Login, read_login
from ...diagnosis.remedies import MoveAside
from ...model.cluster import Model
from ..types import Request

SETTINGS = tuple(field.name for field in fields(ClientSettings))
_ID = "etcdctl_shell"


def shell_change(model: Model, given: Mapping[str, str], remove: bool) -> tuple[list[Request], list[str]]:
    """With notes for the operator. `given` overrides the settings that are found."""
    (host,) = model.hosts.values()
    for name, value in given.items():
        if name != "endpoints" and (not value.startswith("/") or "\n" in value):
            # What was given in place of a path may be a key, so it is not repeated.
            raise RaftmendError(f"{name} must be an absolute path on the host.")
    member = main_member(model.members)
    if remove and member:
        removal = Request(_ID, "Root's etcdctl is to be plain again.", (MoveAside(host, PROFILE),), allowed=True)
        return [removal] if is_installed(host) else [], []
    if not member:
        gaps = "".join(f" {gap.what}: {gap.why}." for gap in model.gaps)
        raise RaftmendError(f"{host.name} runs no etcd, so there are no settings to give to etcdctl.{gaps}")
    login = read_login(host)
    if own := [each.place for each in login.wrappers if each.configures and not each.is_ours] if login else []:
        return [], [f"Left alone: {own[0]} already gives etcdctl its settings."]
    remedy = install(host, replace(settings_for(member), **given), member)
    return [Request(_ID, "Root's etcdctl is to work with no flags.", (remedy,), allowed=True)], _notes(login)


def _notes(login: Login | None) -> list[str]:
    return [] if login else ["There is no etcdctl on the PATH. The function works once one is installed."]
