"""Send the controller what it needs of one run's journal to plan its rollback."""

from ..json_type import Json
from ..protocol import ReadJournal
from ..system.files import read_text_file
from ..system.pki import read_pki_file
from .context import Context
from .entries import state_of, still_unloaded
from .history import open_journal, standing_entries


def read_journal(context: Context, instruction: ReadJournal) -> None:
    """A run's entries, each with its file as it was and as it is, without secrets."""
    record = open_journal(instruction.run)
    entries = [dict(entry) for entry in standing_entries(record)]
    for entry in entries:
        if entry["kind"] != "peer_urls":
            entry.update(now=state_of(entry["path"], entry["kind"]), unread=still_unloaded(entry))
        if entry["kind"] == "file":
            # A damaged key, in base64 or without its first line, would pass for text.
            describe = read_pki_file if entry.get("is_key") else _describe
            entry["file"] = describe(entry["path"])
            if entry["before"]:
                record.backup(entry["number"])
                entry["old_file"] = describe(record.backup_path(entry["number"]))
    context.outputs[instruction.output] = entries


def _describe(path: str) -> Json:
    facts = read_text_file(path)
    return read_pki_file(path) if "-----BEGIN " in facts.get("text", "-----BEGIN ") else facts
