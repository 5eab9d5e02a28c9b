"""Values as an inventory has them, before Ansible expands or decrypts anything."""

from __future__ import annotations

import re
from typing import Any

import yaml

from .....module_utils._host.redaction.log_lines import redact_lines

# Lists that are a single value.
_WHOLE = ("endpoints", "command")


class Template(str):
    """Text that Ansible is meant to expand. All other text must stay as it is."""

    __slots__ = ()


class Vaulted(str):
    """The ciphertext of a value that ansible-vault has encrypted."""

    __slots__ = ()


def merged(old: Any, new: Any) -> Any:
    """Both, with the new one winning. Items with a name, as in Kubernetes' lists, are matched by it."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: value if key in _WHOLE else merged(old.get(key), value) for key, value in new.items()}
    if isinstance(old, list) and isinstance(new, list):
        items: dict[str, Any] = {}
        for item in (*old, *new):
            key = repr(item.get("name", item) if isinstance(item, dict) else item)
            items[key] = merged(items.get(key), item)
        return list(items.values())
    return new


def holds_secret(value: Any, name: str = "") -> bool:
    """Whether it has, in clear text, what a host would cut from its logs."""
    if isinstance(value, dict):
        return any(holds_secret(item, str(value.get("name") if key == "value" else key)) for key, item in value.items())
    if isinstance(value, list):
        return any(holds_secret(item, name) for item in value)
    if isinstance(value, Vaulted) or (isinstance(value, Template) and re.fullmatch(r"\{\{[^'\"{}]*\}\}", value)):
        return False
    lines = f'"{name}": "{value}"'.split("\n")
    return redact_lines(lines) != lines


class _InventoryDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        if isinstance(text, Vaulted):
            return self.represent_scalar("!vault", str(text), style="|")
        if isinstance(text, Template):
            return self.represent_scalar("tag:yaml.org,2002:str", str(text), style='"')
        return self.represent_scalar("!unsafe", text) if looks_like_template(text) else self.represent_str(text)


for _kind in (str, Template, Vaulted):
    _InventoryDumper.add_representer(_kind, _InventoryDumper.represent_text)


def looks_like_template(text: str) -> bool:
    return bool(re.search(r"\{[{%#]|^#jinja2:", text))


def as_variables(variables: dict[str, Any]) -> str:
    return yaml.dump(variables, Dumper=_InventoryDumper, sort_keys=False, width=1000)
