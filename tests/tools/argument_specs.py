"""Fill in the roles' argument specs. A spec lists its variables, and all else about them is written here."""

import re
from dataclasses import Field, fields
from pathlib import Path
from typing import Any

import yaml

from plugins.plugin_utils._core.inventory.options import PREFIX, Options

from .installing import CHECKOUT

SPECS = sorted(CHECKOUT.glob("roles/*/meta/argument_specs.yml"))
_TYPES = {
    "tuple[str, ...]": {"type": "list", "elements": "str"},
    "tuple[dict[str, Any], ...]": {"type": "list", "elements": "dict"},
    "Mapping[str, Any]": {"type": "dict"},
    "Mapping[str, tuple[str, ...]]": {"type": "dict"},
}


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        """ansible-lint wants lists indented."""
        super().increase_indent(flow, indentless=False)


def filled_in(path: Path) -> str:
    spec, known = yaml.safe_load(path.read_text()), {PREFIX + option.name: option for option in fields(Options)}
    options = spec["argument_specs"]["main"]["options"]
    for name in (name for name in options if name.startswith(PREFIX)):
        required = {"required": True} if (options[name] or {}).get("required") else {}
        options[name] = _described(known[name]) | required
    if not options.keys() & known:
        return path.read_text()
    return yaml.dump(spec, Dumper=_Dumper, sort_keys=False, explicit_start=True, width=110)


def _described(option: Field[Any]) -> dict[str, Any]:
    annotation, default = str(option.type).removesuffix(" | None"), option.default
    described: dict[str, Any] = {"description": _meaning(option.name), **_TYPES.get(annotation, {"type": annotation})}
    if default is not None:
        described["default"] = list(default) if isinstance(default, tuple) else default
        if choices := getattr(option.metadata["read"], "choices", None):
            described["choices"] = list(choices)
    return described if option.repr else described | {"no_log": True}


def _meaning(name: str) -> str:
    (meaning,) = re.findall(
        rf"^\| `{PREFIX}{name}` \|[^|]*\| (.*) \|$", (CHECKOUT / "docs/variables.md").read_text(), re.M
    )
    return re.sub(r"`(.*?)`", r"C(\1)", re.sub(r"\[(.*?)\]\(.*?\)", r"\1", meaning.partition(" See [")[0]))


if __name__ == "__main__":
    for spec_file in SPECS:
        spec_file.write_text(filled_in(spec_file))
