"""What tells this machine from every other, whatever names an inventory gives it."""

import hashlib
import os
from typing import Optional

from .files import peek


def machine_identity() -> Optional[str]:
    """Cloned disks share /etc/machine-id. Containers share the boot id, and maybe the network, but not the root."""
    boot = peek("/proc/sys/kernel/random/boot_id")
    if not boot:
        return None
    root = os.stat("/")
    marks = (boot, os.readlink("/proc/self/ns/net"), root.st_dev, root.st_ino)
    return hashlib.sha256(repr(marks).encode()).hexdigest()[:16]
