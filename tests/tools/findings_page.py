"""Write docs/findings.md from the kinds that the checks declare."""

from itertools import groupby

from plugins.plugin_utils._core.common.finding_kinds import KINDS, Kind
from plugins.plugin_utils._core.diagnosis import diagnose

from .installing import CHECKOUT

PAGE = CHECKOUT / "docs/findings.md"
_INTRODUCTION = """# Findings

Every finding id, with what you see, why it happens and what fixes it. Search this page for the text of an error.
One error often has several causes, and `diagnose` chooses among them. `make docs` writes this page from the checks.

| severity | means |
|---|---|
| `critical` | broken now, at the next restart or within 7 days, or tolerating fewer failures than its size should |
| `warning` | will break within 30 days, or degrades the service |
| `info` | harmless noise, and advice; a healthy stock cluster has nothing else |

| fix | `repair` does it |
|---|---|
| `automatic` | unasked, unless the finding is `info` or waived |
| `on_request` | if `raftmend_allow` names the id |
| `advice` | never; the finding says what to do |
"""


def all_kinds() -> list[Kind]:
    """A kind is known once the module that declares it is loaded."""
    diagnose.all_checks()  # type: ignore[attr-defined]
    return sorted(KINDS.values(), key=lambda kind: kind.id)


def page() -> str:
    parts = [_INTRODUCTION]
    for family, kinds in groupby(all_kinds(), lambda kind: kind.id.split(".")[0]):
        parts += [f"## {family}\n", *map(_entry, kinds)]
    return "\n".join(parts)


def _entry(kind: Kind) -> str:
    lines = [
        f"### {kind.id}\n",
        f"- **Symptom:** {kind.symptom}",
        f"- **Cause:** {kind.cause}",
        f"- **Fix:** {kind.fix}",
    ]
    if kind.errors:
        lines.append("- **Errors:** " + ", ".join(f"`{error}`" for error in kind.errors))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
