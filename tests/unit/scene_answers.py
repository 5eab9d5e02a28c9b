"""What the hosts of a Scene answer on the second visit. It imitates etcd's listeners, TLS and quorum, roughly."""

from fnmatch import fnmatch

from plugins.plugin_utils._core.discovery.build import build_model
from plugins.plugin_utils._core.discovery.visits import inspection_request
from plugins.plugin_utils._core.formats.x509.names import missing_sans
from plugins.plugin_utils._core.formats.x509.pem import read_chain, read_trust
from plugins.plugin_utils._core.formats.x509.verify import verify
from plugins.plugin_utils._core.model.addresses import LISTEN, network_urls, urls_of
from tests.unit import pki

CLUSTER_ID = 0xC1
MISSING = {"error": "does not exist", "missing": True, "unchecked": False}
_UNKNOWN_CA = "[SSL: TLSV1_ALERT_UNKNOWN_CA] tlsv1 alert unknown ca"
_REFUSED = {"stage": "tcp", "reason": "refused", "detail": "Connection refused"}


def inspect_all(scene, evidence, options):
    model = build_model(evidence)
    network = Network(scene, model)
    for name, host in model.hosts.items():
        evidence["hosts"][name]["inspected"] = network.inspect(scene[name], inspection_request(model, host, options))


class Network:
    def __init__(self, scene, model):
        self.scene = scene
        self.running = {scene[member.host.name]: member for member in model.members if member.process}
        self.programs = {service.key: service.program for service in model.services}
        joined = {node: [each for each in self.running if self._talk(node, each)] for node in self.running}
        self.leader = next((node for node in joined if len(joined[node]) > len(scene.stored) // 2), None)
        self.followers = joined.get(self.leader, [])

    def inspect(self, node, request):
        matches = [path for path in node.files if any(fnmatch(path, each) for each in request["pki_patterns"])]
        return {
            "time": self._now(node).timestamp(),
            "files": {path: node.facts(path) for path in (*request["text_files"], *request["pki_files"], *matches)},
            "logs": {key: list(node.logs[self.programs[key]]) for key in request["logs"]},
            "members": {key: self._member(node, wanted) for key, wanted in request["members"].items()},
            "links": {
                key: [self.probe(node, each["url"], each["port"], each["credentials"]) for each in links]
                for key, links in request["links"].items()
            },
            "storage": {key: dict(node.storage) for key in request["storage"]},
            "lookups": {name: {"addresses": self._resolve(node, name)} for name in request["lookups"]},
            "reverse_lookups": {
                address: [{"names": node.reverse_names.get(address, [])}] * 4 for address in request["reverse_lookups"]
            },
            "host": {"sockets": [each for each in self._sockets(node) if each["port"] in request["ports"]]},
        }

    def probe(self, node, text, port, credentials):
        facts, (url,) = {"url": text, "port": port}, network_urls([text])
        pair = (
            [node.files.get(path, {}) for path in map(credentials.get, ("cert", "key"))]
            if credentials and url.is_tls
            else []
        )
        chain = read_chain(pair[0].get("text") or "").certificates if pair else ()
        if pair and not (chain and pair[1].get("public_key")):
            return facts | {"stage": "credentials", "reason": "unusable", "detail": "PEM lib", "source": node.address}
        addresses = self._resolve(node, url.host)
        if not addresses:
            return facts | {"stage": "dns", "reason": "unresolved", "detail": "Name or service not known"}
        facts |= {"address": addresses[0], "source": addresses[0] if url.is_local else node.address}
        facts["source"] = (credentials or {}).get("source", facts["source"])
        for source, part, failure in self.scene.cuts:
            if source in ("*", node.name) and part in text:
                return facts | failure
        holders = (each for each in (node, *self.scene.nodes) if f" {addresses[0]}/" in " " + " ".join(each.addresses))
        if not (target := next(holders, None)):
            return facts | {"stage": "tcp", "reason": "no_route", "detail": "No route to host"}
        for kind, listener in self._listeners(target):
            if listener.port == url.port and (listener.is_wildcard or listener.host == addresses[0]):
                return facts | self._answer(target, kind, listener, url, port, chain)
        return facts | _REFUSED

    def _answer(self, target, kind, listener, url, port, chain):
        if listener.is_tls != url.is_tls:
            stage, reason = ("tls", "not_tls") if url.is_tls else ("request", "is_tls")
            return {"stage": stage, "reason": reason, "detail": "wrong version number"}
        facts, prefix = {}, "peer-" if kind == "peer" else ""
        if url.is_tls:
            if not (served := self._served(target, prefix)):
                return {"stage": "tls", "reason": "alert", "detail": "tlsv1 alert internal error"}
            facts = {"served": [served], "tls_version": "TLSv1.3"}
            roots = self._loaded_roots(target, prefix)
            if roots and not (chain and verify(chain, roots, "clientAuth", self._now(target), None).ok):
                is_foreign = chain and not any(map(chain[-1].signed_by, roots))
                alert = _UNKNOWN_CA if is_foreign else "sslv3 alert bad certificate"
                return facts | {"stage": "tls", "reason": "alert", "detail": alert}
        if kind != port:
            return facts | {"stage": "request", "reason": "wrong_port", "detail": f"it is a {kind} port"}
        return facts | {"version": self.scene.etcd, "milliseconds": 3.0, "cluster_id": f"{target.cluster_id:x}"}

    def _served(self, node, prefix):
        """etcd reads its leaf again for every handshake."""
        config = self.running[node].live_config
        cert, key = (node.files.get(config.text(f"{prefix}{name}-file"), {}) for name in ("cert", "key"))
        return cert.get("text") if key.get("public_key") else None

    def _loaded_roots(self, node, prefix):
        path = self.running[node].live_config.text(f"{prefix}trusted-ca-file")
        return read_trust(node.loaded["etcd"].get(path, {}).get("text") or "").certificates

    def _talk(self, one, other):
        is_fellow = one.cluster_id == other.cluster_id
        return one is other or (is_fellow and (self._dials(one, other) or self._dials(other, one)))

    def _dials(self, node, target):
        text = next((each["peerURLs"][0] for each in self.scene.stored if _id(target) == each["ID"]), target.peer_url)
        text = self.scene.relayed.get(target.member_id, text) if node.member_id in self.scene.relayed else text
        facts = self.probe(node, text, "peer", self.running[node].access["peer_credentials"])
        # Another member, which has taken that address, turns the stream down.
        if any(each is not target and each.address == facts.get("address") for each in self.scene.members):
            return False
        chain = read_chain("".join(facts.get("served", ()))).certificates
        if "stage" in facts or not chain:
            return "stage" not in facts
        trusted = verify(chain, self._loaded_roots(node, "peer-"), "serverAuth", self._now(node), None).ok
        return trusted and not missing_sans(chain[0], [network_urls([text])[0].host])

    def _member(self, node, wanted):
        access = wanted["access"]
        credentials = next((pair for pair in access["credentials"] if pair["cert"] in node.files), None)
        stored = [url for entry in self.scene.stored for url in entry["peerURLs"]] if wanted["running"] else []
        peers = dict.fromkeys([*wanted["peers"], *(url for url in stored if url not in wanted["own_peer_urls"])])
        links = [self.probe(node, url, "peer", access["peer_credentials"]) for url in peers]
        links += [self.probe(node, url, "client", credentials) for url in wanted["advertised"] if wanted["running"]]
        return {"state": self.state(node) if wanted["running"] else {}, "credentials": credentials, "links": links}

    def state(self, node):
        follows = node in self.followers
        header = {"cluster_id": str(node.cluster_id), "member_id": _id(node), "revision": str(self.scene.revision)}
        status = {"header": header, "version": self.scene.etcd, "dbSize": str(node.storage["db_bytes"])}
        metrics = {
            "etcd_server_has_leader": float(follows),
            "etcd_server_is_leader": float(node is self.leader),
            'etcd_server_go_version{server_go_version="go1.24.4"}': 1.0,
            "etcd_server_quota_backend_bytes": float(2 << 30),
            "etcd_mvcc_db_total_size_in_bytes": float(node.storage["db_bytes"] or 0),
        }
        return {
            "source": "gateway",
            "version": self.scene.etcd,
            "errors": {},
            "status": status | ({"leader": _id(self.leader)} if follows else {}),
            "members": [dict(entry) for entry in self.scene.stored],
            "alarms": [{"memberID": _id(each), "alarm": name} for each in self.scene.members for name in each.alarms],
            "metrics": metrics | node.metrics,
        }

    def _listeners(self, node):
        config = self.running[node].live_config if node in self.running else None
        return [(kind, url) for kind, name in LISTEN.items() if config for url in urls_of(config, name)]

    def _sockets(self, node):
        own = [
            {"address": url.host, "port": url.port, "pid": self.running[node].process.pid, "program": "etcd"}
            for _, url in self._listeners(node)
        ]
        return own + node.sockets

    def _resolve(self, node, name):
        known = {"localhost": ["127.0.0.1"], **{each.name: [each.address] for each in self.scene.nodes}, **node.names}
        return known.get(name, [name] if ":" in name or name.replace(".", "").isdigit() else [])

    def _now(self, node):
        return pki.NOW.fromtimestamp(pki.NOW.timestamp() + node.clock_offset, pki.NOW.tzinfo)


def _id(node):
    return str(node.member_id)
