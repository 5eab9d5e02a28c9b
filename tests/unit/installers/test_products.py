import json

import pytest

from plugins.module_utils._host.system import products
from plugins.plugin_utils._core.discovery.installers.known import INSTALLERS
from plugins.plugin_utils._core.model.services import State
from tests.unit import pki
from tests.unit.model.hosts import FAILED, RUNNING, STOPPED, model_of, process

K3S_CONFIG = "/srv/k3s/server/db/etcd/config"
K3S_FILES = {K3S_CONFIG: "name: a\nlisten-peer-urls: https://127.0.0.1:2380,https://203.0.113.11:2380\n"}
MANAGER = (
    "mkfifo /tmp/pipe; (tee -a /var/log/etcd.log < /tmp/pipe & ) ; exec /etcd-manager {} > /tmp/pipe 2>&1",
    "--client-urls=https://__name__:{} --cluster-name={} --dns-suffix=.internal.test --peer-urls=https://__name__:{}",
)


def k3s(state, processes=(), **options):
    return model_of(K3S_FILES, {"k3s.service": state}, processes, k3s_configs=[K3S_CONFIG], **options)


def test_k3s_is_its_own_member_and_advertises_what_it_listens_on():
    others = [process("containerd ", pid=7, program="k3s"), process("k3s", "kubectl", "get", pid=8, program="k3s")]
    [member] = k3s(RUNNING, [*others, process("/usr/local/bin/k3s server", program="k3s-server")]).members
    assert (member.installer, member.unit, member.process.pid) == ("k3s", "k3s.service", 100)
    assert member.config.text("initial-advertise-peer-urls") == "https://203.0.113.11:2380"
    assert str(member.config.origin("name").place) == f"{K3S_CONFIG}:1"


@pytest.mark.parametrize(("state", "expected"), [(STOPPED, State.STOPPED), (FAILED, State.CRASHED)])
def test_k3s_is_found_while_it_is_down_with_the_version_in_its_log(state, expected):
    log = ['{"level":"info","msg":"starting an etcd server","etcd-version":"3.5.13"}']
    [member] = k3s(state, inspected={"logs": {"k3s.service": log}}).members
    assert (member.state, str(member.version)) == (expected, "3.5.13")


def test_k3s_on_sqlite_has_no_member():
    running = [process("/usr/local/bin/k3s server", program="k3s-server")]
    assert model_of({}, {"k3s.service": RUNNING}, running, k3s_configs=[]).members == []


@pytest.mark.parametrize("words", ["--data-dir {}", "'--data-dir' \\\n\t'{}' \\", "'--data-dir={}'", "-d {}"])
def test_a_moved_k3s_data_directory_is_followed(tmp_path, words):
    config = tmp_path / "server/db/etcd/config"
    config.parent.mkdir(parents=True)
    config.touch()
    (tmp_path / "k3s.service").write_text(f"ExecStart=/usr/local/bin/k3s server \\\n\t{words.format(tmp_path)}\n")
    assert products.k3s_configs([str(tmp_path / "k3s.service")]) == [str(config)]


def kops_files(behind_shell):
    files, ca = {}, pki.authority()
    for key, cluster, client, peer in (("main", "etcd", 4001, 2380), ("events", "etcd-events", 4002, 2381)):
        flags = MANAGER[1].format(client, cluster, peer)
        runner = ["/go-runner", "--log-file=/var/log/etcd.log", "/ko-app/etcd-manager", *flags.split()]
        container = {
            "name": "etcd-manager",
            "image": "etcd-manager:v3.0.20250101",
            "command": ["/bin/sh", "-c", MANAGER[0].format(flags)] if behind_shell else runner,
            "volumeMounts": [{"name": "rootfs", "mountPath": "/rootfs"}],
        }
        spec = {"containers": [container], "volumes": [{"name": "rootfs", "hostPath": {"path": "/"}}]}
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": f"etcd-manager-{key}"}, "spec": spec}
        files[f"/etc/kubernetes/manifests/{cluster}.manifest"] = json.dumps(pod)
        files[f"/mnt/master-{key}/pki/token/peers/me.crt"] = ca.issue(f"{cluster}-a").pem
    return files


@pytest.mark.parametrize("behind_shell", [True, False])
def test_kops_is_read_from_its_process_or_else_from_its_manager_and_volume(behind_shell):
    env = {"ETCD_NAME": "running", "ETCD_LISTEN_PEER_URLS": "https://0.0.0.0:2381", "ETCD_DATA_DIR": "/rootfs/mnt/x"}
    main, events = model_of(kops_files(behind_shell), processes=[process("/opt/etcd", env=env)]).members
    assert (events.installer, events.name, events.storage.path) == ("kops", "running", "/mnt/x")
    assert (main.installer, main.state, main.version) == ("kops", State.CRASHED, None)
    assert main.config.text("advertise-client-urls") == "https://etcd-a.internal.test:4001"
    assert main.storage.path == "/mnt/master-main/data/token"
    assert main.identities["peer"].leaf.common_name == "etcd-a"


def test_only_the_names_that_etcd_manager_published_are_taken_from_pods(tmp_path, monkeypatch):
    guard = "host entries managed by etcd-manager[etcd]"
    (tmp_path / "hosts").write_text(f"192.0.2.1 alias\n# Begin {guard}\n192.0.2.2\tetcd-a other\n# End {guard}\n")
    monkeypatch.setattr(products, "_POD_HOSTS", str(tmp_path / "*"))
    assert [products.kops_addresses(name) for name in ("etcd-a", "alias")] == [["192.0.2.2"], []]


@pytest.mark.parametrize(
    ("name", "finding", "words"),
    [
        ("k3s", "config.invalid_value", "`etcd-arg` in /etc/rancher/k3s/config.yaml"),
        ("k3s", "cert.ca_expiry", "k3s certificate rotate-ca"),
        ("rke2", "apiserver.dead_endpoint", "`kube-apiserver-arg`"),
        ("rke2", "member.down", "systemctl restart rke2-server"),
        ("kops", "config.invalid_value", "kops edit cluster"),
    ],
)
def test_advice_is_in_the_products_terms(name, finding, words):
    assert not INSTALLERS[name].repairs
    assert words in INSTALLERS[name].advice(finding)
