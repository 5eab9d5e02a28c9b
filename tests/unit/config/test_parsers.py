import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.plugin_utils._core.common import go
from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.formats.etcd_config.check import check_config
from plugins.plugin_utils._core.formats.etcd_config.table import env_name, known_releases, table_for
from plugins.plugin_utils._core.formats.etcd_config.urls import Url, parse_initial_cluster, parse_url
from tests.unit.config.launches import judged, only

QUICK = settings(derandomize=True, max_examples=100, deadline=None, database=None)
NAMES = sorted({name for version in known_releases() for name in table_for(version).specs})
TEXT = st.text(max_size=12) | st.sampled_from(["true", "0", "1h", "-1", "https://[::1]:1", "a=b", '"x"', "9" * 5000])


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("HTTPS://[2001:db8::1]:2379", Url("https", "2001:db8::1", 2379)),
        (" http://u:REDACTED_1_@node1?x=1\r", Url("http", "node1")),
        ("https://node1:2379/", Url("https", "node1", 2379, "/")),
        ("unix:///run/etcd.sock", Url("unix", "/run/etcd.sock")),
        ("192.0.2.1:2379", None),
        ("http://::1:2379", None),
        ("http://a:port", None),
        ("http://a b:1", None),
    ],
)
def test_urls(text, url):
    assert parse_url(text) == url
    assert url is None or parse_url(str(url)) == url


def test_initial_cluster_trims_urls_but_not_names():
    assert parse_initial_cluster("a= http://a:1,a=http://a:2, b=http://b:1,") == {
        "a": ("http://a:1", "http://a:2"),
        " b": ("http://b:1",),
    }


def test_go_numbers():
    assert [go.parse_int(text) for text in ("0600", "0x10", "1_0", "08", "1__0", "\u0661")] == [
        384,
        16,
        10,
        *[None] * 3,
    ]
    assert [go.parse_duration(text) for text in ("1m30s", ".5ms", "0", "1", "1d")] == [
        9 * 10**10,
        500_000,
        0,
        None,
        None,
    ]


@QUICK
@given(st.integers(-(2**63) + 1, 2**63 - 1))
def test_durations_round_trip(nanoseconds):
    assert go.parse_duration(go.format_duration(nanoseconds)) == nanoseconds


def test_yaml_is_gos_yaml():
    config = judged(yaml="\ufeffx: &x {max-wals: 010}\r\n<<: *x\r\npre-vote: n\r\nname: 1:30\r\n---\r\nname: [\r\n")
    assert config.problems == ()
    assert [config.value(name) for name in ("max-wals", "pre-vote", "name")] == [8, False, "1:30"]


@pytest.mark.parametrize(
    ("text", "name"),
    [("name:\ta\tb\t# c\n", "a\tb"), ("x: &n a\ny: &n b\nname: *n\n", "b"), ("name: !!str 010\n", "010")],
)
def test_tabs_anchors_and_tags_are_read_as_go_reads_them(text, name):
    assert judged(yaml=text).value("name") == name


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(30))
CHAIN = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(2000)) + "name: *a2000\n"


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (BOMB, "aliases"),
        (CHAIN, "aliases"),
        ("a: " + "[" * 50_000, "nest"),
        ("a: &a [*a]", "anchor"),
        ("#" * 2_000_000, "1 MiB"),
        ("name: a\n\tb: c\n", "etcd.yml:2"),
        ("name: \x00", "control characters"),
        ("name: \udcff", "UTF-8"),
        (f"a: &a {'x' * 100_000}\nname: [{'*a,' * 1000}]", "aliases"),
        ("a: [.inf]", "not a number that JSON has"),
        ("[a]: b", "a key is not plain text"),
        ("<<: a", "<< takes a mapping"),
    ],
    ids=range(12),
)
def test_unusable_yaml_is_one_clear_refusal(text, why):
    config = judged(yaml=text)
    assert only(config) == ("unreadable", "critical", "advice", {})
    assert why in config.problems[0].summary


@QUICK
@given(
    st.dictionaries(st.sampled_from(NAMES), TEXT, max_size=6),
    st.sampled_from(["env", "args", "config_yaml"]),
    st.sampled_from(known_releases()),
)
def test_any_values_give_a_complete_verdict_in_json(values, channel, version):
    spelt = {
        "env": {env_name(name): value for name, value in values.items()},
        "args": [f"--{name}={value}" for name, value in values.items()],
        "config_yaml": "".join(f"{name}: {value}\n" for name, value in values.items()),
    }
    verdict = check_config({channel: spelt[channel]}, str(version))
    assert json.loads(json.dumps(verdict)) == verdict
    assert verdict["settings"].keys() == check_config({}, str(version))["settings"].keys()


def test_the_filters_answer():
    verdict = check_config({"env": {"ETCD_PRE_VOTE": "yes", "ETCD_MAX_WALS": 7}}, "3.5")
    assert (verdict["starts"], verdict["settings"]["max-wals"]) == (False, 7)
    assert verdict["findings"] == [
        {
            "id": "config.invalid_value",
            "severity": "critical",
            "summary": "ETCD_PRE_VOTE is 'yes', which etcd refuses: it takes true or false.",
            "evidence": ["ETCD_PRE_VOTE, env"],
            "fix": {"mode": "automatic", "text": "Set ETCD_PRE_VOTE to true."},
        }
    ]


def test_a_bare_minor_is_its_newest_patch():
    flag = {"args": ["--tls-min-version=TLS1.2"]}
    assert [check_config(flag, version)["starts"] for version in ("3.5", 3.5, "v3.5.7")] == [True, True, False]


@pytest.mark.parametrize(
    ("data", "version"),
    [
        ("ETCD_NAME=a", "3.5"),
        ({"environment": {}}, "3.5"),
        ({"env": ["ETCD_NAME=a"]}, "3.5"),
        ({"env": {"ETCD_NAME": ["a"]}}, "3.5"),
        ({"args": "--name='a"}, "3.5"),
        ({"config_yaml": {"name": "a"}}, "3.5"),
        ({}, "latest"),
        ({}, "2.3.8"),
        ({}, None),
    ],
)
def test_bad_input_is_refused(data, version):
    with pytest.raises(RaftmendError, match=r"check_config|version"):
        check_config(data, version)
