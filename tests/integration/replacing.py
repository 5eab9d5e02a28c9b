"""Operations that no playbook offers, written as an author would write them. A test adds them to the collection."""

import json

from tests.integration.extending import collection_with

# Each takes the place of `renew_certs`, and works on node3.
OPERATIONS = """
from ....module_utils._host import protocol
from ..plan.targets import target
from ..plan.types import Plan, Step
from .engine.types import Operation, Phase


def _on(situation, host):
    return next(member for member in situation.model.members if member.host.name == host)


def _phase(name, host, instruction, reversible=False):
    def plan(situation):
        member = _on(situation, host)
        own = target(member, member, member.cluster)
        return Plan((Step(host, name, (instruction(own, situation),)),))

    return Phase(f"test.{name}", name, plan, once_a_run=True, reversible=reversible)


def _entry(situation):
    stored = _on(situation, "node1").cluster.stored
    return next(entry for entry in stored if PEER_URL in entry.peer_urls)


def _stop(own, situation):
    return protocol.StopService(own, was_up=_on(situation, "node3").is_up)


PHASES = {
    "stop": _phase("stop", "node3", _stop, reversible=True),
    "remove": _phase("remove", "node1", lambda own, now: protocol.RemoveMember(own, _entry(now).id)),
    "aside": _phase("aside", "node3", lambda own, now: protocol.MoveDataAside(own)),
    "add": _phase("add", "node1", lambda own, now: protocol.AddMember(own, [PEER_URL])),
    "promote": _phase("promote", "node1", lambda own, now: protocol.PromoteLearner(own, _entry(now).id)),
}
OPERATIONS["renew_certs"] = Operation("renew_certs", [PHASES[name] for name in CHOSEN])
"""


def carry_out(cluster, directory, *phases):
    chosen = f"CHOSEN, PEER_URL = {json.dumps(phases)}, 'https://{cluster['node3'].address}:2380'\n"
    place = directory / f"collection-{len(list(directory.glob('collection-*')))}"
    collections = collection_with(place, "plugin_utils/_core/operations/known.py", chosen + OPERATIONS)
    run = cluster.playbook("renew_certs", collections=collections)
    assert "Traceback" not in run.output, run.output
    return run
