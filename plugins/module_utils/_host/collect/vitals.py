"""Facts about a member's restarts and its open files."""

from ..json_type import Json
from .vital_signs.open_files import describe_open_files


def describe_vitals(wanted: Json, deadline: float) -> Json:
    """`deadline` is on the monotonic clock."""
    facts: Json = {"open_files": describe_open_files(wanted["pid"])} if wanted.get("pid") else {}
    if not (wanted.get("unit") or wanted.get("pod")):
        return facts
    # A member that has settled needs none of this code compiled.
    from .vital_signs.history import pod_history, unit_history
    from .vital_signs.jobs import find_jobs

    if wanted.get("unit"):
        history = unit_history(wanted["unit"], deadline)
    else:
        history = pod_history(wanted["pod"], bool(wanted.get("pid")), deadline)
    if history:
        facts["history"] = dict(history, jobs=find_jobs(wanted.get("unit"), deadline))
    return facts
