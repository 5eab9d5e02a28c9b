"""A Scene whose members have the facts of real data directories."""

from plugins.plugin_utils._core.discovery.build import build_model
from plugins.plugin_utils._core.model.data_verdict import verdict_on
from tests.unit.scene import Scene


def with_data(scene, **facts):
    """Its evidence, with these hosts' facts about their data."""
    return holding(scene.evidence(), **facts)


def holding(evidence, **facts):
    for host, own in facts.items():
        inspected = evidence["hosts"][host]["inspected"]
        (key,) = inspected["members"]
        inspected["data"] = {key: own}
    return evidence


def member_of(evidence, host):
    return next(member for member in build_model(evidence).members if member.host.name == host)


def verdict_by(facts, etcd="3.5.16"):
    """On a follower that has crashed."""
    scene = Scene(etcd=etcd, apiservers=0)
    scene["node2"].crash()
    return verdict_on(member_of(with_data(scene, node2=facts), "node2"))
