"""What tells this machine from every other, whatever names an inventory gives it."""

import hashlib
import os
from typing import Optional

from .files import peek


def machine_identity() -> Optional[str]:
    """Cloned disks share /etc/machine-id, and containers may share the boot id, but not their network as well."""
    boot = peek("/proc/sys/kernel/random/boot_id")
    return hashlib.sha256((boot + os.readlink("/proc/self/ns/net")).encode()).hexdigest()[:16] if boot else None
