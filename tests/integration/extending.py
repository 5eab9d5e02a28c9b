"""A copy of the collection that a test may add to."""

import shutil

from tests.tools.installing import CHECKOUT


def collection_with(directory, plugin, text):
    """A collections path in which this file under plugins/ ends with this text."""
    root = directory / "collections/ansible_collections/raftmend/etcd"
    for part in ("meta", "playbooks", "plugins", "roles"):
        shutil.copytree(CHECKOUT / part, root / part, ignore=shutil.ignore_patterns("__pycache__"))
    with (root / "plugins" / plugin).open("a") as stream:
        stream.write(text)
    return directory / "collections"
