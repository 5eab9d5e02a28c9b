"""Hosts with no etcd, which answer a preflight's real requests as the test sets them up."""

from dataclasses import dataclass, field
from datetime import datetime, timezone
from urllib.parse import urlsplit

from plugins.plugin_utils._core.diagnosis.diagnose import diagnose
from plugins.plugin_utils._core.discovery.requests.preflight import preflight_request
from plugins.plugin_utils._core.evidence.document import new_evidence
from plugins.plugin_utils._core.inventory.options import Options

NOW = datetime(2030, 1, 31, 12, tzinfo=timezone.utc)
TIMEOUT = {"stage": "tcp", "reason": "timeout", "detail": "timed out"}


@dataclass
class Machine:
    name: str
    address: str
    roles: list
    variables: dict
    found: dict = field(default_factory=dict)
    examined: dict = field(default_factory=dict)
    storage: dict = field(default_factory=dict)
    fsyncs: dict | None = field(default_factory=lambda: {"count": 100, "median_ms": 1.0, "longest_ms": 900.0})
    names: dict = field(default_factory=dict)
    ahead: float = 0
    error: str | None = None
    lasts: bool = True


class Hosts(dict):
    """node1 and so on are members, and cp1 and so on are control-plane hosts."""

    def __init__(self, members=3, control_plane=1):
        names = [*(f"node{n + 1}" for n in range(members)), *(f"cp{n + 1}" for n in range(control_plane))]
        for number, name in enumerate(names, 11):
            address = f"203.0.113.{number}"
            self[name] = Machine(name, address, ["control_plane" if name[0] == "c" else "etcd"], {"ip": address})
        # Given the names of two hosts and a port, what the dialling host sees if the path fails.
        self.fault = lambda source, target, port: None
        self.requests = {}

    def evidence(self):
        evidence = new_evidence({name: self._entry(each) for name, each in self.items()}, ["hosts.ini"], NOW)
        self._listening = {}
        for visit in ("examine", "dial", "close"):
            for name, machine in self.items():
                if request := preflight_request(visit, evidence, name, Options()):
                    self.requests[name, visit] = request
                    evidence["hosts"][name]["preflight"][visit] = getattr(self, f"_{visit}")(machine, request)
        return evidence

    def diagnose(self, **variables):
        return diagnose(self.evidence(), Options(**variables))

    def found(self, **variables):
        return sorted((each.id.removeprefix("preflight."), *each.hosts) for each in self.diagnose(**variables).findings)

    def _entry(self, machine):
        entry = {"roles": machine.roles, "preflight": {"intended": machine.variables}}
        if machine.error:
            return {**entry, "error": machine.error}
        now = NOW.timestamp()
        found = {"hostname": machine.name, "machine": machine.name, "time": now + machine.ahead, "uid": 0}
        found |= {"addresses": ["127.0.0.1/8", f"{machine.address}/24"], "banners": {}, "files": {}, "systemd": 252}
        found |= {
            key: []
            for key in (
                "processes",
                "units",
                "manifests",
                "parked_manifests",
                "existing",
                "pod_directories",
                "k3s_configs",
            )
        }
        return {**entry, "found": found | machine.found, "visit": {"sent": now - 3, "received": now + 3}}

    def _examine(self, machine, request):
        answer = {"default_address": machine.address, "proxies": {"services": {}, "logins": {}}} | machine.examined
        member = request.get("member", {})
        if member and (address := member.get("address", answer["default_address"])):
            ports = [{"port": port, "token": f"{machine.name}:{port}"} for port in member["ports"]]
            answer.setdefault("listener", {"pid": 7, "ports": ports})
            self._listening[machine.address if address == "0.0.0.0" else address] = machine
        if member.get("data_dir"):
            storage = {"has_wal": False, "db_bytes": None, "member_id": None, "cluster_id": None, "filesystem": "ext4"}
            storage |= {"free_bytes": 40 << 30, "total_bytes": 50 << 30}
            answer.setdefault("disk", {"storage": storage | machine.storage, "fsyncs": machine.fsyncs})
        return answer

    def _dial(self, machine, request):
        return {"paths": [path | self._seen(machine, path) for path in request["paths"]]}

    def _seen(self, machine, path):
        host = urlsplit(path["url"]).hostname
        if not (address := host if host[0].isdigit() else machine.names.get(host)):
            return {"stage": "dns", "reason": "unresolved", "detail": "Name or service not known"}
        target = self._listening.get(address)
        failure = self.fault(machine.name, path["host"], path["port"]) if target and target.lasts else TIMEOUT
        if failure:
            return {"address": address, **failure}
        clock = {"theirs": target.ahead, "sent": machine.ahead - 0.01, "received": machine.ahead + 0.01}
        return {"address": address, "token": f"{target.name}:{path['port']}", "clock": clock}

    def _close(self, machine, request):
        return {"lasted": machine.lasts}
