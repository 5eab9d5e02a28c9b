"""What a host sends must read as its real files do."""

import json
from pathlib import Path

import pytest

from plugins.module_utils._host.redaction.cuts import expanded_in
from plugins.module_utils._host.redaction.log_lines import redact_lines
from plugins.module_utils._host.redaction.redact import find_cuts, redact, redact_variable, redact_words, restore, show
from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.formats.etcd_config.check import check_config
from plugins.plugin_utils._core.formats.launch.editing.apply import apply_edits
from plugins.plugin_utils._core.formats.launch.pod import read_pod
from plugins.plugin_utils._core.formats.launch.types import Edit
from plugins.plugin_utils._core.formats.logs.explain import explain
from tests.lab.layouts import docker, redhat
from tests.unit.config.test_measured_cases import CASES
from tests.unit.launch import samples
from tests.unit.launch.samples import MANIFEST, UNIT, args, env, read, with_env_file
from tests.unit.logs.test_corpus import ROWS

TESTS = Path(__file__).parents[2]


def sent(texts):
    cuts = {path: find_cuts(text) for path, text in texts.items()}
    return {path: show(each, expanded_in(cuts.values())) for path, each in cuts.items()}


def outline(texts):
    launch = read(texts)
    return {
        "args": [(word.text, word.place, word.opaque) for word in launch.args],
        "settings": {
            name: value for name, value in env(launch).items() if name.startswith("ETCD_") and "PWD" not in name
        },
        "mangled": [(each.place, each.why, each.name, each.fatal) for each in launch.mangled],
        "rest": (launch.program, launch.errors, launch.user, launch.mounts, launch.image, launch.working_directory),
        "files": (launch.files, launch.own_network),
    }


def unit(*lines, **files):
    return {UNIT: "\n".join(["[Service]", *lines, ""]), **{f"/etc/{name}": text for name, text in files.items()}}


LAYOUTS = {
    **{name: getattr(samples, name) for name in ("DEBIAN", "RED_HAT", "DOCKER", "BY_HAND", "SCRIPT")},
    "kubeadm": {MANIFEST: samples.KUBEADM},
    "shell pod": {MANIFEST: samples.SHELL_POD},
    "number without quotes": {
        MANIFEST: samples.KUBEADM.replace("    name: etcd\n", "    env: [{name: A, value: 123}]\n")
    },
    "lab docker": {
        **samples.DOCKER,
        UNIT: docker.UNIT.format(unit="etcd", name="etcd1"),
        "/usr/local/bin/etcd": docker.WRAPPER.format(unit="etcd", name="etcd1", ssl="/ssl", image="r.test/etcd:v3.5.1"),
    },
    "lab red hat": {**samples.RED_HAT, samples.VENDOR: redhat.UNIT.format(command=redhat.COMMAND_UP_TO_3_3)},
    "shell": unit("ExecStart=/bin/sh -c 'exec /opt/etcd/bin/etcd --config-file /etc/etcd/etcd.json'"),
    "prefix": unit(
        "ExecStart=/etc/start",
        start="#!/bin/bash\nset -euo pipefail\n. /etc/vars\nexec ionice -c best-effort /opt/etcd\n",
        vars="export ETCD_NAME='a'\n",
    ),
    "variables": unit(
        "EnvironmentFile=/etc/vars",
        "ExecStart=/etc/start node1",
        vars="IP=203.0.113.1\nTAG=v3.5.1\n",
        start='#!/bin/sh\nURL="http://$IP:2379"\nIMAGE=quay.io/coreos/etcd:$TAG\nD=/srv\n'
        "docker run --rm --name etcd --net host -v $D:/data -e ETCD_NAME=$1 $IMAGE etcd \\\n"
        '  --listen-client-urls "$URL" \\\n'
        "  --initial-cluster a=http://$(hostname -i):2380\n",
    ),
    "docker in a unit": unit(
        "ExecStart=/usr/bin/docker run --rm --name etcd -p 2379:2379 --user 1000:1000 --volume=/a:/b \\",
        "  -e ETCD_NAME=a gcr.io/etcd-development/etcd:v3.5.1 /usr/local/bin/etcd -data-dir /b",
    ),
    "lost backslash": unit("ExecStart=/usr/bin/etcd \\", "  --name a", "  --data-dir /b", "ETCD_MAX_WALS=5"),
    "misspelt": unit("Environment=ETCD_SNAPSHOT_COUNTT=5 etcd_name=a", "ExecStart=/usr/bin/etcd --data_dri=/a"),
}
MANGLED = [
    "export ETCD_NAME=a\nexport FOO=b\n",
    "\ufeffETCD_NAME=a\n",
    "ETCD_NAME=a\r\nETCD_ROOT_PWD=b\r\n# c\r\n",
    "ETCD_NAME=\"a\"\nFOO='b c'\n",
    'FOO="b\nETCD_NAME=a\n',
    'ETCD_NAME="a\nETCD_MAX_WALS="5"\n',
    "FOO=b\\\nETCD_NAME=a\n",
    "# b \\\nETCD_NAME=a\n",
    "ETCD_NAME = a\nETCD_MAX_WALS: 5\n",
    "ETCD_NAME=\u201ca\u201d\n",
    "IP=b\nETCD_NAME=${IP}\n",
    "FOO=b # c\nETCD_NAME=a\n",
    "FOO=caf\udce9\nETCD_NAME=a\n",
    "some prose\nETCD_NAME=a\n",
]


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_reads_the_same(name):
    assert outline(sent(LAYOUTS[name])) == outline(LAYOUTS[name])


@pytest.mark.parametrize("dialect", ["systemd", "docker", "shell"])
@pytest.mark.parametrize("text", MANGLED)
def test_a_mangled_line_reads_the_same(text, dialect):
    texts = with_env_file(dialect, text)
    assert outline(sent(texts)) == outline(texts)


def test_a_repair_moves_a_hidden_comment_and_keeps_all_hidden_text():
    text = "# about\nFOO='b c'\nETCD_MAX_WALS=5 # ask ops\n"
    texts = sent(with_env_file("systemd", text))
    assert [each.intended for each in read(texts).mangled] == ["5"]
    edited = apply_edits(read(texts), texts, [Edit("env", "ETCD_MAX_WALS", "5")])["/etc/etcd.env"]
    assert restore(edited, redact(text)[1]) == "# about\nFOO='b c'\n# ask ops\nETCD_MAX_WALS=5\n"


def test_an_address_in_a_comment_is_no_login():
    assert redact("ETCD_LISTEN_PEER_URLS=http://a:2380 # ops@b\n")[0].startswith(
        "ETCD_LISTEN_PEER_URLS=http://a:2380 # R"
    )


def test_a_comment_that_has_become_part_of_the_data_directorys_name_is_sent(tmp_path):
    text = f"ETCD_DATA_DIR={tmp_path}/etcd # fast disk\n"
    assert "fast" not in redact(text)[0]
    (tmp_path / "etcd # fast disk").mkdir()
    assert redact(text)[0] == text


def test_a_hidden_value_is_never_copied_to_another_file():
    texts = sent(unit("Environment=FOO=b", "EnvironmentFile=/etc/vars", "ExecStart=/usr/bin/etcd", vars="# c\nBAR=d\n"))
    launch = read(texts)
    with pytest.raises(RaftmendError, match="stays on the host"):
        apply_edits(launch, texts, [Edit("env", "BAR", env(launch)["FOO"], "/etc/vars")])


def test_a_test_of_hidden_values_decides_no_branch():
    script = '#!/bin/sh\nA=b\nif [ "$A" = b ]; then exec etcd --name a; fi\n'
    assert args(read(sent(unit("ExecStart=/etc/start", start=script)))) == ["--name", "a"]


def test_a_stock_manifest_is_sent_whole_so_that_it_can_be_moved_back():
    stock = samples.KUBEADM.replace("    # keep on the fast disk\n", "").replace(" # often", "")
    assert redact(stock)[0] == stock and read_pod(MANIFEST, stock)


def test_each_measured_configuration_gets_the_same_verdict():
    for case in CASES:
        given = {key: case.get(key) for key in ("env", "args", "config_yaml")}
        cut = {
            "env": {name: redact_variable(name, value) for name, value in (given["env"] or {}).items()},
            "args": redact_words(["etcd", *(given["args"] or [])])[1:],
            "config_yaml": given["config_yaml"] and redact(given["config_yaml"])[0],
        }
        before, after = (check_config(each, "3.5.30") for each in (given, cut))
        assert before["settings"] == after["settings"], case["id"]
        assert [each["id"] for each in before["findings"]] == [each["id"] for each in after["findings"]], case["id"]


def test_each_real_log_line_gets_the_same_explanation():
    lines = [row["line"] for row in ROWS]
    changed = [pair for pair in zip(lines, redact_lines(lines), strict=True) if pair[0] != pair[1]]
    assert [pair for pair in changed if explain(pair[0]).pattern != explain(pair[1]).pattern] == []
    assert len(changed) < len(lines) / 50


def test_the_demos_settings_and_certificates_are_sent_whole():
    for host in json.loads((TESTS / "demo/evidence.json").read_text())["hosts"].values():
        for file in (*host["found"]["files"].values(), *host["inspected"]["files"].values()):
            text = file.get("text", "")
            lost = set(text.splitlines()) - set(redact(text)[0].splitlines())
            assert all(line.startswith(("#", "Description", "NotifyAccess", "Limit", "Timeout")) for line in lost), lost
