"""Writes a run's directory under lasting/, to fit the inventory as it is now."""

from __future__ import annotations

import shutil
from datetime import datetime, timezone
from pathlib import Path

from ansible.errors import AnsibleError

from ..._core.common.errors import RaftmendError
from ..._core.operations.engine.run import Run
from ..._core.plan.history import run_id
from ..._core.plan.installer_overrides.export import Export, export, has_variables
from ..._core.plan.installer_overrides.inventory import LINKED, Inventory
from ..base import Action, last_line
from ..inventory_files import read_inventory
from ..output import output_directory, short_path, write_output


def lasting_files(action: Action, run: Run) -> Export:
    plans, inventory = [plan.override_files for plan in run.plans], Inventory()
    if has_variables(plans):
        manager = action._task.get_variable_manager()._inventory
        try:
            inventory = read_inventory(manager, action._loader, action.workspace.roles())
        except (AnsibleError, OSError) as error:
            # Such as a vault's file of a group that this run had no need to read.
            raise RaftmendError(f"The variables of the inventory could not be read: {last_line(error)}") from None
    earlier = output_directory(action.options).glob("lasting/[0-9]*/kubespray/host_vars/*")
    # A resumed run keeps its id, and its new files must not replace those that it wrote before.
    stamp = run_id(datetime.now(timezone.utc))
    return export(plans, inventory, run.id, stamp, {path.name.removesuffix(LINKED) for path in earlier})


def write_lasting(action: Action, run: Run, lasting: Export) -> list[str]:
    """Returns the lines that name the files, and say what to do with them."""
    is_preview = bool(action._task.check_mode)
    below = f"lasting/{'preview' if is_preview else run.id}"
    directory = output_directory(action.options) / below
    if is_preview:
        shutil.rmtree(directory, ignore_errors=True)
    write_output(action.options, {f"{below}/{name}": text for name, text in lasting.files.items()})
    for name, target in lasting.links.items():
        _link(directory / name, target)
    lines = [short_path(str(directory / name)) for name in lasting.files]
    if lines and is_preview:
        return [*lines, "These files are a preview. The run itself writes those to use."]
    if lines and run.stopped:
        lines.append("These files also hold the changes that were not made. Use them only when all of those are made.")
    return [*lines, *lasting.instructions(short_path(str(directory)))]


def _link(path: Path, target: str) -> None:
    try:
        path.unlink(missing_ok=True)
        path.symlink_to(target)
    except OSError as error:
        raise RaftmendError(
            f"Cannot make the link {path}: {error.strerror}. Choose another raftmend_output_dir."
        ) from None
