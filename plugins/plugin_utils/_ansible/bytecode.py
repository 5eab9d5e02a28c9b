"""Ansible's loader compiles a collection's files anew in every run. Python's own keeps the result in __pycache__."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import SOURCE_SUFFIXES, FileFinder, ModuleSpec, SourceFileLoader

from ansible.utils.collection_loader import AnsibleCollectionConfig

_PLUGINS = __name__.rsplit(".", 3)[0]
_PRIVATE_PACKAGES = (f"{_PLUGINS}.plugin_utils._", f"{_PLUGINS}.module_utils._")


class _Finder:
    @staticmethod
    def find_spec(fullname: str, path: Sequence[str] | None, _target: object = None, /) -> ModuleSpec | None:
        if not path or not fullname.startswith(_PRIVATE_PACKAGES):
            return None
        return FileFinder(next(iter(path)), (SourceFileLoader, SOURCE_SUFFIXES)).find_spec(fullname)


def keep_bytecode() -> None:
    """Cache bytecode for this collection's private packages. Finders ahead of Ansible's still come first."""
    if AnsibleCollectionConfig.collection_finder in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(AnsibleCollectionConfig.collection_finder), _Finder)
