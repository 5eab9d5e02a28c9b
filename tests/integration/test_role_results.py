"""What a pipeline gets from the real ansible-playbook. No host answers here, so no cluster is needed."""

import json
import os
import re
import subprocess

import pytest
import yaml

from tests.tools import environments
from tests.tools.installing import BIN, link
from tests.unit.reports.samples import broken
from tests.unit.scene import Scene

pytestmark = [pytest.mark.minutes(3), pytest.mark.long]

# Only node2 must be read, so the failure is about that host, and it is not the first of a play on `all`.
INVENTORY = """node1
node2
node3
worker
[kube_control_plane]
node1
node3
[etcd]
node2
[all:vars]
ansible_ssh_executable=/bin/false
"""
TEMPLATE = "{{ 6 * 7007 }}"
AFTERWARDS = {"debug": {"msg": "past the gate"}}


@pytest.fixture(params=["2.16", "installed", "newest"])
def playbook(request, tmp_path):
    others = {"2.16": environments.oldest_ansible, "newest": environments.newest_ansible}
    programs = others[request.param]() if request.param in others else BIN
    (tmp_path / "hosts.ini").write_text(INVENTORY)
    env = {**os.environ, "LC_ALL": "C.UTF-8", "ANSIBLE_COLLECTIONS_PATH": str(link(tmp_path / "collections"))}

    def run(plays, *words, inventory=("-i", "hosts.ini")):
        if not isinstance(plays, str):
            (tmp_path / "site.yml").write_text(yaml.safe_dump(plays, sort_keys=False))
        name = f"raftmend.etcd.{plays}" if isinstance(plays, str) else "site.yml"
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        command = [programs / "ansible-playbook", *inventory, name, *words]
        done = subprocess.run(command, cwd=tmp_path, env=env, text=True, timeout=300, **streams)
        assert "Traceback" not in done.stdout
        return done.returncode, done.stdout

    return run


def play(*tasks, hosts="node*", **keywords):
    return [{"hosts": hosts, "gather_facts": False, "tasks": list(tasks), **keywords}]


def role(name, how="import_role", **keywords):
    return {how: {"name": f"raftmend.etcd.{name}", "rolespec_validate": False}, **keywords}


def keep(name, path):
    content = f"{{{{ {{'result': {name}_result, 'is_failed': {name}_result is failed}} | to_json }}}}"
    saving = {"copy": {"content": content, "dest": str(path)}, "delegate_to": "localhost", "run_once": True}
    return {**saving, "vars": {"ansible_python_interpreter": "{{ ansible_playbook_python }}"}}


def kept(path):
    saved = json.loads(path.read_text())
    assert saved["is_failed"] == saved["result"]["failed"]
    return saved["result"]


def failures(output):
    return re.findall(r"^fatal: \[(\S+)\]: FAILED! => (.*)", output, re.MULTILINE)


@pytest.mark.parametrize("name", ["diagnose", "repair"])
def test_the_last_message_comes_once_on_the_host_at_fault_and_stops_every_host(playbook, name):
    status, output = playbook(play(role(name), AFTERWARDS))
    [(host, printed)] = failures(output)
    message = json.loads(printed)["msg"]
    assert (status, host, set(json.loads(printed))) == (2, "node2", {"changed", "msg"})
    assert output.partition("See whether the run has failed")[2].count(message.splitlines()[0]) == 1
    assert re.findall(r"^(\S+) +: .* failed=1", output, re.MULTILINE) == ["node2"]
    assert "past the gate" not in output


def test_a_failure_is_not_lost_on_a_host_that_skips_the_role_or_under_an_extra_variable(playbook):
    first_only = role("diagnose", "include_role", when="inventory_hostname == 'node1'")
    status, output = playbook(play(first_only, AFTERWARDS), "-e", '{"diagnose_result": {"findings": []}}')
    assert (status, [host for host, _message in failures(output)]) == (2, ["node1"])
    assert "past the gate" not in output


def test_a_failure_is_not_lost_where_the_condition_of_the_import_reads_the_result(playbook):
    first = role("diagnose", when="diagnose_result is not defined", ignore_errors=True)
    status, output = playbook(play(first, role("diagnose", when="diagnose_result is failed"), AFTERWARDS))
    assert (status, [host for host, _message in failures(output)]) == (2, ["node2", "node2"])
    assert "past the gate" not in output


def test_every_kind_of_role_leaves_a_result_when_it_fails(playbook, tmp_path):
    tasks = []
    for name in ("diagnose", "repair", "explain_log", "etcdctl_shell"):
        tasks += [role(name, ignore_errors=True, ignore_unreachable=True), keep(name, tmp_path / name)]
    for name in ("diagnose", "backup"):
        wrong = {"block": [role(name)], "vars": {"raftmend_failon": "never"}, "ignore_errors": True}
        tasks += [wrong, keep(name, tmp_path / f"wrong-{name}")]
    status, output = playbook(play(*tasks))
    assert status == 0, output
    for result in map(kept, (tmp_path / "diagnose", tmp_path / "repair")):
        assert (result["failed"], result["status"], result["findings"]) == (True, "incomplete", [])
        assert [gap["hosts"] for gap in result["not_checked"] if gap["fails"]] == [["node2"]]
    for result in map(kept, (tmp_path / "wrong-diagnose", tmp_path / "wrong-backup")):
        assert (result["failed"], result["status"], result["not_checked"]) == (True, "error", [])
        assert "Did you mean raftmend_fail_on?" in result["msg"]
    assert output.count("Did you mean") == 2
    assert [kept(tmp_path / "repair")[key] for key in ("run", "changes", "installer_settings")] == [None, 0, {}]
    assert kept(tmp_path / "explain_log")["groups"] == []
    assert json.loads((tmp_path / "etcdctl_shell").read_text())["result"]["notes"] == []


def test_rescue_sees_the_findings_and_none_is_templated(playbook, tmp_path):
    evidence = broken().evidence()
    evidence["hosts"][TEMPLATE] = {"roles": ["etcd"], "error": TEMPLATE}
    (tmp_path / "evidence.json").write_text(json.dumps(evidence))
    show = {"debug": {"msg": "{{ analyze_result.not_checked[0].why }} {{ ansible_failed_result.msg }}"}}
    block = {"block": [role("analyze")], "rescue": [keep("analyze", tmp_path / "result"), show]}
    status, output = playbook(play(block, hosts="localhost"), "-e", "raftmend_evidence=evidence.json")
    result = kept(tmp_path / "result")
    assert (status, result["failed"], result["findings"][0]["id"]) == (0, True, "cert.san_missing")
    assert result["not_checked"][0]["why"] == TEMPLATE
    assert "42042" not in output + json.dumps(result)
    assert "{{" not in json.dumps(result["ansible_stats"])


def test_a_healthy_run_passes_without_an_output_directory_and_ends_in_its_answer(playbook, tmp_path):
    (tmp_path / "evidence.json").write_text(json.dumps(Scene().evidence()))
    variables = "raftmend_evidence=evidence.json raftmend_output_dir=hosts.ini/reports raftmend_target_version=3.5.33"
    status, output = playbook("analyze", "-e", variables)
    assert status == 0, output
    assert re.search(r"WARNING  This run has left no reports.*Cannot write to .*hosts.ini/reports", output)
    assert "Is the cluster ready for etcd 3.5.33? Yes." in output
    assert "Check that the tags" not in output


@pytest.mark.parametrize("keywords", [{"strategy": "free"}, {"serial": 1}], ids=["free", "serial"])
def test_a_refusal_stops_every_host(playbook, keywords):
    status, output = playbook(play(role("diagnose"), AFTERWARDS, **keywords))
    assert status == 2 and "part of a cluster" in output and "past the gate" not in output, output


def test_no_option_skips_a_playbook_in_silence(playbook):
    for name, words in (
        ("diagnose", "--limit worker"),
        ("repair", "--limit all:!etcd:!kube_control_plane"),
        ("explain_log", "--limit node1"),
        ("diagnose", "--tags network"),
        ("restore", "--skip-tags untagged"),
        ("diagnose", "--skip-tags all"),
        ("analyze", "--tags network --skip-tags always"),
    ):
        status, output = playbook(name, *words.split())
        assert status != 0 and "Nothing was checked or changed" in output, output
        assert "TASK [raftmend.etcd." not in output


def test_options_that_leave_the_playbook_in_are_no_obstacle(playbook, tmp_path):
    (tmp_path / "etcd.log").write_text("rejected connection: EOF\n")
    site = [{"import_playbook": "raftmend.etcd.explain_log", "tags": ["logs"]}]
    for words in ("--tags logs", "--skip-tags network --limit localhost,node1"):
        status, output = playbook(site, "-e", "raftmend_log=etcd.log", *words.split())
        assert status == 0 and "Group and explain" in output, output


def test_without_an_inventory_it_names_the_command_for_a_console(playbook):
    status, output = playbook("diagnose", inventory=())
    assert status == 2 and "-c local raftmend.etcd.diagnose -e raftmend_etcd_group=all" in output, output
