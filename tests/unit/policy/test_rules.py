import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.common.finding_kinds import KINDS
from plugins.plugin_utils._core.diagnosis.policy.validate import check_policy
from plugins.plugin_utils._core.inventory.options import Options, read_options
from tests.unit.scene import Scene, outline

ROOT = Path(__file__).parents[3]


def gaps(**rule):
    found = Scene().diagnose(rules=({"id": "mine", **rule},)).gaps
    return [(gap.why, gap.fails) for gap in found if gap.what == "the rule mine"]


def test_a_rule_sees_defaults_and_names_the_hosts_that_break_it():
    scene = Scene()
    scene["node2"].set({"max-wals": "9"})
    scene["node2"].start()
    value = 'settings."max-wals".value'
    rule = {"id": "site.wals", "require": f"{value} > `5`", "show": value, "severity": "critical", "message": "Few."}
    finding = scene.finding(rules=(rule,))
    assert outline(finding) == "site.wals critical node1,node3 advice"
    assert finding.summary == "Few."
    assert ("found", "node3 5") in finding.evidence
    assert "site.wals" not in KINDS


def test_truth_is_that_of_jmespath():
    assert Scene().findings(rules=({"id": "zero", "require": "length(alarms)"},)) == []
    assert "null" in dict(Scene().finding(rules=({"id": "typo", "require": "is_upp"},)).evidence)["note"]


def test_a_rule_that_judges_nothing_is_no_pass():
    assert gaps(select="cluster[]", require="size") == [("cluster[] selects nothing", False)]
    for require in ("length(is_up)", "lenght(host)", "host > `1`"):
        [(why, fails)] = gaps(require=require)
        assert why.startswith("it cannot be evaluated") and fails


def test_the_manuals_examples_work():
    variables = {}
    for block in re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/policy.md").read_text(), re.DOTALL):
        variables |= yaml.safe_load(block)
    options = read_options(variables)
    check_policy(options)
    diagnosis = Scene().diagnose(rules=options.rules, ignore=options.ignore)
    assert [outline(each) for each in diagnosis.findings if each.id.startswith("site.")] == [
        "site.five_members critical node1,node2,node3 advice",
        "site.quota warning node1,node2,node3 advice",
    ]
    assert not [gap for gap in diagnosis.gaps if gap.what.startswith("the rule")]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"require": "is_up"}, "id is missing"),
        ({"id": "a"}, "require is missing"),
        ({"id": "a b", "require": "is_up"}, "may hold only"),
        ({"id": "cert.expiring", "require": "is_up"}, "is taken"),
        ({"id": "a", "requires": "is_up"}, "Did you mean require"),
        ({"id": "a", "require": "settings.max-wals > 3"}, "require is not JMESPath"),
        ({"id": "a", "require": "is_up", "severity": "warn"}, "Did you mean warning"),
    ],
)
def test_mistakes_are_refused(rule, message):
    with pytest.raises(RaftmendError, match=f"raftmend_rules, entry 1: .*{message}"):
        check_policy(Options(rules=(rule,)))


def test_without_jmespath_the_message_has_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "jmespath", None)
    check_policy(Options(ignore=({"id": "cert.expiring", "reason": "known"},)))
    with pytest.raises(RaftmendError, match="-m pip install jmespath"):
        check_policy(Options(rules=({"id": "a", "require": "is_up"},)))


def test_a_plain_run_imports_nothing_heavy():
    script = "import sys; from tests.unit.scene import *; from plugins.plugin_utils._core.reports.files import *;"
    script += (
        "s = Scene(); report_files(*documents(s.diagnose(), s.evidence(), Options()), Options()); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert "reports.page" in loaded
    assert not re.search("jmespath|jinja2|netaddr|reports.anonymous", loaded)
