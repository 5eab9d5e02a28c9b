"""The installers, in the order in which they are tried."""

from __future__ import annotations

from ...model.services import Service
from .base import Installer
from .container import Container
from .kops import Kops
from .kubeadm import Kubeadm, KubesprayKubeadm
from .kubespray import Kubespray
from .packages import Debian, RedHat
from .rancher import K3s, Rke2

INSTALLERS = {
    installer.name: installer
    for installer in (
        Rke2(),
        K3s(),
        Kops(),
        Container(),
        Kubespray(),
        KubesprayKubeadm(),
        Kubeadm(),
        Debian(),
        RedHat(),
        Installer(),
    )
}


def recognise(service: Service) -> Installer:
    return next(installer for installer in INSTALLERS.values() if installer.installed(service))
