"""Proxy variables that would send etcd's traffic elsewhere. The listeners are dialled directly, so they cannot tell."""

from __future__ import annotations

from collections.abc import Iterator

from ...common.finding_kinds import Severity
from ...common.steps import EACH_HOST, Step
from ...common.wording import listed
from ...inventory.options import Options
from ...model.candidates import Site
from ...model.proxies import capturing_variable, variable
from ..checks.preflight.kinds import PROXY
from ..findings import Finding, advice

_PLACES = {"services": "systemd's default environment", "logins": "/etc/environment"}
_HOW = {
    "services": "It is set by DefaultEnvironment in /etc/systemd/system.conf or system.conf.d. "
    + str(Step(EACH_HOST, "have systemd read it after the change", "systemctl daemon-reexec")),
    "logins": "etcdctl reads that file's variables, and kubeadm copies them into kube-apiserver's manifest.",
}


def capturing(site: Site, _options: Options) -> Iterator[Finding]:
    for each in site.candidates:
        urls = [url for member in site.members for port in each.ports_on(member) if (url := member.url(port))]
        rows, steps, places = [], [], []
        hosts: list[str] = []
        for place, env in each.examined.get("proxies", {}).items():
            captured = {url.host: name for url in urls if (name := capturing_variable(env, url))}
            if captured:
                name, *_others = captured.values()
                exceptions = variable(env, "NO_PROXY") or "NO_PROXY"
                rows.append((each.name, f"{name}={env[name]} in {_PLACES[place]}"))
                steps.append(f"Add {','.join(captured)} to {exceptions} in {_PLACES[place]}. {_HOW[place]}")
                places.append(place)
                hosts.extend(captured)
        if places:
            yield Finding(
                PROXY,
                # A unit does not read /etc/environment.
                Severity.CRITICAL if "services" in places else Severity.WARNING,
                (each.name,),
                f"A proxy in {listed(_PLACES[place] for place in places)} would take the connections to "
                f"{listed(hosts)}.",
                advice(" ".join(steps)),
                tuple(rows),
            )
