"""Set or remove a variable in an env file."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ...text.lines import append_lines, delete_lines, line_end, line_start, newline_of, splice
from ...text.quoting import escape, is_simple
from ...text.traced import BOM
from ..assignments import Assignment
from ..env_file import parse_env
from ..mangled_lines import Line, meant_lines


@dataclass(frozen=True)
class EnvEditor:
    dialect: str
    systemd_version: int | None = None
    # For a shell that sources the file without `set -a`.
    export: bool = False

    def set(self, text: str, name: str, value: str) -> str:
        """The last line that names the variable gets the value. Earlier ones change only if they are mangled."""
        found = self._occurrences(text, name)
        if not found:
            return self._append(text, f"{'export ' * self.export}{name}={self._spell(value, '')}")
        for index, occurrence in enumerate(reversed(found)):
            if isinstance(occurrence, Line):
                text = self._rewrite(text, occurrence, occurrence.value if index else value)
            elif not index:
                text = self._replace(text, occurrence, value)
        return text

    def remove(self, text: str, name: str) -> str:
        for occurrence in reversed(self._occurrences(text, name)):
            start, end = line_start(text, occurrence.start), line_end(text, occurrence.end)
            before, after = text[start : occurrence.start], text[occurrence.end : end]
            if not (re.fullmatch(r"\s*(export\s+)?", before) and re.fullmatch(r"\s*(#.*)?", after)):
                text = splice(text, occurrence.start, occurrence.end)
            elif self._hides_next_line(text[:start]):
                text = splice(text, start, end)
            else:
                text = delete_lines(text, occurrence.start, occurrence.end)
                # Only docker would still read the next line once it moves up behind the byte order mark.
                text = text.removeprefix(BOM) if occurrence.start == 0 and self.dialect != "docker" else text
        return text

    def _occurrences(self, text: str, name: str) -> list[Assignment | Line]:
        parsed = parse_env(text, self.dialect, systemd_version=self.systemd_version)
        mangled = {entry.place.line for entry in parsed.mangled if entry.name == name}
        found: list[Assignment | Line] = [line for line in meant_lines(text) if line.number in mangled]
        for assignment in parsed.assignments:
            if assignment.variable.name == name and assignment.variable.place.line not in mangled:
                found.append(assignment)
        return sorted(found, key=lambda occurrence: occurrence.start)

    def _spell(self, value: str, quote: str) -> str:
        """Keep the line's quotes, and add some only where they are needed."""
        harmless = is_simple(value) or (self.dialect == "systemd" and re.fullmatch(r"[\w@%+=:,./\[\]-]*", value))
        if self.dialect == "docker" or (harmless and not quote):
            return value
        if quote == "'" and "'" not in value:
            return f"'{value}'"
        return f'"{escape(value, ["env-double"])}"'

    def _replace(self, text: str, assignment: Assignment, value: str) -> str:
        if assignment.variable.value != value:
            old = text[assignment.value_start : assignment.end]
            equals = "" if "=" in text[assignment.start : assignment.value_start] else "="
            spelt = self._spell(value, old[:1] if old.startswith(("'", '"')) else "")
            text = splice(text, assignment.value_start, assignment.end, equals + spelt)
        if self.export and "export" not in text[line_start(text, assignment.start) : assignment.start]:
            text = splice(text, assignment.start, assignment.start, "export ")
        return text

    def _rewrite(self, text: str, line: Line, value: str) -> str:
        shell = self.dialect == "shell"
        newline = "\n" if shell else newline_of(text)
        mark = BOM if self.dialect == "docker" and text.startswith(BOM) and line.start == 0 else ""
        indent = re.sub(r"[^ \t]", "", line.lead)
        export = "export " * (shell and (line.exported or self.export))
        lines = [f"{indent}{export}{line.name}={self._spell(value, line.quote)}"]
        if line.comment and shell:
            lines[0] += f" {line.comment}"
        elif line.comment:
            lines.insert(0, indent + line.comment.rstrip("\\"))
        if self._hides_next_line(text[: line.start]):
            lines.insert(0, "")
        end = line.end + (shell and text.startswith("\r", line.end))
        return splice(text, line.start, end, mark + newline.join(lines))

    def _append(self, text: str, line: str) -> str:
        newline = "\n" if self.dialect == "shell" else None
        text = append_lines("" if text == BOM else text, [], newline)
        return append_lines(text, ["", line] if self._hides_next_line(text) else [line], newline)

    def _hides_next_line(self, text: str) -> bool:
        return self.dialect != "docker" and text.endswith("\\\n")
