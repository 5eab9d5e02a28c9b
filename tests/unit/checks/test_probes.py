import pytest
import yaml

from plugins.plugin_utils._core.common.versions import find_version
from tests.unit.scene import MANIFESTS, Scene, outline, planned

MANIFEST = f"{MANIFESTS}/etcd.yaml"
PKI = "/etc/kubernetes/pki/etcd"
TLS = f"--cacert={PKI}/ca.crt --cert={PKI}/healthcheck-client.crt --key={PKI}/healthcheck-client.key"


def get(path="/livez", port=2381, **fields):
    return {"httpGet": {"host": "127.0.0.1", "path": path, "port": port, **fields}}


def shell(script):
    return {"exec": {"command": ["/bin/sh", "-ec", script]}}


def probed(etcd="3.5.16", settings=None, members=1, **probes):
    scene = Scene("kubeadm", members=members, apiservers=0, etcd=etcd)
    for node in scene.members:
        node.set({"listen-metrics-urls": None} if find_version(etcd) < (3, 3) else {})
        node.set(settings or {})
        node.write(MANIFEST, with_probes(node.read(MANIFEST), **probes))
        node.start()
    return scene


def with_probes(text, **probes):
    fields = {"ports": [{"name": "probe-port", "containerPort": 2381}]} | {f"{k}Probe": v for k, v in probes.items()}
    lines = "".join(f"    {line}\n" for line in yaml.safe_dump(fields).splitlines())
    return text.replace("    volumeMounts:\n", lines + "    volumeMounts:\n")


def ids(scene):
    return [each.id for each in scene.diagnose().findings if each.id.startswith("probe.")]


def repaired(scene, **options):
    """The container after a repair, which the scene then runs."""
    text = planned(scene, allow_downtime=True, **options)["node1", MANIFEST]
    scene["node1"].write(MANIFEST, text)
    scene["node1"].start()
    return yaml.safe_load(text)["spec"]["containers"][0]


PLAIN = {"listen-client-urls": "http://127.0.0.1:2379", "advertise-client-urls": "http://127.0.0.1:2379"}
STOCK = {
    "1.9": ("3.1.16", PLAIN, {"liveness": get("/health", 2379, scheme="HTTP")}),
    "1.10": ("3.1.16", {}, {"liveness": shell(f"ETCDCTL_API=3 etcdctl --endpoints=127.0.0.1:2379 {TLS} get foo")}),
    "1.15": (
        "3.3.10",
        {},
        {"liveness": shell(f"ETCDCTL_API=3 etcdctl --endpoints=https://[127.0.0.1]:2379 {TLS} get foo")},
    ),
    "1.17": ("3.4.3", {}, {"liveness": get("/health")}),
    "1.24": ("3.5.3", {}, {"liveness": get("/health"), "startup": get("/health")}),
    "1.25": (
        "3.5.4",
        {},
        {"liveness": get("/health?exclude=NOSPACE&serializable=true"), "startup": get("/health?serializable=false")},
    ),
    "1.31": ("3.5.15", {}, {"liveness": get(), "startup": get("/readyz"), "readiness": get("/readyz")}),
    "1.34": ("3.6.5", {}, {"liveness": get(port="probe-port"), "readiness": get("/readyz", "probe-port")}),
}


@pytest.mark.parametrize("kubeadm", STOCK)
def test_stock_probes_raise_no_alarm(kubeadm):
    etcd, settings, probes = STOCK[kubeadm]
    diagnosis = probed(etcd, settings, **probes).diagnose()
    found = [outline(each) for each in diagnosis.findings if each.id.startswith("probe.")]
    assert found == (["probe.cluster_wide info node1 on_request"] if find_version(kubeadm) < (1, 25) else [])
    assert not [gap for gap in diagnosis.gaps if "robe" in gap.what]


@pytest.mark.parametrize(
    ("probe", "why"),
    [
        (get("/health", 2379), "plain HTTP to port 2379"),
        (get("/health", 2379, scheme="HTTPS"), "no client certificate"),
        (get(scheme="HTTPS"), "TLS to port 2381"),
        (get(port=2399), "does not listen on port 2399"),
        (get(port="metrics"), "no port named metrics"),
        (get(host=""), "listens only on 127.0.0.1"),
        (get(host="203.0.113.11"), "listens only on 127.0.0.1"),
        (get("/healthz"), "no page /healthz"),
        ({"tcpSocket": {"port": 2381}}, "listens only on 127.0.0.1"),
        ({"grpc": {"port": 2379}}, "demands TLS"),
        (shell("etcdctl endpoint health"), "plain HTTP"),
        (shell(f"etcdctl --cacert {PKI}/ca.crt get foo"), "no client certificate"),
        (shell(f"etcdctl {TLS.replace('healthcheck-client.crt', 'gone.crt')} get foo"), "gone.crt does not exist"),
        (shell(f"etcdctl {TLS} --cert=/etc/kubernetes/pki/apiserver-etcd-client.crt get foo"), "outside the container"),
        (shell(f"ETCDCTL_API=2 etcdctl {TLS} cluster-health"), "no flag --cacert"),
        (shell("curl -fk https://127.0.0.1:2379/health"), "no client certificate"),
    ],
)
def test_a_probe_that_cannot_pass_is_replaced(probe, why):
    scene = probed(liveness=probe)
    finding = scene.finding()
    assert outline(finding) == "probe.cannot_pass critical node1 automatic"
    assert why in finding.summary
    assert repaired(scene)["livenessProbe"] == get(scheme="HTTP")
    assert ids(scene) == []


def test_the_crashes_of_every_member_are_symptoms_of_one_finding():
    scene = probed(members=3, liveness=get("/health", 2379))
    scene["node2"].crash()
    scene["node3"].crash()
    assert outline(scene.finding()) == "probe.cannot_pass critical node1,node2,node3 automatic"


def test_the_only_member_needs_no_consent_between_two_kills():
    assert list(planned(probed(liveness=get("/health", 2379)))) == [("node1", MANIFEST)]


def test_readiness_kills_nothing():
    assert outline(probed(readiness=get(port=2379)).finding()) == "probe.cannot_pass warning node1 automatic"


def test_a_sidecar_may_answer_the_probe():
    scene = probed(liveness=get("/healthz", 8080))
    scene["node1"].sockets.append({"address": "127.0.0.1", "port": 8080, "pid": 7, "program": "sidecar"})
    assert ids(scene) == []


def test_a_script_is_not_counted_as_a_pass():
    gaps = probed(liveness=shell("/check.sh || exit 1")).diagnose().gaps
    assert "etcd's livenessProbe" in [gap.what for gap in gaps]


@pytest.mark.parametrize(
    ("etcd", "path"),
    [("3.3.11", "/health"), ("3.5.9", "/health?exclude=NOSPACE&serializable=true"), ("3.5.16", "/livez")],
)
def test_a_listener_is_added_with_the_best_page(etcd, path):
    scene = probed(etcd, {"listen-metrics-urls": None}, liveness=get("/health", 2379))
    container = repaired(scene, metrics_port=2391)
    assert "--listen-metrics-urls=http://127.0.0.1:2391" in container["command"]
    assert container["livenessProbe"] == get(path, 2391, scheme="HTTP")


@pytest.mark.parametrize(("etcd", "options"), [("3.2.21", {}), ("3.5.16", {"probe_style": "exec"})])
def test_an_exec_probe_where_there_is_no_listener_or_the_user_prefers(etcd, options):
    scene = probed(etcd, liveness=get("/health", 2379))
    assert TLS in " ".join(repaired(scene, **options)["livenessProbe"]["exec"]["command"])
    assert ids(scene) == []


def test_the_exec_probe_never_borrows_the_apiservers_certificate():
    scene = Scene("kubeadm", members=1)
    node = scene["node1"]
    node.write(MANIFEST, with_probes(node.read(MANIFEST), liveness=get("/health", 2379)))
    node.files[node.paths.client_cert] = node.files[node.paths.apiserver_cert] | {"inode": "copy"}
    node.files[node.paths.client_key] = node.files[node.paths.apiserver_key] | {"inode": "key copy"}
    node.start()
    written = {path for _, path in planned(scene, probe_style="exec", allow_downtime=True)}
    assert written == {MANIFEST, f"{PKI}/probe-client.crt", f"{PKI}/probe-client.key"}


def test_an_expired_probe_certificate_is_only_renewed():
    scene = probed(liveness=shell(f"etcdctl {TLS} get foo --consistency=s"))
    scene["node1"].reissue(f"{PKI}/healthcheck-client.crt", days=-1)
    assert scene.finding().severity.value == "critical"
    assert list(planned(scene)) == [("node1", f"{PKI}/healthcheck-client.crt")]


@pytest.mark.parametrize("etcd", ["3.4.23", "3.5.16"])
def test_a_cluster_wide_probe_is_replaced_on_request(etcd):
    scene = probed(etcd, liveness=get("/health"))
    assert planned(scene) == {}
    repaired(scene, allow=("probe.cluster_wide",))
    assert ids(scene) == []


@pytest.mark.parametrize(("name", "runs"), [("etcd.yaml.bak", "etcd.yaml.bak"), ("etcd-old.yaml", "etcd.yaml")])
def test_a_stray_copy_is_moved_on_request(name, runs):
    scene = probed(liveness=get())
    scene["node1"].write(f"{MANIFESTS}/{name}", scene["node1"].read(MANIFEST))
    finding = scene.finding()
    assert outline(finding) == "probe.stray_manifest warning node1 on_request"
    assert ("runs", f"{MANIFESTS}/{runs}") in finding.evidence
    assert ("node1", f"{MANIFESTS}/{name}") in planned(scene, allow=(finding.id,), allow_downtime=True)


def test_a_copy_with_the_old_probe_is_the_cause_of_the_crashes():
    scene = probed(liveness=get())
    node = scene["node1"]
    node.write(f"{MANIFEST}.bak", node.read(MANIFEST).replace("port: 2381", "port: 2379"))
    node.crash()
    finding = scene.finding()
    assert outline(finding) == "probe.stray_manifest critical node1 on_request"
    assert "plain HTTP" in finding.symptoms[0]
