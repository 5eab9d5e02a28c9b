import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._host.errors import StepFailed
from plugins.module_utils._host.redaction.names import ETCD_SETTINGS
from plugins.module_utils._host.redaction.redact import redact, redact_words, restore
from plugins.plugin_utils._core.formats.etcd_config import table as table_module
from tests.unit import pki

SECRET = "s3cr3t"


@pytest.mark.parametrize(
    "text",
    [
        "ETCD_ROOT_PASSWORD=s3cr3t\n",
        "export ETCDCTL_PASSWORD='a s3cr3t'\r\n",
        "ETCDCTL_PASSWORD=two s3cr3t words\n",
        "# OLD_PASSWORD=s3cr3t\n",
        "ETCDCTL_USER=root:s3cr3t\n",
        'Environment="AWS_SECRET_ACCESS_KEY=a s3cr3t" A=b\n',
        "Environment=HTTPS_PROXY=http://me:s3cr3t@proxy:3128\n",
        "HTTPS_PROXY=http://me:p@s3cr3t@proxy:3128\n",
        "ExecStartPost=/bin/etcdctl --user root:s3cr3t get a\n",
        "ExecStartPost=/bin/etcdctl --password s3cr3t get a\n",
        "    - --password=s3cr3t\n",
        "    - --password\n    - s3cr3t\n",
        '["--password", "s3cr3t"]',
        "    - name: ETCDCTL_PASSWORD\n      value: s3cr3t\n",
        '{"name": "ETCDCTL_PASSWORD", "value": "s3cr3t"}',
        '{"password":"s3cr3t"}',
        "    client-key-data: s3cr3t\n",
        "K3S_TOKEN=s3cr3t\n",
    ],
)
def test_a_password_is_cut_and_comes_back(text):
    shown, secrets = redact(text)
    assert SECRET not in shown
    assert shown.count("\n") == text.count("\n")
    assert restore(shown, secrets) == text


@pytest.mark.parametrize(
    "text",
    [
        "ETCD_INITIAL_CLUSTER_TOKEN=k8s_etcd\n",
        "ETCD_AUTH_TOKEN=simple\nETCD_AUTH_TOKEN_TTL=300\n",
        "args:\n- --token-auth-file=/etc/tokens.csv\n- --enable-bootstrap-token-auth=true\n",
        "ETCD_KEY_FILE=/etc/ssl/key.pem\nETCD_INITIAL_CLUSTER=a=https://10.0.0.1:2380,b=https://10.0.0.2:2380\n",
        "#!/bin/sh\ndocker run --user 1000:1000 etcd\n",
        "ETCDCTL_PASSWORD=\nETCD_NAME=a\n",
    ],
)
def test_settings_stay(text):
    assert redact(text) == (text, {})


@pytest.mark.parametrize("form", ["{key}", "{cert}{key}", "{key}{cert}", "{cut}", "{cut}{cert}", "{crlf}", "{escaped}"])
def test_no_line_of_a_key_survives(form):
    leaf = pki.authority().issue()
    key = leaf.key_pem
    forms = {
        "cut": key[: key.index("-----END")],
        "crlf": key.replace("\n", "\r\n"),
        "escaped": key.replace("\n", "\\n"),
    }
    text = form.format(key=key, cert=leaf.pem, **forms)
    shown, secrets = redact(text)
    assert not any(line in shown for line in key.splitlines()[1:-1])
    assert ("{cert}" in form) == (leaf.pem in shown)
    assert restore(shown, secrets) == text


def test_the_dump_above_a_key_is_cut():
    text = "priv:\n    00:c1:5e:77:aa:\n    9f:01\n" + pki.authority().key_pem
    assert "c1:5e" not in redact(text)[0]
    assert "9f:01" not in redact(text)[0]


def test_the_host_knows_every_setting_of_the_controllers_table():
    table = json.loads(Path(table_module.__file__).with_name("table.json").read_text())["settings"]
    assert set(table) == ETCD_SETTINGS
    keys = {change.get("yaml", name) for name, changes in table.items() for change in changes.values()} - {""}
    hidden = set()
    for key in keys:
        document = "x"
        for part in reversed(key.split(".")):
            document = {part: document}
        if "REDACTED_" in redact(yaml.safe_dump(document))[0]:
            hidden.add(key.rpartition(".")[2].removeprefix("discovery-"))
    assert hidden == {"password", "token", "username"}


def test_a_token_of_another_file_is_never_written():
    with pytest.raises(StepFailed, match="hidden in another file"):
        restore(redact("FOO=a\n")[0], redact("BAR=b\n")[1])


def test_a_command_line():
    words = ["etcd", "--name", "a", "--password", "a s3cr3t", "--root-password=b s3cr3t", "--proxy=http://u:s3cr3t@h"]
    shown = redact_words(words)
    assert shown[:4] == words[:4]
    assert SECRET not in " ".join(shown)


PIECES = ["PASSWORD", "--token", "=", ": ", " ", "\n", '"', "'", "x", "REDACTED_1_", "://u:", "@", "PRIVATE KEY-----"]
PIECES += [
    "#!",
    "#",
    "kind:",
    "- ",
    "[",
    "{",
    "}",
    ",",
    "|",
    "\\",
    "\r",
    "$(",
    ")",
    "<<",
    "ExecStart=",
    "ETCD_NAME",
    "-----BEGIN ",
]


@settings(derandomize=True, max_examples=1000, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_comes_back_whole(text):
    assert restore(*redact(text)) == text


def test_a_secret_after_a_long_ruled_line():
    ruled = "-" * 100_000
    shown, secrets = redact(f"{ruled}a--pass s3cr3t")
    assert SECRET not in shown and restore(shown, secrets) == f"{ruled}a--pass s3cr3t"


def test_many_secrets_beside_many_lookalike_tokens():
    text = "".join(f"REDACTED_{number}_\n" for number in range(1, 10_001)) + "token=a\n" * 10_000
    shown, secrets = redact(text)
    assert "=a" not in shown and restore(shown, secrets) == text
