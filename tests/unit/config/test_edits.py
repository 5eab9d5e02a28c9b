import pytest

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.common.versions import Version
from plugins.plugin_utils._core.formats.etcd_config import apiserver
from plugins.plugin_utils._core.formats.etcd_config.edits import setting_edits
from plugins.plugin_utils._core.formats.etcd_config.etcd import config_file, judge
from plugins.plugin_utils._core.formats.launch.types import Edit
from tests.unit.config.launches import ENV, UNIT, YAML, launch_of

VERSION = Version(3, 5, 16)
WITH_FILE = launch_of(args=["--config-file", YAML])


def edits(launch, name, value, text=None):
    return setting_edits(judge(launch, VERSION, text), launch, VERSION, name, value)


@pytest.mark.parametrize("name", ["--max-wals", "max-wals", "ETCD_MAX_WALS"])
def test_a_setting_changes_where_it_stands(name):
    assert edits(launch_of("ETCD_MAX_WALS=6\n", ["--name=a"]), name, "7") == (Edit("env", "ETCD_MAX_WALS", "7", ENV),)


def test_a_new_setting_joins_most_of_the_others():
    assert edits(launch_of("ETCD_NAME=a\nETCD_METRICS=basic\n", ["--pre-vote"]), "max-wals", "7") == (
        Edit("env", "ETCD_MAX_WALS", "7"),
    )
    assert edits(launch_of(args=["--name=a"]), "max-wals", "7") == (Edit("flag", "--max-wals", "7"),)


def test_a_flag_and_its_variable_never_both_stay():
    launch = launch_of("ETCD_MAX_WALS=6\n", ["-max-wals=5"])
    variable = Edit("env", "ETCD_MAX_WALS", None, ENV)
    assert edits(launch, "max-wals", "7") == (Edit("flag", "-max-wals", "7", UNIT), variable)
    assert edits(launch, "max-wals", None) == (Edit("flag", "-max-wals", None, UNIT), variable)
    assert edits(launch, "pre-vote", None) == ()


@pytest.mark.parametrize(
    ("name", "text", "key", "value"),
    [
        ("max-wals", "7", "max-wals", 7),
        ("auto-compaction-retention", "8", "auto-compaction-retention", "8"),
        ("peer-client-cert-auth", "True", "peer-transport-security.client-cert-auth", True),
        ("grpc-keepalive-timeout", "1ms", "grpc-keepalive-timeout", 1_000_000),
        ("log-outputs", "stdout,stderr", "log-outputs", ("stdout", "stderr")),
        ("listen-peer-urls", "http://[::1]:1,http://[::1]:2", "listen-peer-urls", "http://[::1]:1,http://[::1]:2"),
    ],
)
def test_yaml_gets_its_own_types_and_keys(name, text, key, value):
    assert edits(WITH_FILE, name, text, "name: a\n") == (Edit("yaml", key, value, YAML),)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("max-walls", "7", "Did you mean max-wals"),
        ("max-wals", "many", "would refuse"),
        ("peer-crl-file", "/c", "no YAML key"),
    ],
)
def test_impossible_changes_are_refused(name, value, message):
    with pytest.raises(RaftmendError, match=message):
        edits(WITH_FILE, name, value, "")


def test_the_config_file_variable_counts_from_3_4():
    launch = launch_of("ETCD_CONFIG_FILE=/a.yml\n")
    assert (config_file(launch, Version(3, 3, 27)), config_file(launch, Version(3, 4, 0))) == (None, "/a.yml")
    assert config_file(launch_of("ETCD_CONFIG_FILE=/a.yml\n", ["--config-file=/b.yml"]), VERSION) == "/b.yml"


def test_apiserver_flags_follow_pflag():
    words = ["--allow-privileged", "--etcd-servers", "https://a:1,https://b:1", "--etcd_servers=https://c:1"]
    config = apiserver.read(launch_of(args=[*words, "--etcd-cafile=/old", "--etcd-cafile", "/ca", "--v", "2"]))
    assert config.value("etcd-servers") == ("https://a:1", "https://b:1", "https://c:1")
    assert (config.value("etcd-cafile"), config.origin("etcd-cafile").place.line) == ("/ca", 6)
    assert (config.enabled("allow-privileged"), config.value("v"), config.value("secure-port")) == (True, "2", 6443)


def test_apiserver_edits_are_flags():
    launch = launch_of(args=["--etcd_servers=https://a:1", "--etcd-servers=https://b:1"])
    config = apiserver.read(launch)
    assert setting_edits(config, launch, None, "etcd-cafile", "/ca") == (Edit("flag", "--etcd-cafile", "/ca"),)
    assert setting_edits(config, launch, None, "--etcd-servers", "https://c:1") == (
        Edit("flag", "--etcd-servers", "https://c:1", UNIT),
    )
    with pytest.raises(RaftmendError, match="Did you mean etcd-cafile"):
        setting_edits(config, launch, None, "etcd-ca-file", "/ca")
