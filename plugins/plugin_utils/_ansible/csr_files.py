"""The requests for an outside CA, and its answers, as they lie in the output directory."""

from __future__ import annotations

from .._core.common.errors import RaftmendError
from .._core.inventory.options import Options
from .._core.operations.renewal.outside import DIRECTORY
from .output import output_directory

_MOST_BYTES = 1 << 20


def read_csr_files(options: Options) -> dict[str, str]:
    directory, texts = output_directory(options), {}
    for path in sorted((directory / DIRECTORY).glob("*/*")):
        if path.suffix not in (".csr", ".pem"):
            continue
        try:
            if not path.is_file() or path.stat().st_size > _MOST_BYTES:
                raise RaftmendError(f"{path} must be a file of at most 1 MiB.")
            texts[str(path.relative_to(directory))] = path.read_text(encoding="utf-8", errors="replace")
        except OSError as error:
            raise RaftmendError(f"Cannot read {path}: {error.strerror}.") from None
    return texts
