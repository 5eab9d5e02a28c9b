"""What k3s and kops keep in places of their own."""

import glob
import os
import re
from typing import Iterable, List

from .files import peek

_K3S_SETTINGS = ("/etc/rancher/k3s/config.yaml", "/etc/rancher/k3s/config.yaml.d/*.yaml")
_DATA_DIR = re.compile(r"""^[^#\n]*?(?:data-dir|K3S_DATA_DIR|[\s'"]-d)['"]?[=:\s][\s\\'"]*(/[^\s'"]+)""", re.MULTILINE)
_POD_HOSTS = "/var/lib/kubelet/pods/*/etc-hosts"
_MANAGED = re.compile(r"^# Begin host entries managed by etcd-manager.*?^# End host", re.MULTILINE | re.DOTALL)


def k3s_configs(unit_files: Iterable[str]) -> List[str]:
    """The config file of k3s's embedded etcd. The files that lead to it hold the join token, and stay here."""
    settings = [path for pattern in _K3S_SETTINGS for path in sorted(glob.glob(pattern))]
    named = [directory for path in [*settings, *unit_files] for directory in _DATA_DIR.findall(peek(path))]
    path = os.path.join(named[-1] if named else "/var/lib/rancher/k3s", "server/db/etcd/config")
    return [path] if os.path.lexists(path) else []


def kops_addresses(name: str) -> List[str]:
    """etcd-manager publishes the members' names in its own pod's /etc/hosts, which the host's resolver never sees."""
    blocks = [block for path in glob.glob(_POD_HOSTS) for block in _MANAGED.findall(peek(path))]
    entries = (line.partition("#")[0].split() for block in blocks for line in block.splitlines())
    return list(dict.fromkeys(entry[0] for entry in entries if name in entry[1:]))
