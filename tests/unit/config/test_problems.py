"""One fault gives one problem, with the right weight and the right correction."""

import pytest

from plugins.plugin_utils._core.common.versions import Version
from plugins.plugin_utils._core.formats.etcd_config.etcd import judge
from plugins.plugin_utils._core.formats.launch.editing.apply import apply_edits
from plugins.plugin_utils._core.formats.launch.types import Mangled, Mount, Place
from tests.unit.config.launches import ENV, UNIT, YAML, files_of, judged, judged_files, launch_of, only

URL, TLS_URL = "http://192.0.2.1:2379", "https://192.0.2.1:2379"
AES = "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"
HTTPS = f"ETCD_LISTEN_CLIENT_URLS={TLS_URL}\nETCD_ADVERTISE_CLIENT_URLS={TLS_URL}\n"
CERTS = "ETCD_CERT_FILE=/c.pem\nETCD_KEY_FILE=/k.pem\n"
SECURE = HTTPS + CERTS + "ETCD_TRUSTED_CA_FILE=/ca.pem\n"


@pytest.mark.parametrize(
    ("flag", "written", "meant"),
    [
        ("--strict-reconfig-check", "yes", "true"),
        ("--strict-reconfig-check", '"false"', "false"),
        ("--heartbeat-interval", "100ms", "100"),
        ("--election-timeout", "2.5s", "2500"),
        ("--quota-backend-bytes", "8GB", "8589934592"),
        ("--quota-backend-bytes", "8.589934592e+09", "8589934592"),
        ("--advertise-client-urls", f"{URL}/", URL),
        ("--advertise-client-urls", f"{URL},", URL),
        ("--advertise-client-urls", f"'{URL}'", URL),
        ("--advertise-client-urls", "http://2001:db8::1:2379", "http://[2001:db8::1]:2379"),
        ("--advertise-client-urls", "http://u:REDACTED_1_@a:2379/", "http://u:REDACTED_1_@a:2379"),
        ("--cipher-suites", "ECDHE-RSA-AES128-GCM-SHA256:AES128-SHA", f"{AES},TLS_RSA_WITH_AES_128_CBC_SHA"),
        ("--auto-compaction-retention", "2d", "48h"),
        ("--tls-min-version", "VersionTLS12", "TLS1.2"),
        ("--log-level", "warning", "warn"),
        ("--peer-trusted-ca-file", '"/ca.pem"', "/ca.pem"),
    ],
)
def test_plain_intent_is_corrected(flag, written, meant):
    listening = ["--listen-client-urls=http://0.0.0.0:2379"] if flag == "--advertise-client-urls" else []
    config = judged(args=[f"{flag}={written}", *listening])
    assert only(config) == ("invalid_value", "critical", "automatic", {flag: meant})
    assert flag in config.problems[0].summary and written in config.problems[0].summary
    assert config.text(flag[2:]) == meant
    assert judged(args=[f"{flag}={meant}", *listening]).problems == ()


@pytest.mark.parametrize(
    "word",
    [
        "--strict-reconfig-check=maybe",
        "--grpc-keepalive-timeout=20",
        "--advertise-client-urls=192.0.2.1:2379",
        "--advertise-client-urls=http://2001:db8::1",
        "--heartbeat-interval=fast",
        "--heartbeat-interval=20000",
        "--listen-peer-urls=http://node1:2380",
        "--cipher-suites=HIGH",
    ],
)
def test_unclear_intent_is_advice(word):
    assert only(judged(args=[word])) == ("invalid_value", "critical", "advice", {})


FAULTS = {
    "timing ratio": (
        {"env": "ETCD_HEARTBEAT_INTERVAL=250\n"},
        ("invalid_value", "critical", "automatic", {"ETCD_ELECTION_TIMEOUT": "2500"}),
    ),
    "switch with a separate word": (
        {"args": ["--enable-pprof", "false"]},
        ("invalid_value", "critical", "automatic", {"--enable-pprof": "false"}),
    ),
    "3.2 loses a variable's error": (
        {"env": "ETCD_STRICT_RECONFIG_CHECK=yes\n", "version": "3.2"},
        ("invalid_value", "warning", "on_request", {"ETCD_STRICT_RECONFIG_CHECK": "true"}),
    ),
    "quoted data directory": (
        {"args": ['--data-dir="/d"']},
        ("invalid_value", "warning", "on_request", {"--data-dir": "/d"}),
    ),
    "quoted name": (
        {"args": ['--name="a"', "--initial-cluster=a=http://localhost:2380"]},
        ("invalid_value", "critical", "on_request", {"--name": "a"}),
    ),
    "YAML duration": (
        {"yaml": "grpc-keepalive-timeout: 20s\n"},
        ("invalid_value", "critical", "automatic", {"grpc-keepalive-timeout": 20_000_000_000}),
    ),
    "YAML name": ({"yaml": "name: no\n"}, ("invalid_value", "critical", "on_request", {"name": "no"})),
    "YAML cipher string": (
        {"yaml": f"cipher-suites: {AES}\n"},
        ("invalid_value", "critical", "automatic", {"cipher-suites": (AES,)}),
    ),
    "no cipher for HTTP/2": (
        {"env": SECURE + "ETCD_CIPHER_SUITES=TLS_AES_128_GCM_SHA256\n"},
        (
            "invalid_value",
            "critical",
            "on_request",
            {"ETCD_CIPHER_SUITES": f"{AES.replace('RSA', 'ECDSA')},{AES},TLS_AES_128_GCM_SHA256"},
        ),
    ),
    "wildcard beside an address": (
        {"args": ["--listen-peer-urls=http://127.0.0.1:2380,http://0.0.0.0:2380"]},
        ("conflict", "critical", "automatic", {"--listen-peer-urls": "http://0.0.0.0:2380"}),
    ),
    "experimental flag beside its gate": (
        {
            "args": ["--experimental-initial-corrupt-check", "--feature-gates=InitialCorruptCheck=true"],
            "version": "3.6",
        },
        ("conflict", "critical", "automatic", {"--experimental-initial-corrupt-check": None}),
    ),
    "flag and variable agree": (
        {"env": "ETCD_MAX_WALS=0x7\n", "args": ["--max-wals=7"]},
        ("flag_and_variable", "critical", "automatic", {"--max-wals": None}),
    ),
    "flag and variable agree on the name": (
        {"env": "ETCD_NAME=a\n", "args": ["--name=a"]},
        ("flag_and_variable", "critical", "automatic", {"--name": None}),
    ),
    "flag and variable differ": (
        {"env": "ETCD_MAX_WALS=6\n", "args": ["--max-wals=7"]},
        ("flag_and_variable", "critical", "advice", {}),
    ),
    "hidden by the file": (
        {"env": "ETCD_MAX_WALS=6\n", "yaml": "name: a\n"},
        ("hidden_by_file", "warning", "advice", {}),
    ),
    "hidden but equal": (
        {"env": "ETCD_MAX_WALS=6\n", "yaml": "max-wals: 6\n"},
        ("hidden_by_file", "info", "automatic", {"ETCD_MAX_WALS": None}),
    ),
    "config file variable on 3.3": (
        {"env": "ETCD_CONFIG_FILE=/e.yml\n", "version": "3.3"},
        ("unknown_setting", "warning", "advice", {}),
    ),
    "misspelt flag": (
        {"args": ["--snapshot-cuont", "5"]},
        ("unknown_setting", "critical", "automatic", {"--snapshot-cuont": None, "--snapshot-count": "5"}),
    ),
    "misspelt data directory": (
        {"args": ["--data_dir=/d"]},
        ("unknown_setting", "critical", "on_request", {"--data_dir": None, "--data-dir": "/d"}),
    ),
    "misspelt variable": (
        {"env": "ETCD_QUOTA_BACKEND_BYTE=9\n"},
        (
            "unknown_setting",
            "warning",
            "on_request",
            {"ETCD_QUOTA_BACKEND_BYTE": None, "ETCD_QUOTA_BACKEND_BYTES": "9"},
        ),
    ),
    "misspelt variable that etcd needs": (
        {"env": f"ETCD_LISTEN_CLIENT_URLS={URL}\nETCD_ADVERTISE_CLIENT_URL={URL}\n"},
        (
            "unknown_setting",
            "critical",
            "automatic",
            {"ETCD_ADVERTISE_CLIENT_URL": None, "ETCD_ADVERTISE_CLIENT_URLS": URL},
        ),
    ),
    "misspelt YAML key": (
        {"yaml": "max_wals: 7\n"},
        ("unknown_setting", "warning", "on_request", {"max_wals": None, "max-wals": 7}),
    ),
    "flag of a later release": (
        {"args": ["--tls-min-version=TLS1.3"], "version": "3.4.16"},
        ("unknown_setting", "critical", "on_request", {"--tls-min-version": None}),
    ),
    "dropped flag": (
        {"args": ["--debug"]},
        ("dropped_setting", "critical", "automatic", {"--debug": None, "--log-level": "debug"}),
    ),
    "dropped flags become gates": (
        {
            "args": ["--experimental-initial-corrupt-check=true", "--experimental-compact-hash-check-enabled"],
            "version": "3.7",
        },
        (
            "dropped_setting",
            "critical",
            "automatic",
            {
                "--experimental-initial-corrupt-check": None,
                "--experimental-compact-hash-check-enabled": None,
                "--feature-gates": "InitialCorruptCheck=true,CompactHashCheck=true",
            },
        ),
    ),
    "dropped proxy mode": ({"args": ["--proxy=on"], "version": "3.6"}, ("dropped_setting", "critical", "advice", {})),
    "dropped CA variable": (
        {"env": HTTPS + CERTS + "ETCD_CA_FILE=/ca.pem\n"},
        ("dropped_setting", "warning", "on_request", {"ETCD_CA_FILE": None, "ETCD_TRUSTED_CA_FILE": "/ca.pem"}),
    ),
    "dropped by the target": (
        {"args": ["--enable-v2=false"], "target": "3.6"},
        ("dropped_setting", "warning", "on_request", {"--enable-v2": None}),
    ),
    "successor comes with the target": (
        {"args": ["--experimental-backend-bbolt-freelist-type=map"], "version": "3.4", "target": "3.5"},
        ("dropped_setting", "warning", "advice", {}),
    ),
    "refused by the target": (
        {"env": "ETCD_MAX_WALS=7\n", "args": ["--max-wals=7"], "version": "3.3", "target": "3.4"},
        ("flag_and_variable", "warning", "on_request", {"--max-wals": None}),
    ),
    "export stops etcd": (
        {"env": f"ETCD_LISTEN_CLIENT_URLS={URL}\nexport ETCD_ADVERTISE_CLIENT_URLS={URL}\n"},
        ("mangled_line", "critical", "automatic", {"ETCD_ADVERTISE_CLIENT_URLS": URL}),
    ),
    "export hides a setting": (
        {"env": HTTPS + CERTS + "export ETCD_TRUSTED_CA_FILE=/ca.pem\n"},
        ("mangled_line", "warning", "on_request", {"ETCD_TRUSTED_CA_FILE": "/ca.pem"}),
    ),
    "export hides the data directory": (
        {"env": "export ETCD_DATA_DIR=/d\n"},
        ("mangled_line", "warning", "on_request", {"ETCD_DATA_DIR": "/d"}),
    ),
    "export of a default": (
        {"env": "export ETCD_MAX_WALS=5\n"},
        ("mangled_line", "info", "on_request", {"ETCD_MAX_WALS": "5"}),
    ),
    "export under docker": (
        {"env": "export ETCD_MAX_WALS=7\n", "dialect": "docker"},
        ("mangled_line", "critical", "automatic", {"ETCD_MAX_WALS": "7"}),
    ),
    "comment after a number": (
        {"env": "ETCD_MAX_WALS=7 # enough\n"},
        ("mangled_line", "critical", "automatic", {"ETCD_MAX_WALS": "7"}),
    ),
    "quoted path under docker": (
        {"env": SECURE.replace("/c.pem", '"/c.pem"'), "dialect": "docker"},
        ("mangled_line", "critical", "automatic", {"ETCD_CERT_FILE": "/c.pem"}),
    ),
    "quoted number and data directory under docker": (
        {"env": 'ETCD_MAX_WALS="7"\nETCD_DATA_DIR="/d"\n', "dialect": "docker"},
        ("mangled_line", "critical", "on_request", {"ETCD_MAX_WALS": "7", "ETCD_DATA_DIR": "/d"}),
    ),
    "name absent from initial-cluster": (
        {"args": ["--name=a", "--initial-cluster=b=http://localhost:2380"]},
        ("initial_cluster", "critical", "advice", {}),
    ),
    "space in initial-cluster": (
        {"args": ["--name=a", "--initial-cluster=b=http://b:2380, a=http://localhost:2380"]},
        ("initial_cluster", "critical", "automatic", {"--initial-cluster": "b=http://b:2380,a=http://localhost:2380"}),
    ),
    "certificates on http": (
        {"env": SECURE.replace("https", "http")},
        ("tls_not_in_force", "warning", "advice", {}),
    ),
    "auto-tls discards the CA": (
        {"env": HTTPS + "ETCD_AUTO_TLS=true\nETCD_CLIENT_CERT_AUTH=true\nETCD_TRUSTED_CA_FILE=/ca.pem\n"},
        ("tls_not_in_force", "warning", "advice", {}),
    ),
    "top-level client auth": (
        {
            "yaml": f"listen-client-urls: {TLS_URL}\nclient-cert-auth: true\ntrusted-ca-file: /ca.pem\n"
            "client-transport-security: {cert-file: /c.pem, key-file: /k.pem}\n"
        },
        ("tls_not_in_force", "warning", "advice", {}),
    ),
    "top-level certificate": (
        {"yaml": f"listen-client-urls: {TLS_URL}\ncert-file: /c.pem\nkey-file: /k.pem\ntrusted-ca-file: /ca.pem\n"},
        ("tls_not_in_force", "critical", "advice", {}),
    ),
    "CA alone on 3.3": ({"env": SECURE, "version": "3.3"}, ("no_client_auth", "warning", "advice", {})),
    "retention without a mode": (
        {"yaml": 'auto-compaction-retention: "1"\n'},
        ("no_compaction", "warning", "on_request", {"auto-compaction-mode": "periodic"}),
    ),
    "force-new-cluster": (
        {"args": ["--force-new-cluster"]},
        ("force_new_cluster", "critical", "on_request", {"--force-new-cluster": None}),
    ),
    "corrupting release": ({"version": "3.5.2"}, ("unsafe_release", "warning", "advice", {})),
    "skipped release": ({"version": "3.3", "target": "3.5"}, ("unsafe_release", "warning", "advice", {})),
    "early 3.5 to 3.6": ({"version": "3.5.16", "target": "3.6"}, ("unsafe_release", "warning", "advice", {})),
    "newer than the table": ({"version": "3.9.0"}, ("unknown_release", "info", "advice", {})),
}


@pytest.mark.parametrize(("given", "expected"), FAULTS.values(), ids=FAULTS)
def test_fault(given, expected):
    assert only(judged(**given)) == expected


def test_only_the_line_that_stops_etcd_is_mended_automatically():
    config = judged(f"ETCD_LISTEN_CLIENT_URLS={URL}\nexport ETCD_ADVERTISE_CLIENT_URLS={URL}\nexport ETCD_MAX_WALS=7\n")
    assert [(problem.mode.value, [edit.key for edit in problem.edits]) for problem in config.problems] == [
        ("automatic", ["ETCD_ADVERTISE_CLIENT_URLS"]),
        ("on_request", ["ETCD_MAX_WALS"]),
    ]
    assert config.value("max-wals") == 5


def test_a_mangled_line_that_a_later_one_replaces_is_nothing():
    assert judged("export ETCD_MAX_WALS=7\nETCD_MAX_WALS=8\n").problems == ()


def test_a_member_with_data_ignores_initial_cluster():
    args = ["--name=a", "--initial-cluster=garbage", "--initial-cluster-state=existing"]
    assert not judged(args=args).starts
    assert judged(args=args, has_wal=True).problems == ()


def test_what_stops_the_launcher_is_one_problem():
    missing = launch_of(args=[f"--listen-client-urls={URL}"], errors=(f"the env file {ENV} does not exist",))
    assert only(judge(missing, Version(3, 5, 16))) == ("unreadable", "critical", "advice", {})
    refused = launch_of(mangled=(Mangled(Place(ENV, 3), "docker", "it is not UTF-8", fatal=True),))
    assert only(judge(refused, Version(3, 5, 16))) == ("mangled_line", "critical", "advice", {})


def test_settings_survive_a_fatal_problem_and_know_their_lines():
    config = judged("ETCD_NAME=x\n\nETCD_NAME=a\n", ["--bogus", "stray", "--max-wals", "7", "more"])
    assert not config.starts
    assert (config.value("name"), str(config.origin("name"))) == ("a", f"ETCD_NAME, {ENV}:3")
    assert (config.value("max-wals"), config.origin("max-wals").place.line) == (7, 3)
    assert (config.value("data-dir"), config.origin("data-dir")) == ("a.etcd", None)
    assert config.value("initial-cluster") == "a=http://localhost:2380"
    assert config.value("listen-client-urls") == ("http://localhost:2379",)


def test_yaml_keys_know_their_lines():
    config = judged(yaml="# etcd\nName: a\npeer-transport-security:\n  trusted-ca-file: /ca.pem\n", version="3.4")
    assert str(config.origin("peer-trusted-ca-file")) == f"peer-transport-security.trusted-ca-file, {YAML}:4"
    assert (config.value("name"), config.value("enable-grpc-gateway"), config.file) == ("a", False, YAML)


@pytest.mark.parametrize("name", [name for name, (_, expected) in FAULTS.items() if expected[3]])
def test_edits_applied_to_the_files_remove_the_problem(name):
    given, expected = FAULTS[name]
    texts = files_of(**given)
    launch, config = judged_files(texts, **given)
    assert only(config) == expected
    edited = texts | apply_edits(launch, texts, config.problems[0].edits)
    assert judged_files(edited, **given)[1].problems == ()


def test_a_lost_backslash_is_the_cause_of_what_is_missing():
    unit = f"[Service]\nExecStart=/usr/bin/etcd --listen-client-urls={URL}\n  --advertise-client-urls={URL}\n"
    assert only(judged_files({UNIT: unit})[1]) == ("mangled_line", "critical", "advice", {})


@pytest.mark.parametrize(
    ("words", "unjudged"),
    [
        ("--listen-peer-urls http://`hostname -i`:2380 --max-wals=`nproc`", ("listen-peer-urls", "max-wals")),
        (f"--listen-client-urls={URL} `cat /etc/flags`", ()),
        ("--config-file=`ls /etc/*.yml`", ("config-file",)),
    ],
)
def test_what_only_a_run_can_tell_is_not_judged(words, unjudged):
    config = judged_files({UNIT: f"[Service]\nExecStart=/bin/sh -c 'exec /usr/bin/etcd {words}'\n"})[1]
    assert (config.problems, config.unjudged) == ((), unjudged)


def test_a_config_file_in_a_container_is_edited_at_its_host_path():
    launch = launch_of(args=["--config-file=/conf/e.yml"], mounts=(Mount("/etc/etcd", "/conf"),))
    config = judge(launch, Version(3, 5, 16), 'max-wals: "7"\n')
    assert (config.file, config.problems[0].edits[0].path) == ("/conf/e.yml", "/etc/etcd/e.yml")
