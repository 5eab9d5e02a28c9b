"""The later runs that must be undone before an earlier one can be."""

from __future__ import annotations

from collections.abc import Iterator

from ...common.errors import RaftmendError
from ...common.playbook_command import playbook_command
from ...common.wording import listed
from ...formats.x509.certificate import Certificate
from ...formats.x509.pem import read_chain
from ...model.cluster import Model
from ...model.host import Host
from ...plan.history import ROLLBACK, PastRun, past_runs
from ..rotation.phases import COMMAND as ROTATE
from ..tls.phases import COMMAND as ENABLE_TLS
from .planning import Journals, by_subject


def check_later_runs(model: Model, run: PastRun, journals: Journals) -> None:
    runs = past_runs(model)
    later = [past for past in runs[[past.id for past in runs].index(run.id) + 1 :] if past.command != ROLLBACK]
    ties = [(past, why) for past in reversed(later) if (why := next(_ties(model, run, journals, past), None))]
    if not ties:
        return
    told = " ".join(f"The later run {past} {why}." for past, why in ties)
    if not any(_files_in_force(run)) and not any(summary.get("peer_urls") for summary in run.summaries.values()):
        raise RaftmendError(f"No change of run {run.id} is left to undo. {told}")
    commands = [
        f"  {playbook_command(ROLLBACK, model.invocation, f'raftmend_run={past.id}')}" for past, _unused in ties
    ]
    first = (
        "On the controller, roll these back first, in this order:"
        if ties[1:]
        else "On the controller, roll that run back first:"
    )
    raise RaftmendError("\n".join([f"Run {run.id} is not undone. {told} {first}", *commands, "Then run this again."]))


def _ties(model: Model, run: PastRun, journals: Journals, later: PastRun) -> Iterator[str]:
    """How the changes of `later` that are still in force rest on those of `run`."""
    files = list(_files_in_force(later))
    if files and run.command == later.command == ROTATE and any(journals.values()):
        yield "has gone on to rotate the CA"
    if files and run.command == later.command == ENABLE_TLS and any(journals.values()):
        yield "has gone on with the move to TLS"
    touched = {(host, entry.get("path")) for host, journal in journals.items() for entry in journal}
    if again := [f"{path} on {host.name}" for host, path in files if (host.name, path) in touched]:
        yield f"has changed {listed(again, most=3)} again"
    going = list(_authorities_that_go(model, journals))
    for host, path in files:
        for authority in (certificate for certificate in going if _depends_on(host, path, certificate)):
            yield f"has made {path} on {host.name} depend on the CA {authority.subject}, which would go"
    moved = {entry.get("member_id") for journal in journals.values() for entry in journal}
    stored = {entry.id: sorted(entry.peer_urls) for cluster in model.clusters for entry in cluster.stored}
    for summary in later.summaries.values():
        for member_id, urls in summary.get("peer_urls", {}).items():
            if member_id in moved and stored.get(member_id) == sorted(urls):
                yield f"has changed the peer URL of member {member_id} again"


def _files_in_force(run: PastRun) -> Iterator[tuple[Host, str]]:
    return ((host, path) for host, summary in run.summaries.items() for path in summary.get("in_force", ()))


def _authorities_that_go(model: Model, journals: Journals) -> Iterator[Certificate]:
    """Those that the run has put into a CA file."""
    trusts = (trust for cluster in model.clusters for trust in cluster.trusts)
    ca_files = {(trust.host.name, trust.file.real_path or trust.file.path) for trust in trusts}
    for host, journal in journals.items():
        for first, *_later in by_subject(journal):
            if first["kind"] == "file" and (host, first["path"]) in ca_files:
                now, old = (
                    read_chain(first.get(key, {}).get("text") or "").certificates for key in ("file", "old_file")
                )
                yield from (certificate for certificate in now if certificate not in old)


def _depends_on(host: Host, path: str, authority: Certificate) -> bool:
    texts = {file.text or "" for file in host.files.values() if path in (file.path, file.real_path)}
    return any(certificate.signed_by(authority) for text in texts for certificate in read_chain(text).certificates)
