"""Debian's and Red Hat's etcd packages, which never touch their configuration again."""

from __future__ import annotations

from ...model.services import Service
from .base import Installer, reads


class Debian(Installer):
    name = "debian"

    def installed(self, service: Service) -> bool:
        return reads(service, "/etc/default/etcd")


class RedHat(Installer):
    name = "redhat"

    def installed(self, service: Service) -> bool:
        return reads(service, "/etc/etcd/etcd.conf")
