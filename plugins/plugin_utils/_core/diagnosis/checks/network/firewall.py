"""Tell a firewall from a missing route, or from a host that is off."""

from __future__ import annotations

from collections.abc import Sequence
from ipaddress import ip_address, ip_interface

from ....common.steps import EACH_HOST, on_host
from ....model.links import Link


def is_filtered(link: Link) -> bool:
    """Its target listens, and packets have a way there."""
    target = link.target
    if not target or not target.process or not link.address or link.address not in target.host.addresses:
        return False
    if "Network is unreachable" in link.detail:
        return False
    # A connection in either direction shows that both hosts have a route.
    hosts = {link.source.host, target.host}
    between = (each for service in target.cluster.services for each in service.links if each.target)
    if any(each.works and each.target and {each.source.host, each.target.host} == hosts for each in between):
        return True
    return any(ip_address(link.address) in ip_interface(own).network for own in link.source.host.found["addresses"])


def opening(ports: Sequence[str]) -> str:
    with_firewalld = " ".join(f"--add-port={port}/tcp" for port in ports)
    steps = on_host(
        EACH_HOST,
        ("look at the rules", "nft list ruleset; iptables -S"),
        (
            "open it so, if firewalld runs there",
            f"firewall-cmd {with_firewalld} && firewall-cmd --permanent {with_firewalld}",
        ),
        ("open it so, if ufw runs there", f"ufw allow {','.join(ports)}/tcp"),
    )
    return (
        "Look at the firewall, and at any security group between the hosts. "
        f"Open the port only to the cluster's own hosts, if you can. {steps}"
    )
