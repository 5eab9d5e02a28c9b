"""The names that users' playbooks depend on. Run this to pin new ones; it never drops one."""

import json
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from plugins.plugin_utils._core.inventory.options import PREFIX, Options

from .findings_page import all_kinds
from .installing import CHECKOUT
from .plugins import PUBLIC_FILTERS, PUBLIC_MODULES, documentation

PINNED = CHECKOUT / "tests/unit/interface.txt"
_INTERNAL_ROLES = ("apply", "collect")


def interface() -> set[str]:
    names = {f"playbook {path.stem}" for path in CHECKOUT.glob("playbooks/*.yml")}
    names |= {f"role {path.name}" for path in CHECKOUT.glob("roles/*") if path.name not in _INTERNAL_ROLES}
    names |= {f"lookup {path.stem}" for path in CHECKOUT.glob("plugins/lookup/*.py")}
    names |= {f"variable {PREFIX}{option.name}" for option in fields(Options)}
    names |= {f"finding {kind.id}" for kind in all_kinds()}
    for kind, directory, plugins in (("module", "modules", PUBLIC_MODULES), ("filter", "filter", PUBLIC_FILTERS)):
        for plugin in plugins:
            described = documentation(directory, plugin)
            names |= {f"{kind} {plugin} takes {option}" for option in described["DOCUMENTATION"].get("options", ())}
            names |= {f"{kind} {plugin} returns {value}" for value in described["RETURN"]}
    schema = json.loads((CHECKOUT / "docs/schemas/report.schema.json").read_text())
    return names | {f"report {field}" for field in _fields(schema, "")}


def _fields(schema: Any, path: str) -> Iterator[str]:
    if isinstance(schema, dict):
        for name, inner in {**schema.get("properties", {}), **schema.get("$defs", {})}.items():
            yield path + name
            yield from _fields(inner, f"{path}{name}.")
        yield from _fields(schema.get("items"), path)


def pinned() -> set[str]:
    return set(PINNED.read_text().splitlines()) if PINNED.exists() else set()


if __name__ == "__main__":
    PINNED.write_text("".join(f"{name}\n" for name in sorted(pinned() | interface())))
