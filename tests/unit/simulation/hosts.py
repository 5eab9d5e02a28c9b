"""The hosts of a Scene, which carry out steps with the real locks, start rule, gates, journal and undo.

Only systemd, kubelet and the network are stood in for.
"""

import json
import os
from contextlib import contextmanager
from types import SimpleNamespace

from plugins.module_utils._host.apply import (
    addresses,
    callers,
    changes,
    clients,
    gates,
    history,
    journal,
    launchers,
    lock,
    marks,
    members,
    service,
    snapshot,
    snapshot_sources,
    start,
    step,
    stop,
    survey,
)
from plugins.module_utils._host.apply.backup import timer_state
from plugins.module_utils._host.apply.restore import records
from plugins.module_utils._host.etcd.client import EtcdClient, RequestFailed
from plugins.module_utils._host.etcd.connection import Reply
from plugins.module_utils._host.etcd.maintenance import Hash, Status
from plugins.module_utils._host.etcd.rpc import Caller, encode
from plugins.module_utils._host.protocol import from_json
from plugins.module_utils._host.system import pids
from plugins.plugin_utils._core.discovery.build import build_model
from plugins.plugin_utils._core.evidence.document import new_evidence
from tests.unit import pki
from tests.unit.host.database import SNAPSHOT
from tests.unit.scene_answers import Network
from tests.unit.simulation import backups, membership, reclaiming, restoring
from tests.unit.simulation.disk import Disk


class Killed(BaseException):
    """The controller or the step's process has died."""


class _Units(os.PathLike):
    def __init__(self, hosts):
        self._hosts = hosts

    def __fspath__(self):
        return str(self._hosts.disk.root / "etc/systemd/system")


class Hosts:
    def __init__(self, scene, directory, monkeypatch):
        self.scene, self._monkeypatch = scene, monkeypatch
        self.disks = {node.name: Disk(node, directory / node.name) for node in scene.nodes}
        # Files and processes get their times from it.
        self.clock = pki.NOW.timestamp() - 3400
        # Such as "etcd node2".
        self.restarts = []
        # The step dies between its write and its restart, once this many more restarts have been made.
        self.restarts_until_killed = None
        # Says of a node that has just started whether its program exits again.
        self.crashes = lambda _node: False
        # By host, the address of each client that is connected to its member, and the port.
        self.callers = {}
        self.disk = self._network = None
        self._stand_in()

    def enter(self, host):
        self.disk = self.disks[host]
        self.disk.store()
        self._monkeypatch.setattr(journal, "HOME", str(self.disk.root / "var/lib/raftmend"))
        self._monkeypatch.setattr(lock, "HOME", str(self.disk.root / "run/raftmend"))

    def overview(self, host):
        self.enter(host)
        return self.disk.outside(history.overview())

    def marks(self):
        """Of the host that was entered last."""
        return self.disk.outside(marks.read())

    def restorations(self):
        """Of the host that was entered last."""
        return self.disk.outside(records.overview())

    def backup_timer(self):
        """Of the host that was entered last."""
        return self.disk.outside(timer_state.overview())

    def carry_out(self, host, request):
        self.enter(host)
        self._network = None
        try:
            answer = step.carry_out(from_json(self.disk.inside(json.loads(json.dumps(request)))))
        finally:
            self.disk.load(self._tick())
            restoring.follow_data(self.disk)
        return json.loads(json.dumps(self.disk.outside(answer)), object_hook=self.disk.with_its_inode)

    def _tick(self):
        self.clock += 5
        return self.clock

    def _stand_in(self):
        patch = self._monkeypatch.setattr
        patch(os, "fsync", lambda _descriptor: None)
        patch(step, "_is_root", lambda: True)
        patch(step, "machine_identity", lambda: self.disk.node.name)
        patch(changes, "_tell_systemd", lambda _paths: None)
        patch(launchers, "launcher_for", self._launcher)
        patch(pids, "identify", self._identify)
        patch(launchers, "fatal_line", lambda _source: "")
        patch(service, "time", SimpleNamespace(monotonic=lambda: self.clock, sleep=lambda _seconds: self._tick()))
        patch(gates, "_SETTLING_SECONDS", 0)
        patch(gates, "_ask_health", self._apiserver_health)
        patch(start, "find_units", lambda _names: [])
        patch(start, "_program_faults", lambda _program: [])
        patch(start, "_listener_faults", lambda _target: [])
        patch(start, "try_grpc", lambda url, pair, _timeout: {"works": "stage" not in self._probe(url, "client", pair)})
        patch(clients, "dialled_from_elsewhere", lambda _ports: {})
        patch(clients, "find_processes", lambda _programs: [])
        patch(callers, "connections_of", self._connections)
        patch(callers, "time", SimpleNamespace(monotonic=self._tick, sleep=lambda _seconds: None))
        patch(survey, "_why_unreached", lambda _place, _timeout: None)
        patch(survey, "start", SimpleNamespace(listener_faults=lambda _listeners: []))
        for module in (members, clients):
            patch(module, "probe", self._probe)
        patch(members, "prove_on_peer_port", self._refuse)
        patch(Caller, "__init__", lambda caller, access, *_: setattr(caller, "access", access))
        patch(Caller, "call", lambda caller, *_: self._call(caller.access))
        patch(EtcdClient, "state", lambda client, **_: self._state(client.access))
        patch(EtcdClient, "call", lambda _client, path, body, **_: self._request(path, body))
        patch(addresses, "Relay", self._relay)
        patch(stop, "UNITS", _Units(self))
        membership.stand_in(patch, self._maintenance)
        restoring.stand_in(patch, self.scene, self._maintenance)
        patch(snapshot, "_RESERVE", 0)
        reclaiming.stand_in(patch, self)
        backups.stand_in_for_systemd(patch)
        backups.stand_in_for_hashes(patch)
        patch(snapshot_sources, "Maintenance", lambda access, *_: self._maintenance(access))

    # systemd and kubelet

    def _identify(self, pid):
        return next(([pid, item["started"]] for item in self.disk.node.processes.values() if item["pid"] == pid), None)

    def _launcher(self, target):
        processes = self.disk.node.processes

        def process(_words=None):
            return self._identify(processes[target.program]["pid"]) if target.program in processes else None

        return SimpleNamespace(
            key=target.key,
            log={},
            process=process,
            check_ready=lambda: None,
            restart=lambda: self._restart(target.program),
            has_crashed=lambda: not process(),
            has_ended=lambda: not process(),
            enable=lambda: True,
            stop=lambda: self._stop(target.program),
        )

    def _stop(self, program):
        self.disk.node.stop(program)
        self._network = None

    def _restart(self, program):
        if self.restarts_until_killed is not None:
            self.restarts_until_killed -= 1
            if self.restarts_until_killed < 0:
                self.restarts_until_killed = None
                raise Killed
        node = self.disk.node
        self.disk.load(self._tick())
        restoring.follow_data(self.disk, starts=program == "etcd")
        node.start(program)
        node.processes[program]["started"] = self._tick()
        if self.crashes(node) or (program == "etcd" and not membership.admit(self.disk)):
            node.crash(program)
        self.restarts.append(f"{program} {node.name}")
        self._network = None

    # The network

    def _net(self):
        if self._network is None:
            evidence = new_evidence({node.name: node.entry() for node in self.scene.nodes}, (), pki.NOW)
            self._network = Network(self.scene, build_model(evidence))
        return self._network

    def _probe(self, url, port, credentials, _timeout=None):
        return self._net().probe(self.disk.node, url, port, self.disk.outside(credentials))

    def _connections(self, _pid):
        connected = self.callers.get(self.disk.node.name, ())
        return [{"listener": ("0.0.0.0", port), "remote": address, "holder": None} for address, port in connected]

    def _request(self, path, body):
        membership.change(self.scene, path, body)
        self._network = None
        return {}

    @contextmanager
    def _relay(self, moving, *_):
        self.scene.relayed, self._network = {int(each.id, 16): each.url for each in moving if each.url}, None
        try:
            yield SimpleNamespace(faults={})
        finally:
            self.scene.relayed, self._network = {}, None

    def _refuse(self, *_):
        raise RequestFailed("no answer")

    def _member_at(self, access):
        for url in access["client_urls"]:
            for credentials in access["credentials"] or [None]:
                if "stage" not in (facts := self._probe(url, "client", credentials)):
                    return next((node for node in self.scene.nodes if node.address == facts["address"]), self.disk.node)
        return None

    def _state(self, access):
        node = self._member_at(access)
        failure = {"client": {"stage": "tcp", "reason": "refused", "detail": "Connection refused"}}
        return self._net().state(node) if node else {"errors": failure}

    def _call(self, access):
        node = self._member_at(access)
        if node not in self._net().followers:
            self._refuse()
        return encode({1: encode({1: node.cluster_id, 2: node.member_id, 3: self.scene.revision})})

    def _maintenance(self, access):
        node = self._member_at(access)
        if node is None:
            return SimpleNamespace(status=self._refuse)
        follows = node in self._net().followers
        status = Status(f"{node.cluster_id:x}", f"{node.member_id:x}", 50, self.scene.etcd, 0, follows, False)
        return SimpleNamespace(
            status=lambda: status,
            corrupt_members=list,
            alarms=list,
            members=lambda: backups.member_list(self.scene),
            hash_at=lambda *_: Hash(7, (0, 50)),
            snapshot=lambda _seconds: [SNAPSHOT],
        )

    def _apiserver_health(self, url, *_):
        node = next((node for node in self.scene.nodes if f"//{node.address}:" in url), self.disk.node)
        return Reply(200, "ok", None) if "kube-apiserver" in node.processes else None
