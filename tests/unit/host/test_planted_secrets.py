"""Random secrets under random names, in every shape: none leaves the host, and each comes back byte for byte."""

import json
import random
import shlex
import string

import pytest

from plugins.module_utils._host.redaction.log_lines import redact_lines
from plugins.module_utils._host.redaction.profile_text import HEADER
from plugins.module_utils._host.redaction.redact import redact, redact_variable, redact_words, restore
from plugins.module_utils._host.system import logs, sources, units
from plugins.module_utils._host.system.files import read_text_file
from tests.unit import pki

# Each shape has {name} and {flag}, and the secret as {bare}, as {quoted} for a shell, as {json}, or as {one} and {two}.
ENV_LINES = [
    "{name}={bare}",
    "ETCD_{name}={bare}",
    "export {name}={quoted}",
    "{name}={one} {two}",
    '{name}="{one} #{two}" # {one}',
    '{name}="{one}\n{two}\n{one}=="',
    "{name}={one}\\\n{two}",
    '{name}="{one} {two}',
    "{name}: {one} {two}",
    "\ufeff{name} = {bare}\r",
    "# {one} {two}",
    "#{name}={bare}",
    "; {bare}",
    "{one} {two}",
    "ETCDCTL_USER=root:7-{one}",
    "ETCD_ROOT_PWD={bare}",
    "ETCD_DISCOVERY_PASSWORD={bare}",
    "ETCD_DISCOVERY_USER=root:{bare}",
    "ETCD_SNAPSHOT_COUNT=5 # {one} {two}",
    'ETCD_SNAPSHOT_COUNT="5" # {one}',
    "ETCD_SNAPSHOT_COUNT=5 {name}={one} {two}",
    "ETCD_SNAPSHOT_COUNT=$(etcdctl -u root:{one} get a)",
    "HTTPS_PROXY=http://{one}:{two}/,@x@proxy:3128",
    "http_proxy=me:{one}@proxy:3128",
    "ETCD_DISCOVERY=https://d.test/a?{flag}={one}",
    'DAEMON_ARGS="--name a --{flag}={one} --{flag} {two}"',
]
COMMANDS = [
    "/usr/bin/etcd --name a --{flag}={quoted} --{flag} {quoted}",
    "/usr/bin/kube-apiserver --{flag}={one} --etcd-{flag}={two}",
    "/usr/bin/etcdctl -u root:{one} --user=root:{two} -uroot:{one} user add {two}",
    "/usr/bin/etcdctl --password -{one} --password={quoted} put a {quoted}",
    "/usr/bin/curl -u {one}:{two} -H {quoted} https://a:{one}@b:2379/health",
    "/usr/bin/docker run -e {name}={quoted} --env={name}={one} --label {two} etcd:3 etcd",
    "/usr/bin/docker exec etcd etcdctl --user root:{one}",
    "/usr/bin/env {name}={quoted} etcd",
    "/opt/backup {one} -p{two} --key {one}",
    "/bin/sh -c '{name}={one} exec etcd --{flag} \"{one} {two}\"; echo {two}'",
]
UNIT_LINES = [
    "Environment={name}={one} {two}",
    'Environment="{name}={one} {two}" ETCD_NAME=a \\\n  {name}={two}',
    "Environment={name}={one}\nExecStartPost=/bin/etcdctl --user root:${{{name}}} get a",
    "SetCredential={flag}:{bare}",
    "Description={one}",
    "{name}={bare}",
    "# {bare}",
    "ExecStart=/usr/bin/etcd \\\n# {one}\n  --{flag}={two}",
    *(f"{key}={command}" for key in ("ExecStart", "ExecStartPre") for command in COMMANDS),
]
SCRIPT_LINES = [
    *COMMANDS,
    "{name}={quoted}\netcdctl --password ${name} get a",
    "export {name}={quoted} # {one}",
    "cat >/tmp/{one} <<EOF\n/{one}\n{two}\nEOF",
    'echo "{one}\n{two}" | tool <<< {quoted}',
    'if [ "$A" = {quoted} ]; then tool "${{A:-{one}}}"; fi',
]
CONTAINER_LINES = [
    "    env:\n    - name: {name}\n      value: {json}",
    "    env:\n    - value: {one} {two} # {one}\n      name: {name}",
    "    env: [{{name: {name}, value: {json}}}]",
    "    env:\n    - name: {name}\n      value: |\n        name: {one}\n\n        - {two}",
    "    env:\n    - name: {name}\n      value: {one}\n        {two}",
    "    args:\n    - --{flag}={one} {two}\n    - --{flag}\n    - {json}",
    '    args: ["--{flag}", {json}, "--{flag}={one}"]',
    "    livenessProbe:\n      httpGet:\n        path: /a?{flag}={one}\n        httpHeaders:\n        - value: {json}",
    "    livenessProbe:\n      exec:\n        command: [etcdctl, -u, 'root:{one}', get, health]",
    "  - name: sidecar\n    command:\n    - sh\n    - -c\n    - |\n      tool {quoted}\n      {name}={one} tool",
    '  - name: sidecar\n    command: [sh, -c, "tool {one}\\n{name}={two} tool"]',
    "metadata:\n  annotations:\n    {flag}: {json}\n    name: '{one}\n      {two}'\n  labels: {{{flag}: {one}}}",
    "# {bare}",
]
CONFIG_LINES = [
    "password: {one} {two}",
    "{flag}: {json}",
    "{flag}:\n  name: {one}\n  list:\n  - {two}",
    "{flag}: >-\n  {one}\n  {two}",
    "discovery-config:\n  client:\n    auth: {{username: {one}, password: {json}}}",
    "max-wals: 5 # {bare}",
]
FILES = {
    "env": ("ETCD_NAME=a\n{}\nETCD_MAX_WALS=5\n", ENV_LINES),
    "bare env": ("{}\n", ENV_LINES),
    "unit": ("[Service]\n{}\n", UNIT_LINES),
    "script": ("#!/bin/bash\n{}\nexec etcd\n", SCRIPT_LINES),
    "manifest": ("kind: Pod\nspec:\n  containers:\n  - command: [kube-apiserver]\n{}\n", CONTAINER_LINES),
    "config": ("name: a\n{}\n", CONFIG_LINES),
    "json": ('{{"name": "a", {}}}', ['"{flag}": {json}', '"{flag}":{{"name":{json}}}']),
    "certificate": ("{}\n" + pki.authority().pem, ["# {bare}", "Passphrase: {one} {two}"]),
    "profile": (HEADER + "\n{}\n", ["export {name}={quoted}", "    key={one} tool {two}"]),
}
LOG_LINES = [
    "n1 sudo[7]: root : PWD=/ ; USER=root ; COMMAND=/usr/bin/tool {one} {two}",
    "n1 systemd[1]: etcd.service: Ignoring invalid environment assignment 'export {name}={one} {two}': /etc/etcd.env",
    "n1 systemd[1]: /etc/systemd/system/etcd.service:7: Invalid environment assignment, ignoring: {one}",
    "n1 systemd[1]: Started run-u1.service - /usr/bin/tool {one}.",
    "n1 start.sh[7]: + tool {one}",
    "n1 start.sh[7]: /etc/etcd.sh: line 3: {one}: command not found",
    '{{"msg":"unrecognized environment variable","environment-variable":"ETCD_{name}={one} {two}"}}',
    "pkg/flags: unrecognized environment variable ETCD_{name}={one} {two}",
    '{{"msg":"recognized","variable-name":"ETCD_DISCOVERY_PASSWORD","variable-value":{json}}}',
    '{{"msg":"Running: ","args":["etcd","--{flag}","{one}"]}}',
    "I0101 00:00:00.0 1 flags.go:64] FLAG: --{flag}={json}",
    'err="container &Container{{Name:etcd,Env:[]EnvVar{{EnvVar{{Name:{name},Value:{one}"',
    "proxyconnect tcp: http://me:{one}@proxy:3128 refused",
    "etcdctl -u root:{one} failed",
    "password: {one} {two}",
]


def planted(shape, seed):
    """The shape filled in, and the words that must not be seen."""
    chance = random.Random(f"{shape} {seed}")

    def word(letters, length):
        return "".join(chance.choices(letters, k=length))

    alphabet = chance.choice([string.digits, string.ascii_lowercase, string.ascii_letters + string.digits])
    one, two = word(alphabet, 10), word(alphabet, 10)
    bare = one + word("!#$%&'\"()*,-./:;<=>?@[]\\^`{|}~ ", chance.randrange(3)) + two
    name = chance.choice(["FOO", word(string.ascii_uppercase, 7), "MY_" + word(string.ascii_uppercase, 4)])
    spellings = {"bare": bare, "quoted": shlex.quote(bare), "json": json.dumps(bare), "one": one, "two": two}
    return shape.format(name=name, flag=word(string.ascii_lowercase, 9), **spellings), (one, two)


@pytest.mark.parametrize("kind", FILES)
def test_no_secret_leaves_a_file_and_each_comes_back(kind):
    frame, shapes = FILES[kind]
    leaks = {}
    for shape in shapes:
        for seed in range(12):
            line, secrets = planted(shape, seed)
            text = frame.format(line).replace("\n", "\r\n" if seed % 4 == 3 else "\n")
            shown, hidden = redact(text)
            assert restore(shown, hidden) == text
            assert shown.count("\n") == text.count("\n")
            if any(secret in shown for secret in secrets):
                leaks[shape] = shown
    assert leaks == {}


def test_no_secret_leaves_a_process():
    for seed in range(12):
        for shape in COMMANDS:
            line, secrets = planted(shape, seed)
            shown = " ".join(redact_words(shlex.split(line)) + redact_words([f"k3s server {line}"]))
            assert not any(secret in shown for secret in secrets), shown
        value, secrets = planted("{bare}", seed)
        assert not any(secret in redact_variable("ETCD_ROOT_PWD", value) for secret in secrets)


@pytest.mark.parametrize("shape", LOG_LINES)
def test_no_secret_leaves_a_log(shape):
    for seed in range(12):
        line, secrets = planted(shape, seed)
        (shown,) = redact_lines([line])
        assert not any(secret in shown for secret in secrets), shown


@pytest.fixture
def host(tmp_path, monkeypatch):
    """One whose only unit reads tmp_path/env."""
    unit = tmp_path / "etcd.service"
    unit.write_text(
        f"[Service]\nEnvironmentFile={tmp_path}/env\nExecStart=/nowhere/etcd --name ${{NODE}} $MORE\n"
        "ExecStartPost=/nowhere/etcdctl --user root:${FOO} get a\n"
    )
    (tmp_path / "env").write_text("NODE=node1\nFOO=7-hunter2\nMORE=--no-such-flag=hunter3\n")
    monkeypatch.setattr(units, "survey_units", lambda _cgroups: ([{"name": unit.name, "files": [str(unit)]}], {}))
    monkeypatch.setattr(sources, "find_processes", list)
    sources._read_once.cache_clear()
    yield tmp_path
    sources._read_once.cache_clear()


def test_a_variable_leaves_only_if_another_file_expands_it_into_a_setting(host):
    path = host / "env"
    shown = sources.Sources().shown_files()[str(path)]["text"]
    assert "NODE=node1\n" in shown and "MORE=--no-such-flag=" in shown and "hunter" not in shown
    assert read_text_file(str(path))["text"] == shown
    assert restore(shown, redact(path.read_text())[1]) == path.read_text()


def test_a_value_that_is_cut_from_a_file_is_cut_from_the_log_in_any_sentence(host):
    (host / "0.log").write_text("node1 could not log in with 7-hunter2, sorry\n")
    assert logs.read_log({"files": [str(host / "0.log")]}) == ["node1 could not log in with REDACTED_1_, sorry"]


@pytest.mark.parametrize("text", ["ETCD_MAX_WALS=5 # ask hunter2\n", "# ask hunter2\nETCD_MAX_WALS=5\n"])
def test_a_comment_that_etcd_has_quoted_is_cut_from_the_log_also_once_it_is_moved(host, text):
    (host / "env").write_text(text)
    (host / "0.log").write_text('invalid value "5 # ask hunter2" for ETCD_MAX_WALS\n')
    assert logs.read_log({"files": [str(host / "0.log")]}) == ['invalid value "5 REDACTED_1_" for ETCD_MAX_WALS']
