"""How a running process was started."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .types import Launch, Place, Variable, Word


def from_process(argv: Sequence[str], environ: Mapping[str, str], pid: int) -> Launch:
    cmdline, environment = Place(f"/proc/{pid}/cmdline"), Place(f"/proc/{pid}/environ")
    return Launch(
        program=argv[0] if argv else "",
        args=tuple(Word(text, cmdline) for text in argv[1:]),
        env=tuple(Variable(name, value, environment) for name, value in environ.items()),
    )
