"""Load what the later tasks need in Ansible's main process, which is idle while its first worker packs the module."""

from __future__ import annotations

from functools import cache

from ansible.plugins.loader import filter_loader


@cache
def preload() -> None:
    """Every worker that is forked afterwards has it all."""
    from .._core.diagnosis.registry import all_checks
    from .._core.discovery import build, visits  # noqa: F401
    from .._core.formats.logs.patterns import find_pattern
    from . import reporting  # noqa: F401

    all_checks()
    # The first question reads the log table.
    find_pattern("")
    # Each visit's `timeout` uses it, and the first filter that is asked for loads all of Ansible's.
    filter_loader.get("default")
