"""What a printed ansible-playbook command keeps of the one that printed it. Ansible's own parser reads both."""

import json
import shlex

import pytest
from ansible.cli.playbook import PlaybookCLI
from ansible.parsing.dataloader import DataLoader

from plugins.plugin_utils._ansible.command_line import command_line
from plugins.plugin_utils._core.common.playbook_command import invocation_in, playbook_command
from plugins.plugin_utils._core.inventory.options import Options, read_options
from tests.unit.reports.samples import outputs, schema_errors
from tests.unit.scene import Scene


def parsed(command):
    words = shlex.split(command)
    program = PlaybookCLI(words)
    program.init_parser()
    return vars(program.parser.parse_args(words[1:]))


def kept(options):
    return command_line(DataLoader(), parsed(f"ansible-playbook raftmend.etcd.diagnose {options}"))


def printed(options):
    return playbook_command("repair", invocation_in({"inventory": ["a", "b"], "command_line": kept(options)}))


@pytest.mark.parametrize(
    "options",
    [
        "",
        "-u deploy -c local -b -K -k -T 40 --become-method su --become-user admin --private-key '/keys/my key'",
        "--vault-id one@prompt --vault-id two@/keys/two --vault-password-file /keys/three",
        "--ask-vault-pass --become-password-file /keys/become",
        "--ssh-common-args '-o ProxyCommand=\"ssh -W %h:%p jump\"' --ssh-extra-args=-4",
        "-e raftmend_etcd_group=events,main -e ansible_user=core",
        """-e '{"raftmend_ignore": [{"id": "cert.expiring", "reason": "it is booked"}]}'""",
    ],
)
def test_the_way_to_the_hosts_is_kept(options):
    assert parsed(printed(options)) == parsed(f"ansible-playbook -i a -i b raftmend.etcd.repair {options}")
    assert kept(options)["withheld"] == []


def test_consent_and_what_narrows_one_run_are_not():
    narrowing = "--check --diff --limit node1 --tags a --skip-tags b --start-at-task c"
    consent = "-e 'raftmend_allow=member.stopped raftmend_allow_data_loss=true raftmend_snapshot=false'"
    assert kept(f"{narrowing} {consent} -e raftmend_only=x -e raftmend_lost=node3") == {"options": [], "withheld": []}


@pytest.mark.parametrize(
    ("options", "expected", "withheld"),
    [
        ("-e 'raftmend_etcd_user=root raftmend_etcd_password=hunter2'", "-e raftmend_etcd_user=root", 1),
        ("""-e '{"raftmend_ca_key": "hunter2", "raftmend_backup_command": "hunter2", "mine": "hunter2"}'""", "", 3),
        ("-K -e ansible_become_password=hunter2 -e ansible_ssh_pass=hunter2", "-K -k", 0),
        ("-e 'ansible_password=my hunter2'", "-k", 0),
        ("-e raftmend_etcd_user=root:hunter2", "", 1),
        ("""-e '{"ansible_ssh_executable": "sshpass -p hunter2 ssh", "ansible_become_exe": "echo hunter2"}'""", "", 2),
        ("""-e '{"ansible_python_interpreter": "env https_proxy=http://me:hunter2@proxy python3"}'""", "", 1),
        ("--ssh-common-args '-o ProxyCommand=\"ssh jump ncat --proxy-auth me:hunter2 %h %p\"'", "", 1),
        ("--ssh-common-args '-o ProxyCommand=\"sshpass -p hunter2 ssh jump\"'", "", 1),
        ("""-e '{"ansible_ssh_common_args": "-o ProxyCommand=\\"proxy me:hunter2\\""}'""", "", 1),
        ("-e @/dev/fd/63 --vault-password-file /dev/fd/62", "", 2),
    ],
)
def test_no_secret_is_kept(options, expected, withheld):
    found = kept(options)
    assert "hunter2" not in json.dumps(found)
    assert (shlex.join(found["options"]), len(found["withheld"])) == (expected, withheld)


def test_a_file_is_kept_and_its_consent_is_taken_back(tmp_path):
    site = {"raftmend_etcd_group": "events", "raftmend_etcd_password": "hunter2"}
    consent = {"raftmend_allow": ["member.stopped"], "raftmend_snapshot": False, "raftmend_member": "node1"}
    (path := tmp_path / "site.yml").write_text(json.dumps(site | consent))
    file, taken_back = parsed(printed(f"-e @{path}"))["extra_vars"]
    assert file == f"@{path}" and "hunter2" not in taken_back
    assert read_options(site | consent | json.loads(taken_back)) == Options(("events",), etcd_password="hunter2")


def without_a_quorum():
    scene = Scene(apiservers=0)
    scene["node1"].reissue(scene["node1"].paths.server_cert, days=20)
    scene["node2"].crash()
    scene["node3"].crash()
    evidence = scene.evidence()
    for name in ("node2", "node3"):
        evidence["hosts"][name] = {"roles": ["etcd"], "error": "it is unreachable"}
    return {**evidence, "inventory": ["/home/alice/hosts"], "command_line": kept("-u alice -e alices_key=x")}


def test_every_command_of_a_report_has_the_options_and_says_what_it_lacks():
    evidence = without_a_quorum()
    files = outputs(evidence)
    commands = [line for line in files["terminal"].splitlines() if "raftmend.etcd." in line]
    assert {shlex.split(line)[3] for line in commands} == {"raftmend.etcd.repair", "raftmend.etcd.recover"}
    assert all("--user=alice" in line for line in commands)
    assert all("Add yours again: -e alices_key." in files[name] for name in ("terminal", "report.md", "report.html"))
    assert schema_errors("evidence", evidence) == []


def test_an_anonymized_report_has_neither_the_inventory_nor_the_options():
    assert [name for name, text in outputs(without_a_quorum(), anonymize=True).items() if "alice" in text] == []


def test_older_evidence_gives_a_command_with_the_inventory_alone():
    older = invocation_in({"inventory": ["hosts.ini"]})
    assert playbook_command("repair", older) == "ansible-playbook -i hosts.ini raftmend.etcd.repair"
