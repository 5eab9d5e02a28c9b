"""A healthy cluster on paper, to break and diagnose in milliseconds.

    scene = Scene("kubeadm")
    scene["node2"].reissue(scene["node2"].paths.peer_cert, sans=["localhost"])
    finding = scene.finding()

A test changes files and processes. The evidence is then the answer to the real inspection request, with links and
leaders worked out from that state. For anything else, change the dictionary that `evidence()` returns.
"""

import copy
import hashlib
import posixpath
import re
from fnmatch import fnmatch
from types import SimpleNamespace

from plugins.module_utils._host.redaction.redact import redact
from plugins.module_utils._host.system.pki import public_text
from plugins.plugin_utils._core.common.finding_kinds import Severity
from plugins.plugin_utils._core.diagnosis.diagnose import diagnose
from plugins.plugin_utils._core.evidence.document import new_evidence
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.plan.planner import make_plan
from plugins.plugin_utils._core.plan.requests.repair import requests_for_repair
from tests.unit import pki
from tests.unit.printed import hostless_commands
from tests.unit.scene_answers import CLUSTER_ID, MISSING, inspect_all

DER = (b"\x30\x81", b"\x30\x82")
STARTED = pki.NOW.timestamp() - 3600
ENV = "/etc/etcd.env"
MANIFESTS = "/etc/kubernetes/manifests"
UNITS = "/etc/systemd/system"
POD = """\
apiVersion: v1
kind: Pod
metadata:
  name: {program}
  namespace: kube-system
spec:
  hostNetwork: true
  volumes:
  - {{name: certs, hostPath: {{path: {certs}}}}}
  - {{name: data, hostPath: {{path: /var/lib/etcd}}}}
  containers:
  - name: {program}
    image: {program}:{tag}
    volumeMounts:
    - {{name: certs, mountPath: {certs}}}
    - {{name: data, mountPath: /var/lib/etcd}}
    command:
    - {program}
"""


class Scene:
    """node1 is 203.0.113.11 and leads. The first `apiservers` run kube-apiserver; workers have Calico's files."""

    def __init__(self, layout="kubespray", members=3, apiservers=1, workers=0, etcd="3.5.16", kubernetes="1.34.3"):
        self.layout, self.etcd, self.kubernetes = layout, etcd, kubernetes
        self.ca = pki.authority()
        # What the files hold, secrets included, by checksum.
        self.contents = {}
        self.nodes = [Node(self, number) for number in range(1, members + workers + 1)]
        self.members = self.nodes[:members]
        # The stored member list, as the gateway gives it.
        self.stored = [
            {"ID": str(node.member_id), "name": node.member_name, "peerURLs": [node.peer_url]}
            | {"clientURLs": [node.client_url]}
            for node in self.members
        ]
        self.cuts, self.revision = [], 50
        # By member ID, where a relay reaches it.
        self.relayed = {}
        for node in self.nodes:
            node.install(is_member=node in self.members, has_apiserver=node.number <= apiservers)

    def __getitem__(self, name):
        return next(node for node in self.nodes if node.name == name)

    def cut(self, source, url, stage="tcp", reason="timeout", detail="timed out"):
        """Make the probes from a host, or from "*", fail for every URL that holds `url`."""
        self.cuts.append((source, url, {"stage": stage, "reason": reason, "detail": detail}))

    def hide_client_ports(self):
        """No host can then dial another's member, so the fix for a lost one is steps by hand."""
        for entry in self.stored:
            entry["clientURLs"] = ["https://127.0.0.1:2379"]
        return self

    def evidence(self, **options):
        evidence = new_evidence({node.name: node.entry() for node in self.nodes}, ["hosts.ini"], pki.NOW)
        inspect_all(self, evidence, Options(**options))
        return evidence

    def diagnose(self, evidence=None, **options):
        diagnosis = diagnose(evidence or self.evidence(**options), Options(**options))
        assert not [gap for gap in diagnosis.gaps if "a bug" in gap.why or "damaged" in gap.why]
        assert not [command for finding in diagnosis.findings for command in hostless_commands(finding.fix.text)]
        return diagnosis

    def findings(self, evidence=None, **options):
        """Those above info."""
        return [each for each in self.diagnose(evidence, **options).findings if each.severity is not Severity.INFO]

    def finding(self, evidence=None, **options):
        """The only one above info."""
        found = self.findings(evidence, **options)
        assert len(found) == 1, [(each.id, each.hosts, each.summary) for each in found]
        return found[0]


def outline(finding):
    """Such as "cert.san_missing critical node2 automatic"."""
    return f"{finding.id} {finding.severity.value} {','.join(finding.hosts)} {finding.fix.mode.value}"


def planned(scene, **options):
    """The text that a repair would write, by host and path; None where only a later step knows it."""
    diagnosis, chosen = scene.diagnose(**options), Options(**options)
    plan = make_plan(diagnosis.model, requests_for_repair(diagnosis, chosen), chosen)
    assert not plan.refusals
    return {(step.host, change.path): change.text for step in plan.steps for change in step.file_changes}


class Node:
    def __init__(self, scene, number):
        self.scene, self.number, self.name = scene, number, f"node{number}"
        self.pods = scene.layout == "kubeadm"
        self.member_name = self.name if self.pods else f"etcd{number}"
        self.member_id, self.cluster_id = 0xA0 + number, CLUSTER_ID
        self.address = f"203.0.113.{10 + number}"
        self.client_url, self.peer_url = (f"https://{self.address}:{port}" for port in (2379, 2380))
        self.paths = _kubeadm_paths() if self.pods else _kubespray_paths(self.name)
        self.roles = []
        self.variables = {"ansible_host": self.address, "ip": self.address}
        self.addresses = ["127.0.0.1/8", f"{self.address}/24"]
        self.clock_offset = 0
        # That of its next start.
        self.etcd_pid = 100
        self.files, self.issued = {}, {}
        # By program: the process if it runs, the unit's state, and the files as they were when it started.
        self.processes, self.states, self.loaded = {}, {}, {}
        self.logs = {"etcd": [], "kube-apiserver": []}
        self.storage = {"has_wal": True, "filesystem": "ext4", "free_bytes": 40 << 30, "total_bytes": 50 << 30}
        self.storage["db_bytes"] = 20 << 20
        self.alarms, self.metrics = [], {}
        # Listeners besides etcd's; the addresses of a name; the names of an address.
        self.sockets, self.names, self.reverse_names = [], {}, {}

    # Files

    def read(self, path):
        return self.files[path]["text"]

    def write(self, path, text, **facts):
        """`facts` are those of model.host.File, such as `mode` or `denied`."""
        data = text.encode(errors="surrogateescape")
        self.scene.contents[hashlib.sha256(data).hexdigest()] = data
        self.files[path] = {
            "text": public_text(data) if data.startswith(DER) else redact(text)[0],
            "sha256": hashlib.sha256(data).hexdigest(),
            "real_path": path,
            "inode": path,
            "links": 1,
            "owner": "root",
            "group": "root",
            "mode": 0o600,
            "modified": pki.NOW.timestamp() - 60 if self.loaded else STARTED - 60,
            **facts,
        }

    def replace(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new))

    def remove(self, path):
        del self.files[path]

    def write_key(self, path, identity):
        self.write(path, identity.key_pem, public_key=identity.public_key_pem)

    def write_pair(self, cert, key, identity):
        self.write(cert, identity.pem)
        self.write_key(key, identity)

    def reissue(self, path, ca=None, **changes):
        """The same certificate and key but for `changes`, which are the options of pki.make."""
        leaf = (ca or self.scene.ca).issue(**{**self.issued[path], **changes})
        self.write(path, leaf.pem)
        return leaf

    def set(self, settings, program="etcd"):
        """Edit the file, by the flags' names; None removes one. The process keeps what it has until `start`."""
        path = self.paths.config if program == "etcd" else self.paths.apiserver_config
        text = self.read(path)
        for name, value in settings.items():
            if path == ENV:
                start, end = f"ETCD_{name.upper().replace('-', '_')}=", "\n"
            else:
                start, end = (f"    - --{name}=", "\n") if self.pods else (f"  --{name}=", " \\\n")
            line = "" if value is None else f"{start}{value}{end}"
            old = re.search(f"^{re.escape(start)}.*\n", text, re.MULTILINE)
            text = text.replace(old[0], line) if old else text + line
        self.write(path, text)

    # Processes

    def start(self, program="etcd"):
        """Start or restart it from its files, whether or not the real one would."""
        text = self.read(self.paths.config if program == "etcd" else self.paths.apiserver_config)
        self.processes[program] = {
            "pid": self.etcd_pid if program == "etcd" else 200,
            "program": program,
            "args": [program if self.pods else f"/usr/local/bin/{program}", *re.findall(r" (--\S+)", text)],
            "env": dict(re.findall(r"^(ETCD_\w+)=(.*)", text, re.MULTILINE)),
            "started": pki.NOW.timestamp() - 30 if program in self.loaded else STARTED,
            "uid": 0,
            "cgroup": "/kubepods/pod" if self.pods else f"/system.slice/{program}.service",
            "in_container": self.pods,
        }
        self.states[program] = {"ActiveState": "active", "SubState": "running", "Result": "success"}
        self.loaded[program] = copy.deepcopy(self.files)

    def crash(self, program="etcd"):
        self.processes.pop(program, None)
        self.states[program] = {"ActiveState": "failed", "Result": "exit-code", "ExecMainStatus": "1"}

    def stop(self, program="etcd"):
        self.processes.pop(program, None)
        self.states[program] = {"ActiveState": "inactive", "SubState": "dead", "Result": "success"}
        if self.pods:
            self.files[f"/etc/kubernetes/{program}.yaml"] = self.files.pop(f"{MANIFESTS}/{program}.yaml")

    # The stock layouts

    def install(self, is_member, has_apiserver):
        paths, ca = self.paths, self.scene.ca
        self.write(paths.ca, ca.pem)
        if is_member:
            self.roles.append("etcd")
            self.write_key(paths.ca_key, ca)
        (self._kubeadm_certificates if self.pods else self._kubespray_certificates)(is_member)
        programs = {"etcd": self._etcd_settings()} if is_member else {}
        if has_apiserver:
            self.roles.append("control_plane")
            programs["kube-apiserver"] = self._apiserver_settings()
        for program, settings in programs.items():
            self._define(program)
            self.set(settings, program)
        for program in programs:
            self.start(program)

    def _issue(self, cert, key, **options):
        self.issued[cert] = {**options, "key": pki.new_key()}
        self.write_pair(cert, key, self.scene.ca.issue(**self.issued[cert]))

    def _kubeadm_certificates(self, _is_member):
        paths, sans = self.paths, ["localhost", self.name, self.address, "127.0.0.1", "::1"]
        client = {"sans": (), "usages": ["clientAuth"]}
        self._issue(paths.server_cert, paths.server_key, name=self.name, sans=sans)
        self._issue(paths.peer_cert, paths.peer_key, name=self.name, sans=sans)
        self._issue(paths.client_cert, paths.client_key, name="kube-etcd-healthcheck-client", **client)
        self._issue(paths.apiserver_cert, paths.apiserver_key, name="kube-apiserver-etcd-client", **client)

    def _kubespray_certificates(self, is_member):
        paths, members = self.paths, self.scene.members
        sans = ["localhost", *(each.name for each in members), *(each.address for each in members), "127.0.0.1"]
        self._issue(paths.apiserver_cert, paths.apiserver_key, name=f"etcd-node-{self.name}", sans=sans)
        if is_member:
            self.variables["etcd_member_name"] = self.member_name
            self._issue(paths.server_cert, paths.server_key, name=f"etcd-member-{self.name}", sans=sans)
            self._issue(paths.client_cert, paths.client_key, name=f"etcd-admin-{self.name}", sans=sans)
            return
        self.roles.append("client")
        links = {"ca_cert.crt": paths.ca, "cert.crt": paths.apiserver_cert, "key.pem": paths.apiserver_key}
        for name, source in links.items():
            self.files[source]["links"] = 2
            self.files[f"/etc/calico/certs/{name}"] = {**self.files[source], "real_path": f"/etc/calico/certs/{name}"}
        self.issued["/etc/calico/certs/cert.crt"] = self.issued[paths.apiserver_cert]

    def _etcd_settings(self):
        paths = self.paths
        verify = {"trusted-ca-file": paths.ca, "client-cert-auth": "true"}
        peer = {"cert-file": paths.peer_cert, "key-file": paths.peer_key, **verify}
        return {
            "name": self.member_name,
            "data-dir": "/var/lib/etcd",
            "listen-client-urls": f"{self.client_url},https://127.0.0.1:2379",
            "advertise-client-urls": self.client_url,
            "listen-peer-urls": self.peer_url,
            "initial-advertise-peer-urls": self.peer_url,
            "initial-cluster": ",".join(f"{each.member_name}={each.peer_url}" for each in self.scene.members),
            "cert-file": paths.server_cert,
            "key-file": paths.server_key,
            **verify,
            **{f"peer-{name}": value for name, value in peer.items()},
            **(
                {"listen-metrics-urls": "http://127.0.0.1:2381"} if self.pods else {"initial-cluster-state": "existing"}
            ),
        }

    def _apiserver_settings(self):
        servers = ["https://127.0.0.1:2379"] if self.pods else [each.client_url for each in self.scene.members]
        return {
            "etcd-servers": ",".join(servers),
            "etcd-cafile": self.paths.ca,
            "etcd-certfile": self.paths.apiserver_cert,
            "etcd-keyfile": self.paths.apiserver_key,
        }

    def _define(self, program):
        if self.pods:
            certs = "/etc/kubernetes/pki/etcd" if program == "etcd" else "/etc/kubernetes/pki"
            tag = f"{self.scene.etcd}-0" if program == "etcd" else f"v{self.scene.kubernetes}"
            self.write(f"{MANIFESTS}/{program}.yaml", POD.format(program=program, certs=certs, tag=tag))
        elif program == "etcd":
            self.write(f"{UNITS}/etcd.service", f"[Service]\nEnvironmentFile={ENV}\nExecStart=/usr/local/bin/etcd\n")
            self.write(ENV, "# Environment file for etcd\n")
        else:
            self.write(self.paths.apiserver_config, "[Service]\nExecStart=/usr/local/bin/kube-apiserver \\\n")

    # Evidence

    def facts(self, path):
        return copy.deepcopy(self.files.get(path, MISSING))

    def entry(self):
        """Its place in the evidence after the first visit."""
        units = [
            {"name": f"{each}.service", "state": {"UnitFileState": "enabled", **state}}
            | {"files": sorted(path for path in self.files if path.startswith(f"{UNITS}/{each}.service"))}
            for each, state in self.states.items()
            if not self.pods
        ]
        now = pki.NOW.timestamp()
        found = {
            "hostname": self.name,
            "time": now + self.clock_offset,
            "uid": 0,
            "python": "3.11.2",
            "systemd": 252,
            "addresses": list(self.addresses),
            "processes": copy.deepcopy(list(self.processes.values())),
            "units": units,
            "pod_directories": [MANIFESTS] if self.pods else [],
            "manifests": sorted(path for path in self.files if posixpath.dirname(path) == MANIFESTS),
            "parked_manifests": [path for path in self.files if re.fullmatch(r"/etc/kubernetes/[^/]+\.yaml", path)],
            "banners": {} if self.pods else self._banners(),
            "existing": sorted({posixpath.dirname(path) for path in self.files}),
            "journal": {},
            "files": {path: self.facts(path) for path in self.files if not _is_for_second_visit(path)},
        }
        entry = {"roles": list(self.roles), "changeable": True, "variables": dict(self.variables)}
        return {**entry, "found": found, "visit": {"sent": now - 0.1, "received": now + 0.1}}

    def _banners(self):
        return {
            "/usr/local/bin/etcd": f"etcd Version: {self.scene.etcd}\nGo Version: go1.24.4",
            "/usr/local/bin/kube-apiserver": f"Kubernetes v{self.scene.kubernetes}",
        }


def _is_for_second_visit(path):
    members_own = any(fnmatch(path, pattern) for pattern in ("*/member-node?.pem", "*/server.crt", "*/peer.crt"))
    return path.endswith((".pem", ".crt", ".key", ".crl")) and not members_own


def _kubespray_paths(name):
    ssl = "/etc/ssl/etcd/ssl"
    stems = {"server": "member", "peer": "member", "client": "admin", "apiserver": "node"}
    return SimpleNamespace(
        **{f"{role}_cert": f"{ssl}/{stem}-{name}.pem" for role, stem in stems.items()},
        **{f"{role}_key": f"{ssl}/{stem}-{name}-key.pem" for role, stem in stems.items()},
        ca=f"{ssl}/ca.pem",
        ca_key=f"{ssl}/ca-key.pem",
        config=ENV,
        apiserver_config=f"{UNITS}/kube-apiserver.service",
    )


def _kubeadm_paths():
    directory = "/etc/kubernetes/pki"
    stems = {"server": "etcd/server", "peer": "etcd/peer", "client": "etcd/healthcheck-client"}
    stems["apiserver"] = "apiserver-etcd-client"
    return SimpleNamespace(
        **{f"{role}_cert": f"{directory}/{stem}.crt" for role, stem in stems.items()},
        **{f"{role}_key": f"{directory}/{stem}.key" for role, stem in stems.items()},
        ca=f"{directory}/etcd/ca.crt",
        ca_key=f"{directory}/etcd/ca.key",
        config=f"{MANIFESTS}/etcd.yaml",
        apiserver_config=f"{MANIFESTS}/kube-apiserver.yaml",
    )
