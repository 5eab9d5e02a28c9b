"""k3s, which runs etcd inside its own process, and RKE2, which runs it as a static pod. Both write its config file."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...common.json_type import Json
from ...common.steps import EACH_HOST, WITH_KUBECTL, Step, numbered
from ...formats.etcd_config.types import Config, Setting
from ...formats.launch.types import Launch, Place, Word
from ...model.addresses import ADVERTISE, LISTEN, urls_of
from ...model.host import Host, Process
from ...model.services import Member, Service
from ..definition import Definition, idle_state, in_unit, is_enabled
from .base import ClientFiles, Installer

# Under the product's data directory, which can be moved.
_CONFIG = "/server/db/etcd/config"
_PKI = "/server/tls/etcd/"


class _Rancher(Installer):
    repairs = False
    unit: str

    def installed(self, service: Service) -> bool:
        return (service.config.file or "").endswith(_CONFIG) or _PKI in service.config.text("etcd-certfile")

    def advice(self, finding_id: str) -> str:
        product, restart = self.name, f"systemctl restart {self.unit}"
        if finding_id.startswith("cert.ca_"):
            return f"{product} keeps its CAs in the datastore, so change them with `{product} certificate rotate-ca`."
        if finding_id.startswith(("cert.", "client.")):
            rotate = f"systemctl stop {self.unit} && {product} certificate rotate --service etcd"
            step = Step(EACH_HOST, "one at a time, have it issue new ones", f"{rotate}; systemctl start {self.unit}")
            return f"{product} issues these itself, for the node's name and `node-ip`. {step}"
        correct = f"in /etc/rancher/{product}/config.yaml. {Step(EACH_HOST, f'then restart {product}', restart)}"
        if finding_id == "probe.cluster_wide":
            return f"{product} writes this probe itself, and has no setting for what it asks. There is nothing to do."
        if finding_id == "probe.cannot_pass":
            return (
                f"{product} writes this probe itself, so etcd must listen where it asks: correct `etcd-arg` {correct}"
            )
        if finding_id.startswith(("config.", "apiserver.", "network.", "probe.")):
            option = "kube-apiserver-arg" if finding_id.startswith("apiserver.") else "etcd-arg"
            return f"{product} rewrites the file at each start, so correct `{option}` {correct}"
        return f"{product} runs this member: use etcdctl for its data. {Step(EACH_HOST, 'start it anew', restart)}"

    def forcing(self, member: Member) -> list[Step]:
        host, product = member.host.name, self.name
        return [
            Step(host, f"take `server` out of /etc/rancher/{product}/config.yaml, if it is there"),
            Step(host, "make it the only member", f"{product} server --cluster-reset"),
            Step(host, f"start {product}", f"systemctl start {self.unit}"),
        ]

    def joining(self, member: Member, keep_data: Step) -> list[Step]:
        host, product = member.host.name, self.name
        voters = (each.host.name for each in member.cluster.members if each.votes and each is not member)
        # A member's name is its node's, with a random ending. It does not join beside an older one of its node.
        node = member.name.rpartition("-")[0] or member.host.hostname
        server = f"make sure that `server` in /etc/rancher/{product}/config.yaml names another server, and set `token`"
        return [
            Step(host, f"{server}. Without them {product} would found a new, empty cluster"),
            Step(
                next(voters, "a server that works"),
                f"delete its node, so that {product} removes the member",
                shlex.join(["kubectl", "delete", "node", "--ignore-not-found", node]),
            ),
            Step(host, f"stop {product}", self.stop),
            keep_data,
            Step(host, f"start {product}, which adds the member itself", f"systemctl start {self.unit}"),
        ]

    def addition(self, host: str) -> str:
        return (
            f"{self.name} adds its members itself. Install it on {host}. Set `server` and `token` in "
            f"/etc/rancher/{self.name}/config.yaml there. "
            + str(Step(host, f"then start {self.name}", f"systemctl enable --now {self.unit}"))
        )

    def removal(self, host: str) -> str:
        steps = [
            Step(WITH_KUBECTL, "delete the node", shlex.join(["kubectl", "delete", "node", host])),
            Step(host, f"turn {self.name} off", f"systemctl disable --now {self.unit}"),
        ]
        return f"{self.name} removes a member together with its node. {numbered(steps)}"

    def complete(self, config: Config) -> Config:
        """After the first start the file no longer names the peer URL, which is the one that it listens on."""
        name = ADVERTISE["peer"]
        listening = tuple(str(url) for url in urls_of(config, LISTEN["peer"]) if not url.is_local)
        if config.origin(name) or not listening:
            return config
        setting = Setting(name, listening, config.origin(LISTEN["peer"]))
        return replace(config, settings={**config.settings, name: setting})

    def clients(self, host: Host, members: Sequence[Member]) -> Iterator[ClientFiles]:
        for member in members:
            if trust := member.trusts.get("client"):
                stem = posixpath.join(posixpath.dirname(trust.file.path), "client")
                yield ClientFiles("admin", f"{stem}.crt", f"{stem}.key", trust.file.path, in_use=True)

    def pki_patterns(self, member: Member) -> Iterator[str]:
        yield from (f"{posixpath.splitext(trust.file.path)[0]}.key" for trust in member.trusts.values())


class Rke2(_Rancher):
    name = "rke2"
    unit = "rke2-server"
    # Its pods outlive its unit.
    stop = "rke2-killall.sh"

    def installed(self, service: Service) -> bool:
        return service.manifest is not None and super().installed(service)


class K3s(_Rancher):
    name = "k3s"
    unit = "k3s"
    stop = "systemctl stop k3s"

    def definitions(self, host: Host, processes: Sequence[Process]) -> Iterator[Definition]:
        """With SQLite or an outside datastore k3s writes no such file, and has no member."""
        units = [unit for unit in host.found["units"] if unit["name"].startswith("k3s") and "agent" not in unit["name"]]
        servers = [each for each in processes if each.program.startswith("k3s") and "server" in _words(each)[1:]]
        process = min(servers, key=lambda process: process.started, default=None)
        unit: Json = min(
            units, key=lambda unit: (not (process and in_unit(process, unit)), not is_enabled(unit)), default={}
        )
        for path in host.found.get("k3s_configs", ())[:1] if process or unit else ():
            yield Definition(
                "etcd",
                Launch("k3s", args=(Word(f"--config-file={path}", Place(path)),)),
                idle_state(unit.get("state", {})),
                unit=unit.get("name"),
                process=process,
                dormant=not process and not is_enabled(unit),
                embedded=True,
            )


def _words(process: Process) -> list[str]:
    """k3s hides its arguments, by writing its name and its verb over them as one word."""
    return " ".join(process.args).split()
