"""Member "a" of three, for the host's real restart step. Only systemd and the network are stood in for.

How the member behaves is spelled out in its settings file, such as "crashes" or "refuses writes".
"""

import hashlib
import itertools
from types import SimpleNamespace

from plugins.module_utils._host.apply import clients, gates, launchers, members, reclaim, service
from plugins.module_utils._host.etcd.client import EtcdClient, RequestFailed
from plugins.module_utils._host.etcd.health import Proof
from plugins.module_utils._host.etcd.rpc import Caller, encode
from plugins.module_utils._host.etcd.status import MemberStatus
from plugins.module_utils._host.protocol import FileChange, RestartService, Setup, Target, WriteFiles
from plugins.module_utils._host.system import pids
from tests.unit.host.data_directory import WalWriter

CLUSTER = "c1"
SEGMENT = WalWriter().name
URL = "https://192.0.2.1:2379"


def write_wal(directory, member_id, cluster_id):
    wal = WalWriter(int(member_id, 16), int(cluster_id, 16))
    directory.mkdir(parents=True, exist_ok=True)
    (directory / SEGMENT).write_bytes(wal.segments[SEGMENT])


class LocalMember(launchers.Unit):
    def __init__(self, carry_out, etc, monkeypatch):
        super().__init__(Target("etcd.service", "etcd"))
        self.carry_out = carry_out
        self.settings, self.other_file, self.wal = etc / "etcd.env", etc / "etcd.yaml", etc / "data/member/wal"
        self.settings.write_text("old")
        self.other_file.write_text("")
        write_wal(self.wal, "a", CLUSTER)
        self._pids = itertools.count(101)
        self.pid, self._other_pid, self.running_on, self.events = 100, 50, "old", []
        self.has_leader, self.is_named, self.down_peers, self.alarms, self.connected = True, True, set(), [], {}
        self.stored = [{"ID": str(int(name, 16)), "name": name} for name in "abc"]
        # The member and the cluster that answer at each other member's address.
        self.neighbours = {"b": ("b", CLUSTER), "c": ("c", CLUSTER)}
        self.on_start, self.leader = lambda: None, None
        self.target = self._target(etc)
        self._stand_in(monkeypatch)

    def _target(self, etc):
        setup = Setup(data_dir=str(etc / "data"), quota=2 << 30)
        paths = (self.settings, self.other_file)
        return Target(
            self.key,
            "etcd",
            self.pid,
            before=setup,
            after=setup,
            cluster_id=CLUSTER,
            member_id="a",
            revision=50,
            client_ports=[("https", 2379)],
            peer_urls=["https://192.0.2.1:2380"],
            sources={str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths},
            neighbours=[{"name": name, "client_urls": [name], "peer_urls": []} for name in "bc"],
            clients=[{"who": "a client", "url": URL, "credentials": None}],
        )

    def _stand_in(self, monkeypatch):
        other = SimpleNamespace(key="other.service", process=lambda: [self._other_pid, 0])
        monkeypatch.setattr(launchers, "launcher_for", lambda target: self if target.key == self.key else other)
        monkeypatch.setattr(pids, "identify", lambda pid: [pid, 0] if pid in (self.pid, self._other_pid) else None)
        monkeypatch.setattr(launchers, "fatal_line", lambda _: "")
        monkeypatch.setattr(service.time, "sleep", lambda _: None)
        monkeypatch.setattr(gates, "_SETTLING_SECONDS", 0)
        monkeypatch.setattr(members.ClusterClient, "own", lambda _: self._status())
        monkeypatch.setattr(members.ClusterClient, "health_of", lambda *_: self._health())
        monkeypatch.setattr(
            EtcdClient, "state", lambda etcd_client, **_: self._neighbour(etcd_client.access["client_urls"][0])
        )
        monkeypatch.setattr(Caller, "call", lambda _, method, _request: self._answer(method))
        monkeypatch.setattr(clients, "dialled_from_elsewhere", lambda _: self.connected)
        monkeypatch.setattr(clients, "probe", lambda *_: self._peer_port())
        monkeypatch.setattr(reclaim, "disarm", lambda *_: self.events.append("disarm"))

    # What a test does

    def restart(self, settings=None, **options):
        if settings is None:
            return self._start()
        return self.carry_out(
            RestartService(self.target, self._changes(settings), **{"was_up": bool(self.pid), **options})
        )

    def write(self, settings):
        return self.carry_out(WriteFiles(self._changes(settings), may_start=[self.target]))

    def _changes(self, settings):
        return [FileChange(str(self.settings), text=settings)]

    def set_up(self, when, **fields):
        """`when` is "before" or "after"."""
        self.target = self.target._replace(**{when: getattr(self.target, when)._replace(**fields)})

    def crash(self):
        self.pid, self.target = None, self.target._replace(pid=None)

    def end_other_service(self):
        self._other_pid += 1

    # systemd

    def process(self, _words=None):
        return [self.pid, 0] if self.pid and self.is_named else None

    def check_ready(self):
        return None

    def _start(self):
        self.running_on = self.settings.read_text()
        self.events.append(f"start on {self.running_on}")
        self.pid = None if self.running_on == "crashes" else next(self._pids)
        self.on_start()

    def stop(self):
        self.events.append("stop")
        self.pid = None

    def has_ended(self):
        return not self.pid and self.is_named

    def reload(self):
        self.events.append("reload")

    def has_crashed(self):
        return not self.pid

    # The network

    def _status(self):
        if self.running_on == "raises OSError":
            raise OSError(24, "Too many open files")
        cluster_id = "f00" if self.running_on == "in another cluster" else CLUSTER
        proof = Proof(cluster_id, "a", 1 if self.running_on == "at an old revision" else 50)
        state = {"errors": {}, "members": self.stored, "alarms": list(self.alarms)}
        state |= {"status": {"leader": self.leader}} if self.leader else {}
        return MemberStatus(state, proof if self.has_leader else None)

    def _health(self):
        return {name: members.PeerHealth("is down" if name in self.down_peers else None) for name in "bc"}

    def _neighbour(self, name):
        if not self.neighbours[name]:
            return {"errors": {}}
        member_id, cluster_id = (str(int(text, 16)) for text in self.neighbours[name])
        status = {"header": {"member_id": member_id, "cluster_id": cluster_id}, "leader": member_id}
        return {"errors": {}, "status": status, "members": self.stored}

    def _peer_port(self):
        return {"stage": "tcp", "detail": "refused"} if self.running_on == "refuses peers" else {}

    def _answer(self, method):
        if self.running_on == {"KV/Range": "refuses reads", "KV/Txn": "refuses writes"}[method]:
            raise RequestFailed("no")
        return encode({1: encode({1: int(CLUSTER, 16), 2: 0xA, 3: 50})})
