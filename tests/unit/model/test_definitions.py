import pytest

from plugins.module_utils._host.system import files, units
from plugins.plugin_utils._core.discovery.read_status import read_status
from plugins.plugin_utils._core.formats.launch.paths import mount_root
from plugins.plugin_utils._core.formats.launch.types import Launch, Mount
from plugins.plugin_utils._core.model.services import State
from tests.unit.model.hosts import DISABLED, FAILED, RUNNING, STOPPED, UNITS, model_of, process, unit


def one_unit(command, state=RUNNING, *lines, **options):
    return model_of({f"{UNITS}/job.service": unit(command, *lines)}, {"job.service": state}, **options)


@pytest.mark.parametrize(
    "command",
    [
        "/usr/bin/etcdctl snapshot save /backup/etcd",
        "/usr/bin/nice -n 10 tar czf /backup/etcd.tgz /var/lib/etcd",
        "/usr/bin/ionice -c3 du /var/lib/etcd",
        "/bin/sh -c 'etcd --version; chown -R etcd /var/lib/etcd'",
        "/usr/bin/etcd gateway start --endpoints=a:2379",
        "/usr/bin/etcd grpc-proxy start",
        "/usr/bin/etcd --proxy on",
        "/usr/bin/env ETCD_PROXY=readonly /usr/bin/etcd",
        "/usr/bin/docker run --net=host etcd:v3.5.16 etcdctl defrag",
        "/usr/bin/docker run --net=host etcd-exporter --etcd-endpoints=a:2379",
    ],
)
def test_what_only_mentions_etcd_is_no_member(command):
    assert one_unit(command).members == []


@pytest.mark.parametrize(
    "prefix", ["", "nice -n -5", "ionice -c best-effort -n 0", "taskset 0x3", "chrt -f 10", "numactl -i all"]
)
def test_a_member_is_found_behind_a_prefix(prefix):
    [member] = one_unit(f"{prefix} /usr/bin/etcd --name a --proxy=off", FAILED).members
    assert (member.name, member.state) == ("a", State.CRASHED)


def test_a_disabled_package_is_a_member_only_where_one_is_expected():
    assert one_unit("/usr/bin/etcd", DISABLED, roles=["control_plane"]).members == []
    assert [each.state for each in one_unit("/usr/bin/etcd", DISABLED).members] == [State.STOPPED]


def test_a_container_with_published_ports_is_unchecked_and_not_called_crashed():
    command = "/usr/bin/docker run -p 2379:2379 etcd:v3.5.16 etcd"
    model = one_unit(command)
    assert model.members == []
    assert [(gap.fails, "container network" in gap.why) for gap in model.gaps] == [(True, True)]
    assert len(one_unit(command, STOPPED).members) == 1


def test_a_container_that_nothing_defines_is_read_through_proc_on_an_etcd_host_only():
    running = [process("etcd", "--data-dir=/data", in_container=True)]
    [member] = model_of({}, processes=running).members
    assert (member.installer, member.storage.path) == ("container", "/proc/100/root/data")
    assert model_of({}, processes=running, roles=["control_plane"]).members == []


def test_each_container_gets_its_own_process_while_the_other_is_down():
    texts, run = {}, "/usr/bin/docker run --net=host --env-file=/etc/{}.env etcd:v3.5.16 etcd"
    for name in ("etcd-events", "etcd"):
        texts[f"{UNITS}/{name}.service"] = unit(run.format(name))
        texts[f"/etc/{name}.env"] = f"ETCD_NAME={name}\nETCD_METRICS=basic\n"
    events = process("etcd", env={"ETCD_NAME": "etcd-events", "ETCD_METRICS": "basic"}, in_container=True)
    model = model_of(texts, {"etcd-events.service": RUNNING, "etcd.service": FAILED}, [events])
    assert [(each.name, each.state) for each in model.members] == [
        ("etcd", State.CRASHED),
        ("etcd-events", State.RUNNING),
    ]


def test_a_running_member_whose_env_file_is_unreadable_is_known_by_its_process():
    texts = {f"{UNITS}/etcd.service": unit("/usr/bin/etcd", "EnvironmentFile=/etc/etcd.env")}
    texts["/etc/etcd.env"] = {"error": "is a FIFO, not a file"}
    env = {"ETCD_DATA_DIR": "/data", "ETCD_PEER_CERT_FILE": "/p.crt", "ETCD_PEER_KEY_FILE": "/p.key"}
    [member] = model_of(texts, {"etcd.service": RUNNING}, [process("etcd", env=env, cgroup="/etcd.service")]).members
    assert (member.identities["peer"].cert.path, member.storage.path) == ("/p.crt", "/data")
    assert not member.config.starts


@pytest.mark.parametrize(
    ("name", "command", "is_read"),
    [
        ("etcd.service", "/opt/start.sh", True),
        ("store@.service", "/opt/etcd/bin/etcd", True),
        ("store.service", "-/opt/etcd-3.5.16", True),
        ("store.service", "/usr/bin/docker run quay.io/coreos/etcd:v3.5.16", True),
        ("api.service", "/usr/bin/kube-apiserver", True),
        ("etcd-backup.service", "/usr/bin/etcdctl --cacert /etc/etcd/ca.crt snapshot save /tmp/etcd.db", False),
        ("exporter.service", "/usr/bin/etcd_exporter --etcd-endpoints=a:2379", False),
        ("timed.service", "/usr/bin/tar czf /tmp/a.tgz /var/lib/etcd", False),
    ],
)
def test_the_files_of_other_programs_stay_on_the_host(tmp_path, name, command, is_read):
    (tmp_path / "timed.timer").touch()
    text = unit(command, "User=etcd", "# Uses etcd")
    assert units._may_start_one(str(tmp_path / name), text) is is_read


def test_directories_above_a_mount_are_not_in_a_containers_way(tmp_path):
    key = tmp_path / "tls/etcd/server.key"
    key.parent.mkdir(parents=True)
    key.touch()
    for path, mode in ((tmp_path / "tls", 0o700), (key.parent, 0o755), (key, 0o644)):
        path.chmod(mode)
    root = mount_root(Launch("etcd", mounts=(Mount(str(key.parent), "/pki"),)), str(key))
    assert files.obstacle(str(key), "nobody")
    assert files.obstacle(str(key), "nobody", None, root) is None
    key.chmod(0o600)
    assert files.obstacle(str(key), "nobody", None, root) == str(key)


def test_a_status_is_put_together_from_the_member_list_and_the_metrics():
    metrics = {"etcd_server_has_leader": 1, "etcd_server_is_leader": 1}
    status = read_status({"source": "etcdctl", "header": {"cluster_id": 255, "member_id": 16}, "metrics": metrics})
    assert (status.cluster_id, status.member_id, status.leader_id, status.has_leader) == ("ff", "10", "10", True)
