import difflib
import json

import pytest
import yaml

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.formats.launch.editing.apply import add_mount, apply_edits, read_again, set_probe
from plugins.plugin_utils._core.formats.launch.paths import host_path
from plugins.plugin_utils._core.formats.launch.pod import read_pod
from plugins.plugin_utils._core.formats.launch.process import from_process
from plugins.plugin_utils._core.formats.launch.types import Edit, Launch
from tests.unit.launch.samples import (
    BY_HAND,
    DEBIAN,
    DOCKER,
    KUBEADM,
    MANIFEST,
    RED_HAT,
    SCRIPT,
    SHELL_POD,
    UNIT,
    VENDOR,
    args,
    env,
    read,
    with_env_file,
)

DROP_IN = "/etc/systemd/system/etcd.service.d/zz-raftmend.conf"
POD = {MANIFEST: KUBEADM}


def edit(key, value):
    return Edit("flag" if key.startswith("-") else "env", key, value)


def changed(texts, *edits):
    return apply_edits(read(texts), texts, [edit(*each) for each in edits])


def diff(old, new):
    lines = difflib.ndiff(old.splitlines(), new.splitlines())
    return [line[0] + line[2:] for line in lines if line[0] in "+-"]


@pytest.mark.parametrize(
    ("dialect", "before", "value", "after"),
    [
        ("systemd", "# c\nA=1\nB=2\n", "x", "# c\nA=x\nB=2\n"),
        ("systemd", "A='1'\r\nB=2\r\n", "x", "A='x'\r\nB=2\r\n"),
        ("systemd", "B=2\r\nC=3", "x y", 'B=2\r\nC=3\r\nA="x y"\r\n'),
        ("systemd", "A=1\nA=2\n", "x", "A=1\nA=x\n"),
        ("systemd", "A=1\nB=2\nexport A=2\n", None, "B=2\n"),
        ("systemd", "export A=1\n", "1", "A=1\n"),
        ("systemd", "\ufeffA=1\nB=2\n", "1", "A=1\nB=2\n"),
        ("systemd", "\ufeffA=1\nB=2\n", None, "B=2\n"),
        ("systemd", "\ufeff# c\nA=1\n", "x", "\ufeff# c\nA=x\n"),
        ("systemd", 'A="1" # why\n', "1", '# why\nA="1"\n'),
        ("systemd", "# c \\\nA=1\n", "1", "# c \\\n\nA=1\n"),
        ("systemd", "# c \\\n", "1", "# c \\\n\nA=1\n"),
        ("systemd", 'A="1\n2"\nB=2\n', "x", 'A="x"\nB=2\n'),
        ("systemd", "A=\nB=REDACTED_1_\n# \udcff\n", "x", "A=x\nB=REDACTED_1_\n# \udcff\n"),
        ("docker", '\ufeffA="1"\r\n', "1", "\ufeffA=1\r\n"),
        ("docker", "export A=1\nA=2\n", "x y", "A=1\nA=x y\n"),
        ("docker", "A=1 \n", "1", "A=1\n"),
        ("shell", "export A=1\r\nB=2\r\n", "1", "export A=1\nB=2\r\n"),
        ("shell", "A=1\r\n", "$x", 'A="\\$x"\n'),
        ("shell", "A=a, b\n", "a, b", 'A="a, b"\n'),
    ],
)
def test_env_file(dialect, before, value, after):
    assert changed(with_env_file(dialect, before), ("A", value)) == {"/etc/etcd.env": after}


@pytest.mark.parametrize(
    ("texts", "key", "value", "path", "lines"),
    [
        (BY_HAND, "--name", "n2", UNIT, ["-  --name node1 \\", "+  --name n2 \\"]),
        (BY_HAND, "--name", None, UNIT, ["-  --name node1 \\"]),
        (BY_HAND, "--data-dir", "/5% $x", UNIT, ['-  --data-dir="/srv/my etcd" \\', '+  --data-dir="/5%% $$x" \\']),
        (BY_HAND, "--client-cert-auth", False, UNIT, ["-  --client-cert-auth \\", "+  --client-cert-auth=false \\"]),
        (BY_HAND, "--x", 1, UNIT, ["-  --heartbeat-interval=100", "+  --heartbeat-interval=100 \\", "+  --x=1"]),
        (BY_HAND, "--heartbeat-interval", None, UNIT,
         ["-  --client-cert-auth \\", "+  --client-cert-auth", "-  --heartbeat-interval=100"]),
        (BY_HAND, "ETCD_X", "a b", UNIT, ['+Environment="ETCD_X=a b"']),
        (BY_HAND, "ETCD_LOG_LEVEL", None, UNIT, ['-Environment="ETCD_LOG_LEVEL=info" GOGC=50', "+Environment=GOGC=50"]),
        (DEBIAN, "--log-level", None, "/etc/default/etcd",
         ['-DAEMON_ARGS="--heartbeat-interval=200 --log-level info"', '+DAEMON_ARGS="--heartbeat-interval=200"']),
        (DEBIAN, "ETCD_NAME", "n2", "/etc/default/etcd", ["+ETCD_NAME=n2"]),
        (DEBIAN, "ETCD_NAME", None, DROP_IN, ["+[Service]", "+UnsetEnvironment=ETCD_NAME=node1.example"]),
        ({VENDOR: DEBIAN[VENDOR]}, "--x", 1, "/etc/default/etcd", ["+DAEMON_ARGS=--x=1"]),
        (RED_HAT, "--name", "n2", "/etc/etcd/etcd.conf", ['-ETCD_NAME="default"', '+ETCD_NAME="n2"']),
        (RED_HAT, "ETCD_NAME", "n2", "/etc/etcd/etcd.conf", ['-ETCD_NAME="default"', '+ETCD_NAME="n2"']),
        (DOCKER, "ETCD_X", ("a", "b"), "/etc/etcd.env", ["+ETCD_X=a,b"]),
        (SCRIPT, "--name", "n2", UNIT, ["-ExecStart=/opt/start.sh --name=%H", "+ExecStart=/opt/start.sh --name=n2"]),
        (POD, "--name", "n2", MANIFEST, ["-    - --name=node1", "+    - --name=n2"]),
        (POD, "--snapshot-count", 5, MANIFEST, ['-    - "10000"', '+    - "5"']),
        (POD, "--snapshot-count", None, MANIFEST, ["-    - --snapshot-count", '-    - "10000"']),
        (POD, "--x", "https://[::1]:1", MANIFEST, ["+    - --x=https://[::1]:1"]),
        (POD, "GOGC", 50, MANIFEST, ["+    env:", "+    - name: GOGC", '+      value: "50"']),
        ({MANIFEST: SHELL_POD}, "--name", "n2", MANIFEST, ["-          value: node1", "+          value: n2"]),
    ],
)  # fmt: skip
def test_only_the_lines_meant_change(texts, key, value, path, lines):
    result = changed(texts, (key, value))
    assert list(result) == [path]
    assert sorted(diff(texts.get(path, ""), result[path])) == sorted(lines)


def test_a_vendor_unit_gets_one_drop_in_for_several_edits():
    result = changed(RED_HAT, ("--name", None), ("--x", "1"))
    command = r'/bin/bash -c "GOMAXPROCS=$(nproc) /usr/bin/etcd --data-dir=\"${ETCD_DATA_DIR}\" --x=1"'
    assert result == {DROP_IN: f"[Service]\nExecStart=\nExecStart={command}\n"}


def test_a_boolean_joins_its_flag():
    texts = {UNIT: "[Service]\nExecStart=/usr/bin/etcd --client-cert-auth true --name a\n"}
    assert changed(texts, ("--client-cert-auth", "true"))[UNIT].endswith("etcd --client-cert-auth=true --name a\n")


def test_one_edit_does_not_spoil_another():
    after = {**DEBIAN, **changed(DEBIAN, ("--heartbeat-interval", "a "), ("--log-level", None))}
    assert args(read(after)) == ["--heartbeat-interval=a "]


def test_repeated_flags():
    texts = {UNIT: "[Service]\nExecStart=/usr/bin/etcd --name=a -name b\n"}
    assert changed(texts, ("--name", "c"))[UNIT].endswith("etcd --name=a -name c\n")
    assert changed(texts, ("--name", None))[UNIT].endswith("etcd\n")


def test_a_repeated_list_flag_of_the_apiserver_ends_up_once():
    text = KUBEADM.replace("- etcd\n", "- kube-apiserver\n    - --etcd-servers=a\n    - --etcd-servers=b\n")
    after = changed({MANIFEST: text}, ("--etcd-servers", "c"))
    assert [word for word in args(read(after)) if "servers" in word] == ["--etcd-servers=c"]


def test_removing_the_only_word_of_environment_does_not_clear_the_others():
    texts = {UNIT: "[Service]\nEnvironment=A=1\nEnvironment=B=2\nExecStart=/usr/bin/etcd\n"}
    assert changed(texts, ("B", None)) == {UNIT: "[Service]\nEnvironment=A=1\nExecStart=/usr/bin/etcd\n"}


def test_variables_of_a_docker_command_line():
    texts = {UNIT: "[Service]\nExecStart=/usr/bin/docker run -e A=1 --env=B=2 etcd:3 etcd\n"}
    after = changed(texts, ("A", None), ("B", "3"), ("C", "4"))
    assert after[UNIT].endswith("docker run --env=C=4 --env=B=3 etcd:3 etcd\n")


def test_a_sourced_variable_is_exported():
    texts = {UNIT: "[Service]\nExecStart=/bin/sh -c '. /etc/e; exec etcd'\n", "/etc/e": "ETCD_NAME=a\n"}
    assert changed(texts, ("ETCD_NAME", "a")) == {"/etc/e": "export ETCD_NAME=a\n"}


def test_closing_a_quote_wakes_no_line_that_was_not_named():
    texts = with_env_file("systemd", 'ETCD_NAME="a\nETCD_DATA_DIR=/new\n')
    with pytest.raises(RaftmendError, match=r"/etc/etcd\.env:1: .* would also change ETCD_DATA_DIR"):
        changed(texts, ("ETCD_NAME", "a"))
    after = changed(texts, ("ETCD_DATA_DIR", "/new"), ("ETCD_NAME", "a"))
    assert after == {"/etc/etcd.env": 'ETCD_NAME="a"\nETCD_DATA_DIR=/new\n'}


def test_a_flag_fed_by_another_setting_leaves_that_setting_alone():
    texts = {UNIT: "[Service]\nEnvironment=ETCD_LISTEN=a\nExecStart=/usr/bin/etcd --advertise=${ETCD_LISTEN}\n"}
    after = read_again(read(texts), changed(texts, ("--advertise", "b")))
    assert (args(after), env(after)) == (["--advertise=b"], {"ETCD_LISTEN": "a"})


@pytest.mark.parametrize(
    ("texts", "key", "value", "message"),
    [
        (DOCKER, "ETCD_NAME", "a\nB=c", "etcd.env:1: cannot change ETCD_NAME"),
        (RED_HAT, "ETCD_NAME", None, "would also change --name"),
        (BY_HAND, "NOT A NAME", "1", "cannot be given"),
    ],
)
def test_refusals(texts, key, value, message):
    with pytest.raises(RaftmendError, match=message):
        changed(texts, (key, value))


def test_a_process_cannot_be_edited():
    with pytest.raises(RaftmendError, match="no unit or manifest"):
        apply_edits(from_process(["etcd"], {}, 1), {}, [edit("--name", "a")])


def test_what_already_holds_changes_nothing():
    assert changed(BY_HAND, ("--name", "node1"), ("--client-cert-auth", True), ("GOGC", 50), ("GONE", None)) == {}


@pytest.mark.parametrize(
    ("before", "key", "value", "after"),
    [
        ("name: a # c\nx: 1\n", "name", "no", 'name: "no" # c\nx: 1\n'),
        ("\ufeffName: 'a'\r\n", "name", "b", "\ufeffName: 'b'\r\n"),
        ("name:\nx: 1\n", "name", "b", "name: b\nx: 1\n"),
        ("# none\n", "tls.cert-file", "/c", "# none\ntls:\n  cert-file: /c\n"),
        ("tls: # c\nx: 1", "tls.on", True, 'tls: # c\n  "on": true\nx: 1'),
        ("tls:\n    a: 1\n# c\nx: 1\n", "tls.b", 2, "tls:\n    a: 1\n    b: 2\n# c\nx: 1\n"),
        ("a: 1\nb: 2\na: 3\n", "a", None, "b: 2\n"),
        ("a: 1\n", "tls.b", None, "a: 1\n"),
        ('a: "1"\n', "a", 1, "a: 1\n"),
        ("urls:\n  - a\n  - b\nx: 1\n", "urls", "a,b", "urls: a,b\nx: 1\n"),
        ("suites: a,b\n", "suites", ("a", "b"), "suites:\n- a\n- b\n"),
        ("a: |\n  x\nb: 1\n", "a", "z", "a: z\nb: 1\n"),
        ("a: &v x\nb: *v\n", "b", "z", "a: &v x\nb: z\n"),
        ('{\n\t"a": 1\n}\n', "t.b", "x", '{\n\t"a": 1,\n\t"t": {"b": "x"}\n}\n'),
        ('{\n  "a": 1,\n  "b": 2\n}', "b", None, '{\n  "a": 1\n}'),
    ],
)
def test_config_file(before, key, value, after):
    result = apply_edits(Launch("etcd"), {"/c": before}, [Edit("yaml", key, value)], "/c")
    assert result.get("/c", before) == after


def test_a_value_that_an_alias_shares_is_refused():
    with pytest.raises(RaftmendError, match=r"/c: cannot change a\.x alone"):
        apply_edits(Launch("etcd"), {"/c": "a: &v\n  x: 1\nb: *v\n"}, [Edit("yaml", "a.x", 2)], "/c")


def test_set_probe_changes_only_what_differs():
    after = set_probe(KUBEADM, "livenessProbe", {"httpGet": {"host": "127.0.0.1", "path": "/livez", "port": 2381}})
    assert diff(KUBEADM, after) == ["-        port: probe-port", "+        port: 2381"]


@pytest.mark.parametrize("text", [KUBEADM, json.dumps(yaml.safe_load(KUBEADM), indent=2)])
def test_set_probe_swaps_the_handler_and_keeps_the_timing(text):
    handler = {"exec": {"command": ["etcdctl", "endpoint", "health"]}}
    expected = yaml.safe_load(text)
    expected["spec"]["containers"][0]["livenessProbe"] = {"failureThreshold": 8, "periodSeconds": 5, **handler}
    assert yaml.safe_load(set_probe(text, "livenessProbe", handler)) == expected


@pytest.mark.parametrize("text", [KUBEADM, SHELL_POD, KUBEADM.replace("\n", "\r\n")])
def test_add_mount_only_adds_lines(text):
    after = add_mount(text, "/etc/ssl/etcd/")
    assert host_path(read_pod(MANIFEST, after).launch, "/etc/ssl/etcd/ca.pem") == "/etc/ssl/etcd/ca.pem"
    assert all(line.startswith("+") for line in diff(text, after))
    assert after.count("\r") in (0, after.count("\n"))
    assert add_mount(after, "/etc/ssl/etcd/sub") == after


def test_add_mount_never_covers_another_volume():
    with pytest.raises(RaftmendError, match="already mounted"):
        add_mount(KUBEADM, "/var/lib/etcd")
