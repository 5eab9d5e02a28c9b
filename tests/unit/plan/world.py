"""Evidence of a small kubespray or kubeadm cluster, written out by hand so that a test can bend it."""

import hashlib

from plugins.module_utils._host.redaction.redact import redact
from plugins.plugin_utils._core.diagnosis.diagnose import diagnose
from plugins.plugin_utils._core.discovery.build import build_model
from plugins.plugin_utils._core.evidence.document import new_evidence
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.operations.engine.intent import run_to_resume
from plugins.plugin_utils._core.operations.engine.types import Situation
from plugins.plugin_utils._core.operations.repair import REPAIR
from plugins.plugin_utils._core.plan.planner import make_plan
from plugins.plugin_utils._core.plan.requests.repair import setting_requests
from tests.unit import pki

SSL = "/etc/ssl/etcd/ssl"
ENV = "/etc/etcd.env"
UNIT = "/etc/systemd/system/etcd.service"
MANIFEST = "/etc/kubernetes/manifests/etcd.yaml"
STARTED = pki.NOW.timestamp() - 1000
CA = pki.authority()
POD = """\
apiVersion: v1
kind: Pod
metadata:
  name: etcd
  namespace: kube-system
spec:
  hostNetwork: true
  containers:
  - name: etcd
    image: etcd:3.5.16-0
    command:
    - etcd
{flags}    volumeMounts:
    - {{name: root, mountPath: /}}
  volumes:
  - {{name: root, hostPath: {{path: /}}}}
"""


class World:
    def __init__(self, size=3, leader=1, pods=False):
        self.numbers = range(1, size + 1)
        self.pods = pods
        self.hosts = {}
        for number in self.numbers:
            self._add(number, leader)

    def _settings(self, number):
        url = f"https://10.0.0.{number}"
        cert, key = f"{SSL}/member-node{number}.pem", f"{SSL}/member-node{number}-key.pem"
        tls = {"cert-file": cert, "key-file": key, "trusted-ca-file": f"{SSL}/ca.pem", "client-cert-auth": "true"}
        return {
            "name": f"etcd{number}",
            "data-dir": "/var/lib/etcd",
            "listen-client-urls": f"{url}:2379",
            "advertise-client-urls": f"{url}:2379",
            "listen-peer-urls": f"{url}:2380",
            "initial-advertise-peer-urls": f"{url}:2380",
            "initial-cluster": ",".join(f"etcd{each}=https://10.0.0.{each}:2380" for each in self.numbers),
            **tls,
            **{f"peer-{name}": value for name, value in tls.items()},
        }

    def _add(self, number, leader):
        name, settings = f"node{number}", self._settings(number)
        env = {} if self.pods else {f"ETCD_{key.upper().replace('-', '_')}": value for key, value in settings.items()}
        flags = [f"--{key}={value}" for key, value in settings.items()] if self.pods else []
        process = {"pid": 100, "program": "etcd", "args": ["etcd", *flags], "env": env, "started": STARTED}
        unit = {"name": "etcd.service", "state": {"ActiveState": "active", "UnitFileState": "enabled"}, "files": [UNIT]}
        stored = [
            {"ID": each, "name": f"etcd{each}", "peerURLs": [f"https://10.0.0.{each}:2380"]} for each in self.numbers
        ]
        status = {"header": {"cluster_id": 7, "member_id": number, "revision": 50}, "leader": leader}
        self.key = MANIFEST if self.pods else "etcd.service"
        self.hosts[name] = {
            "roles": ["etcd"],
            "variables": {"ip": f"10.0.0.{number}"},
            "found": {
                "hostname": name,
                "time": pki.NOW.timestamp(),
                "uid": 0,
                "systemd": 252,
                "files": {},
                "addresses": [f"10.0.0.{number}/24"],
                "processes": [{**process, "cgroup": "/system.slice/etcd.service", "in_container": self.pods}],
                "units": [] if self.pods else [unit],
                "pod_directories": ["/etc/kubernetes/manifests"],
                "manifests": [MANIFEST] if self.pods else [],
                "parked_manifests": [],
                "banners": {"/usr/local/bin/etcd": "etcd Version: 3.5.16\nGo Version: go1.24"},
            },
            "inspected": {
                "members": {self.key: {"state": {"source": "gateway", "status": status, "members": stored}}},
                "storage": {self.key: {"has_wal": True}},
            },
        }
        if self.pods:
            self.write(name, MANIFEST, POD.format(flags="".join(f"    - {flag}\n" for flag in flags)))
        else:
            self.write(name, UNIT, f"[Service]\nEnvironmentFile={ENV}\nExecStart=/usr/local/bin/etcd\n")
            self.write(name, ENV, "# etcd\n" + "".join(f"{key}={value}\n" for key, value in env.items()))
        self.write(name, f"{SSL}/ca.pem", CA.pem)
        self.write("node1", f"{SSL}/ca-key.pem", CA.key_pem, public_key=CA.public_key_pem)
        self.issue(name, CA.issue(name, sans=[f"10.0.0.{number}"]), on=[name, "node1"])

    def issue(self, owner, leaf, on=None):
        for host in on or [owner]:
            self.write(host, f"{SSL}/member-{owner}.pem", leaf.pem)
            self.write(host, f"{SSL}/member-{owner}-key.pem", leaf.key_pem, public_key=leaf.public_key_pem)

    def files(self, host):
        return self.hosts[host]["found"]["files"]

    def write(self, host, path, text, modified=STARTED - 10, **facts):
        checksum = hashlib.sha256(text.encode()).hexdigest()
        self.files(host)[path] = {
            "text": redact(text)[0],
            "sha256": checksum,
            "real_path": path,
            "inode": path,
            "mode": 0o600,
            "owner": "root",
            "group": "root",
            "modified": modified,
            **facts,
        }

    def append(self, host, line):
        """As somebody who edits the file and does not restart."""
        self.write(host, ENV, self.files(host)[ENV]["text"] + line + "\n", modified=STARTED + 10)

    def end(self, *hosts, state="failed", has_wal=True):
        for host in hosts:
            entry = self.hosts[host]
            entry["found"]["processes"] = []
            for unit in entry["found"]["units"]:
                unit["state"]["ActiveState"] = state
            entry["inspected"] = {"storage": {self.key: {"has_wal": has_wal}}}

    def evidence(self):
        return new_evidence(self.hosts, (), pki.NOW)

    def run_to_resume(self, now):
        evidence = self.evidence()
        return run_to_resume(REPAIR, Situation(None, evidence, diagnose(evidence, Options()), Options(), now))

    def model(self):
        model = build_model(self.evidence())
        assert not model.gaps
        return model

    def roll(self, settings=None, **options):
        model = self.model()
        return make_plan(model, setting_requests(model.members, settings or {"snapshot-count": 5}), Options(**options))


def outline(plan):
    return [f"{type(instruction).__name__} {step.host}" for step in plan.steps for instruction in step.instructions]


def changes(plan, host):
    return [change for step in plan.steps if step.host == host for change in step.file_changes]


def refusals(plan):
    return {refusal.host: refusal.why for refusal in plan.refusals}
