"""A container that no unit or manifest starts, such as one of Docker Compose. It is read through /proc."""

from __future__ import annotations

from ...model.services import Service
from .base import Installer


class Container(Installer):
    name = "container"
    repairs = False

    def installed(self, service: Service) -> bool:
        return service.launch.mounts is not None and not service.unit and not service.manifest

    def advice(self, finding_id: str) -> str:
        return "No unit or manifest starts this container, so make the change where it is defined, and recreate it."
