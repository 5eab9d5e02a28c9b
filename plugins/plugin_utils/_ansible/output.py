"""The output directory, whose files only the user may read."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from .._core.common.errors import RaftmendError
from .._core.inventory.options import Options


def output_directory(options: Options) -> Path:
    # Relative to where the user is; the playbook's own directory lies inside the installed collection.
    return Path(options.output_dir).expanduser().absolute()


def is_among(options: Options, name: str, paths: Iterable[str | None]) -> bool:
    """Whether this output file is one of these, by whatever path or link."""
    for path in filter(None, paths):
        with suppress(OSError):
            if (output_directory(options) / name).samefile(Path(path).expanduser()):
                return True
    return False


def write_output(options: Options, files: Mapping[str, str]) -> Path:
    directory = output_directory(options)
    try:
        for name, text in files.items():
            path = directory / name
            for parent in dict.fromkeys((directory, path.parent)):
                parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".")
            with os.fdopen(descriptor, "w", encoding="utf-8", errors="backslashreplace") as stream:
                stream.write(text)
            os.replace(draft, path)
    except OSError as error:
        raise _unusable(directory, error) from None
    return directory


def remove_output(options: Options, names: Iterable[str]) -> None:
    try:
        for name in names:
            (output_directory(options) / name).unlink(missing_ok=True)
    except OSError as error:
        raise _unusable(output_directory(options), error) from None


def _unusable(directory: Path, error: OSError) -> RaftmendError:
    return RaftmendError(f"Cannot write to {directory}: {error.strerror}. Choose another raftmend_output_dir.")


def short_path(path: str) -> str:
    """Relative to the user's directory, if it lies below."""
    return path.removeprefix(os.getcwd().rstrip("/") + "/")
