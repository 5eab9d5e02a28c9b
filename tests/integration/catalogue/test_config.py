"""The catalogue's faults of configuration."""

from tests.integration.catalogue.harness import KUBESPRAY, Fault, alarms, catalogue_test, logs, run_faults
from tests.integration.repairing import ENV, running_with
from tests.lab import Spec, wait_until

UNIT = "/etc/systemd/system/etcd.service"
YAML = Spec("debian-yaml", apiservers=0)
YAML_FILE = "/etc/etcd/etcd.conf.yml"
# A second etcd on a copy of the data, cut off from the first, shows what the next start would do.
REHEARSAL = f"""
ip link set lo up; rm -rf /tmp/copy; cp -a /var/lib/etcd /tmp/copy; set -a; . {ENV}
ETCD_DATA_DIR=/tmp/copy ETCD_LISTEN_CLIENT_URLS=https://127.0.0.1:2379 ETCD_LISTEN_PEER_URLS=https://127.0.0.1:2380
timeout -s KILL 3 etcd 2>&1
"""


def edit(host, old, new, path=ENV, restart=True):
    def inject(cluster):
        cluster[host].replace(path, old, new)
        if restart:
            cluster.restart_etcd(host)

    return inject


def serves_with(host, text):
    return lambda cluster: cluster.etcd_works(host) and running_with(cluster, host, text)


def serves_without(host, text):
    return lambda cluster: cluster.etcd_works(host) and not running_with(cluster, host, text)


def member_list_has(text):
    return lambda cluster: text in cluster.etcdctl("node1", "member", "list", check=False).stdout


def read_without_certificate(cluster, host, url):
    command = cluster.layout.etcdctl_command(cluster[host], "get", "health")
    words = [word for word in command if not word.startswith(("--cert", "--key", "--endpoints"))]
    return cluster[host].run([*words, f"--endpoints={url}"], check=False)


def take_loopback_port(cluster):
    cluster.stop_etcd("node3")
    cluster["node3"].run("systemd-run --unit=squatter python3 -m http.server --bind 127.0.0.1 -d /var/empty 2379")
    wait_until(lambda: cluster["node3"].run("ss -Hltn sport = 2379").stdout, "the other program to listen")
    cluster.start_etcd("node3")


def move_host(cluster):
    """As after a new DHCP lease. The lab reaches a host by its first address, so etcd moves to a second and back."""
    node, member = cluster["node3"], cluster.etcdctl("node1", "member", "list").stdout
    (identifier,) = (line.partition(",")[0] for line in member.splitlines() if "etcd3" in line)
    cluster.stop_etcd(node)
    update = ("member", "update", identifier, "--peer-urls=https://203.0.113.33:2380")
    wait_until(lambda: cluster.etcdctl("node1", *update), "the member list to change")
    node.replace(ENV, node.address, "203.0.113.33")
    cluster.reissue(node, cluster.paths(node).server_cert, sans=["node3", "127.0.0.1", "203.0.113.33"])
    cluster.start_etcd(node)


def add_variable(cluster):
    cluster["node3"].write("/etc/systemd/system/etcd.service.d/wals.conf", "[Service]\nEnvironment=ETCD_MAX_WALS=77\n")
    cluster.restart_etcd("node3")


def drop_client_auth(cluster):
    path = cluster.paths("node2").ca
    cluster["node2"].replace(ENV, f"ETCD_TRUSTED_CA_FILE={path}\n", "")
    edit("node2", "ETCD_CLIENT_CERT_AUTH=true\n", "")(cluster)


BAD_VALUE = Fault(
    "bad-value",
    KUBESPRAY,
    edit("node1", "HEARTBEAT_INTERVAL=250", "HEARTBEAT_INTERVAL=250ms"),
    logs("node1", "invalid value"),
    "config.invalid_value",
    ["node1"],
)
INLINE_COMMENT = Fault(
    "inline-comment",
    KUBESPRAY,
    edit("node2", "SNAPSHOT_COUNT=100000", "SNAPSHOT_COUNT=100000 # tuned"),
    logs("node2", "invalid value"),
    "config.mangled_line",
    ["node2"],
)
FLAG_AND_VARIABLE = Fault(
    "flag-and-variable",
    KUBESPRAY,
    edit("node3", "bin/etcd\n", "bin/etcd --name=etcd3\n", UNIT),
    logs("node3", "conflicting environment variable"),
    "config.flag_and_variable",
    ["node3"],
)
DROPPED_FLAG = Fault(
    "dropped-flag",
    KUBESPRAY,
    edit("node3", "bin/etcd\n", "bin/etcd --debug\n", UNIT),
    logs("node3", "flag provided but not defined"),
    "config.dropped_setting",
    ["node3"],
)
NO_ADVERTISED_URL = Fault(
    "no-advertised-url",
    KUBESPRAY,
    edit("node1", "ETCD_ADVERTISE_CLIENT_URLS=https://203.0.113.11:2379\n", ""),
    logs("node1", "--advertise-client-urls is required"),
    "config.missing_setting",
    ["node1"],
)
TWO_LISTENERS = Fault(
    "two-listeners",
    KUBESPRAY,
    edit("node2", "LISTEN_PEER_URLS=", "LISTEN_PEER_URLS=https://0.0.0.0:2380,"),
    logs("node2", "address already in use"),
    "config.conflict",
    ["node2"],
)
EXPORT = Fault(
    "export",
    KUBESPRAY,
    edit("node1", "ETCD_MAX_WALS=5", "export ETCD_MAX_WALS=7"),
    serves_without("node1", "MAX_WALS"),
    "config.mangled_line",
    ["node1"],
    "warning",
    "on_request",
    serves_with("node1", "MAX_WALS=7"),
)
PENDING = Fault(
    "pending-edit",
    KUBESPRAY,
    edit("node2", "MAX_SNAPSHOTS=5", "MAX_SNAPSHOTS=9", restart=False),
    serves_with("node2", "MAX_SNAPSHOTS=5"),
    "config.pending_restart",
    ["node2"],
    "warning",
    "on_request",
    serves_with("node2", "MAX_SNAPSHOTS=9"),
)
ADVERTISES_LOOPBACK = Fault(
    "advertises-loopback",
    KUBESPRAY,
    edit("node2", "ADVERTISE_CLIENT_URLS=https://203.0.113.12", "ADVERTISE_CLIENT_URLS=https://127.0.0.1"),
    member_list_has("https://127.0.0.1:2379"),
    "config.advertised_url",
    ["node2"],
    "warning",
    "on_request",
    member_list_has("https://203.0.113.12:2379"),
)
PORT_TAKEN = Fault(
    "port-taken",
    KUBESPRAY,
    take_loopback_port,
    logs("node3", "address already in use"),
    "config.port_taken",
    ["node3"],
    mode="on_request",
)
DEAD_PEER_PORT = Fault(
    "dead-peer-port",
    KUBESPRAY,
    edit("node1", "LISTEN_PEER_URLS=https://203.0.113.11:2380", "LISTEN_PEER_URLS=https://203.0.113.11:2390"),
    lambda cluster: cluster["node1"].run("ss -Hltn sport = 2390").stdout and cluster.etcd_works("node1"),
    "config.advertised_url",
    ["node1"],
    mode="on_request",
    healed=lambda cluster: cluster["node1"].run("ss -Hltn sport = 2380").stdout,
)
ADDRESS_CHANGED = Fault(
    "address-changed",
    KUBESPRAY,
    move_host,
    logs("node3", "cannot assign requested address"),
    "config.address_absent",
    ["node3"],
    mode="on_request",
    healed=member_list_has("https://203.0.113.13:2380"),
)
PLAIN_LISTENER = Fault(
    "plain-listener",
    KUBESPRAY,
    edit("node1", "LISTEN_CLIENT_URLS=", "LISTEN_CLIENT_URLS=http://203.0.113.11:4001,"),
    lambda cluster: read_without_certificate(cluster, "node1", "http://203.0.113.11:4001").returncode == 0,
    "config.tls_not_in_force",
    ["node1"],
    "warning",
    "advice",
)
NO_CLIENT_AUTH = Fault(
    "no-client-auth",
    KUBESPRAY,
    drop_client_auth,
    lambda cluster: read_without_certificate(cluster, "node2", "https://203.0.113.12:2379").returncode == 0,
    "config.no_client_auth",
    ["node2"],
    "warning",
    "advice",
)
FORCE_NEW_CLUSTER = Fault(
    "force-new-cluster",
    KUBESPRAY,
    edit("node3", "ETCD_PROXY=off", "ETCD_FORCE_NEW_CLUSTER=true", restart=False),
    lambda cluster: "forcing restart" in cluster["node3"].run(["unshare", "-n", "bash", "-c", REHEARSAL], False).stdout,
    "config.force_new_cluster",
    ["node3"],
    mode="on_request",
)
YAML_TYPE = Fault(
    "yaml-type",
    YAML,
    edit("node1", "name: node1\n", 'name: node1\nsnapshot-count: "5000"\n', YAML_FILE),
    logs("node1", "cannot unmarshal"),
    "config.invalid_value",
    ["node1"],
)
MISSPELT_KEY = Fault(
    "misspelt-key",
    YAML,
    edit("node2", "name: node2\n", "name: node2\nsnapshot-cuont: 4321\n", YAML_FILE),
    lambda cluster: (
        cluster.etcd_works("node2") and "4321" not in cluster.etcd_log("node2").partition("snapshot-count")[2][:9]
    ),
    "config.unknown_setting",
    ["node2"],
    "warning",
    "on_request",
    logs("node2", '"snapshot-count":4321'),
)
HIDDEN_VARIABLE = Fault(
    "hidden-variable",
    YAML,
    add_variable,
    lambda cluster: serves_with("node3", "MAX_WALS=77")(cluster) and '"max-wals":77' not in cluster.etcd_log("node3"),
    "config.hidden_by_file",
    ["node3"],
    "warning",
    "advice",
)

test_fault = catalogue_test(
    [
        (HIDDEN_VARIABLE, MISSPELT_KEY, YAML_TYPE),
        (BAD_VALUE, INLINE_COMMENT, FLAG_AND_VARIABLE),
        (NO_ADVERTISED_URL, TWO_LISTENERS),
        (EXPORT, PENDING, DROPPED_FLAG),
        (ADVERTISES_LOOPBACK, PORT_TAKEN),
        (DEAD_PEER_PORT, ADDRESS_CHANGED),
    ]
)


def test_open_ports_get_advice_and_a_forced_cluster_is_mended(lab):
    cluster, found = run_faults(lab, PLAIN_LISTENER, NO_CLIENT_AUTH, FORCE_NEW_CLUSTER)
    assert "a read with no certificate was answered" in found.output

    for command in ("user add root:secret", "role add root", "user grant-role root root", "auth enable"):
        cluster.etcdctl("node2", *command.split())
    assert "user name is empty" in read_without_certificate(cluster, "node2", "https://203.0.113.12:2379").stderr
    run = cluster.playbook("diagnose", vars={"raftmend_etcd_user": "root", "raftmend_etcd_password": "secret"})
    severities = [each["severity"] for each in run.report["findings"] if each["id"] == NO_CLIENT_AUTH.id]
    assert severities == ["info"], run.output


def test_a_joining_member_gets_initial_cluster_from_the_member_list(lab):
    cluster = lab(KUBESPRAY)
    node, listing = cluster["node3"], cluster.etcdctl("node1", "member", "list").stdout
    (identifier,) = (line.partition(",")[0] for line in listing.splitlines() if "etcd3" in line)
    cluster.stop_etcd(node)
    node.run("rm -r /var/lib/etcd/member")
    for change in (("remove", identifier), ("add", "etcd3", f"--peer-urls=https://{node.address}:2380")):
        wait_until(lambda change=change: cluster.etcdctl("node1", "member", *change), f"member {change[0]}")
    edit("node3", "etcd2=https://203.0.113.12:2380,", "")(cluster)
    wait_until(lambda: "member count is unequal" in cluster.etcd_log(node), "etcd to refuse the list")

    found = cluster.playbook("diagnose")
    assert alarms(found) == [("config.initial_cluster", ["node3"], "critical", "automatic")], found.output
    run = cluster.playbook("repair")
    assert "etcd2=" in node.read(ENV), run.output
    # A member with no WAL is never started by a repair. systemd's next try succeeds.
    cluster.wait_healthy()
