"""Renew certificates: replace them, and then check what is served."""

from __future__ import annotations

from ...common.errors import RaftmendError
from ...common.wording import counted, listed
from ...diagnosis.checks.cert.leaf_files import leaf_files
from ...plan.types import Plan
from ..engine.types import Files, Operation, Phase, Round, Situation
from . import outside
from .planning import COMMAND, plan_renewal
from .readers import seen_serving, served_otherwise, stale_plugins


def _plan(situation: Situation) -> Plan:
    return plan_renewal(situation.model, situation.options, situation.read_csr_files())


def _confirm(situation: Situation) -> Round:
    model, files, stop = situation.model, None, None
    try:
        files = _csr_files(situation)
    except RaftmendError as error:
        stop = str(error)
    if not situation.run.changes:
        return Round(files=files, stop=stop)
    stop = stop or next(served_otherwise(model), None)
    serving = listed(sorted(seen_serving(model)))
    lines = [f"SERVED  {serving}: the certificate on disk"] if serving and not stop else []
    return Round("\n".join([*lines, *(f"NOTE  {why}" for why in stale_plugins(model))]), files=files, stop=stop)


def _csr_files(situation: Situation) -> Files:
    """New requests go out, and those that the outside CA has answered are removed."""
    present = situation.read_csr_files()
    answered = [file for file in leaf_files(situation.model.clusters) if outside.answered(file, present)]
    requests = outside.assembled(situation.run.steps, situation.run.step_outputs.outputs)
    announcement = (
        f"REQUESTS  No key of the CA was found, so {counted(len(requests), 'request')} went to "
        f"{situation.output_dir}{outside.DIRECTORY}/.\n"
        "  Save each signed certificate beside its request, with .pem in place of .csr, and run again."
    )
    return Files(requests, [outside.request_name(file) for file in answered], announcement if requests else "")


def _needs_workers(situation: Situation) -> bool:
    # The network plugin runs on the control plane too, if at all.
    return situation.cni_uses_etcd or any(client.in_use for client in situation.model.clients)


RENEWAL = Operation(
    COMMAND,
    [Phase("renew", "replace the certificates that are due", _plan, once_a_run=True)],
    intent=("renew_days", "renew_all", "renew_sans", "renew_keys", "cert_days"),
    needs_workers=_needs_workers,
    finish=_confirm,
)
