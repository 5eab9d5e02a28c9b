"""What is read in an outage: the end of the terminal, Ansible's last message, and the top of the page."""

import html
import re

import pytest
from markdown_it import MarkdownIt

from plugins.plugin_utils._core.diagnosis.verdict import verdict_of
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.operations.engine.run import Run
from plugins.plugin_utils._core.plan.planner import make_plan
from plugins.plugin_utils._core.plan.requests.repair import requests_for_repair
from plugins.plugin_utils._core.plan.types import Plan, Refusal
from plugins.plugin_utils._core.reports.last_message import failure_message
from plugins.plugin_utils._core.reports.plan import closing, why_failed
from plugins.plugin_utils._core.reports.terminal import COMMAND_INDENT, render
from tests.unit.reports.samples import broken, full_of_markup, outputs, report_of
from tests.unit.scene import Scene

PLAYBOOK = "  ansible-playbook -i hosts.ini raftmend.etcd."


def crashed(*names):
    scene = Scene(apiservers=0)
    for name in names:
        scene[name].crash()
    return scene


def off(*names):
    evidence = crashed(*names).evidence()
    for name in names:
        variables = evidence["hosts"][name]["variables"]
        evidence["hosts"][name] = {"roles": ["etcd"], "variables": variables, "error": "it is unreachable"}
    return evidence


def full():
    scene = Scene(apiservers=0)
    scene["node2"].alarms.append("NOSPACE")
    return scene.evidence()


def test_the_last_message_names_the_host_the_finding_the_cause_and_the_command():
    assert failure_message(report_of(crashed("node2").evidence())).splitlines() == [
        "Critical: 1 critical finding; 2 of 3 members up.",
        "member.down on node2: etcd on node2 has crashed.",
        "To fix member.down: Start etcd.",
        "On the controller, run the repair (automatic):",
        f"{PLAYBOOK}repair",
    ]


def test_it_offers_a_repair_before_the_last_resort():
    message = failure_message(report_of(crashed("node2", "node3").evidence()))
    assert message.startswith("Critical: quorum is lost") and "member.quorum_lost on " in message
    assert message.endswith(f"{PLAYBOOK}repair") and "recover" not in message


def test_a_last_resort_comes_with_its_warnings():
    *words, command = failure_message(report_of(off("node2", "node3"))).splitlines()
    assert command.startswith(f"{PLAYBOOK}recover -e raftmend_lost=node2,node3")
    assert "First make sure that etcd is off on node2 and node3" in " ".join(words)


def test_a_host_that_was_not_read_is_named_with_the_reason():
    evidence = {**Scene().evidence(), "hosts": {"node1": {"roles": ["etcd"], "error": "it is unreachable"}}}
    message = failure_message(report_of(evidence))
    assert re.search("Not checked on node1: .*it is unreachable", message) and message.endswith(f"{PLAYBOOK}diagnose")


def test_what_a_host_says_stays_on_its_line():
    message = failure_message(report_of(full_of_markup()))
    assert not re.search("[\x00-\x09\x0b-\x1f]|\n# h", message)


def test_a_count_of_members_that_are_up_is_no_all_clear():
    assert report_of(full())["verdict"]["text"].endswith("3 of 3 members up, but etcd refuses writes.")
    assert "3 of 3 members up, but connections to node2 fail" in report_of(broken().evidence())["verdict"]["text"]


def test_a_note_waits_until_the_outage_is_over_and_is_repaired_only_on_request():
    report = report_of(crashed("node2").evidence())
    report["findings"] = [report["findings"][0], {**report["findings"][0], "id": "a.note", "severity": "info"}]
    assert "a.note" not in render(report) and "The reports also have 1 harmless note" in render(report)
    report["verdict"]["status"] = "warning"
    assert re.search(r"(?s)INFO  node2  a\.note.*?repair \(on request\)", render(report))


def ending(why, scene=None):
    diagnosis = (scene or Scene(apiservers=0)).diagnose()
    run = Run("id", "repair", {}, changes=1, plans=[Plan(refusals=(Refusal("cert.expired", "node2", why),))])
    return why_failed(run, diagnosis, verdict_of(diagnosis, Options()), False), closing(run, diagnosis, [], False)


@pytest.mark.parametrize(
    ("why", "last_line"),
    [
        ("It is down. Run raftmend.etcd.repair first.", f"{PLAYBOOK}repair"),
        ("Load them with raftmend.etcd.repair -e raftmend_allow=a.b.", f"{PLAYBOOK}repair -e raftmend_allow=a.b"),
        ("It restarts only with raftmend_allow_downtime=true.", "Then run the same command again."),
        ("Its disk is full.", f"{PLAYBOOK}diagnose"),
        ("It has no kubelet. On node1, ask for a token: `kubeadm token create`", "  kubeadm token create"),
    ],
)
def test_a_refusal_ends_with_what_to_run(why, last_line):
    lines = ending(why)[0].splitlines()
    assert lines[0].startswith("Refused on node2 (cert.expired): ") and lines[-1] == last_line


def test_no_second_repair_is_advised_above_a_refusal():
    assert "member.down  (first see below)" in ending("No.", crashed("node3"))[1]


def test_a_repair_that_did_not_help_is_not_the_next_command():
    found, run = crashed("node2").diagnose(), Run("id", "repair", {}, changes=1)
    run.add(make_plan(found.model, requests_for_repair(found, Options()), Options()))
    message = why_failed(run, found, verdict_of(found, Options()), check_mode=False)
    assert "member.down on node2: " in message and message.endswith(f"{PLAYBOOK}diagnose")
    run.next_step, run.stopped = len(run.steps) - 1, "node2: etcd did not come back.\nits log"
    message = why_failed(run, found, verdict_of(found, Options()), check_mode=False)
    assert message.startswith("The run stopped (member.down). node2: etcd did not come back.\nOn the controller")


@pytest.mark.parametrize(
    ("make", "headline"),
    [
        (lambda: crashed("node2").evidence(), "etcd has a quorum, but 1 member is down"),
        (lambda: off("node2", "node3"), "etcd is down: quorum is lost"),
        (full, "etcd refuses writes"),
        (lambda: broken().evidence(), "etcd needs repair"),
    ],
)
def test_the_page_says_how_bad_it_is_and_every_report_has_the_same_commands(make, headline):
    files = outputs(make())
    assert f"</span>{headline}</h1>" in files["report.html"] and "`" not in files["report.html"]
    lines = sorted(line.strip() for line in files["terminal"].splitlines() if line.startswith(COMMAND_INDENT))
    on_the_page = map(html.unescape, re.findall("<pre>(.*?)</pre>", files["report.html"]))
    blocks = (token.content.strip() for token in MarkdownIt().parse(files["report.md"]) if token.info == "sh")
    assert lines and set(lines) <= set(on_the_page) & set(blocks)


def test_the_picture_names_a_dead_host():
    page = outputs(off("node2"))["report.html"]
    assert "<title>etcd node2 not read</title>" in page and "node2, peer port" in page and "unknown host" not in page


def test_no_arrow_that_works_leaves_a_member_that_is_down():
    assert outputs(crashed("node2").evidence())["report.html"].count('<g class="works">') == 2
