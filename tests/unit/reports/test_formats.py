import json
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.evidence.document import read_evidence
from plugins.plugin_utils._core.reports.document import readable_json
from plugins.plugin_utils._core.reports.names import EVIDENCE, REPORTS
from plugins.plugin_utils._core.reports.views import differing_settings
from tests.unit.reports.samples import broken, full_of_markup, outputs, report_of, schema_errors
from tests.unit.scene import Scene

WAIVER = ({"id": "cert.expiring", "reason": "renewal is booked"},)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=12,
)


def stopped():
    scene = Scene()
    for node in scene.members:
        node.crash()
    return scene.evidence()


def unreachable():
    return {**Scene().evidence(), "hosts": {"node1": {"roles": ["etcd"], "error": "it is unreachable"}}}


@pytest.mark.parametrize("make", [lambda: broken("kubeadm").evidence(), full_of_markup, stopped, unreachable])
def test_every_report_is_dated_and_fits_its_schema(make):
    evidence = make()
    files = outputs(evidence, Scene(workers=1).evidence(), profile="cis", ignore=WAIVER)
    assert set(files) == {*REPORTS, EVIDENCE, "terminal"}
    assert schema_errors("report", json.loads(files["report.json"])) == []
    assert schema_errors("evidence", json.loads(files[EVIDENCE])) == []
    for name in ("report.json", "report.html", "report.md", "junit.xml"):
        assert evidence["collected_at"][:10] in files[name]


def test_the_schemas_refuse_wrong_documents():
    evidence = broken().evidence()
    report = report_of(evidence)
    report["findings"][0]["severity"] = "bad"
    del report["clusters"][0]["members"][0]["host"], evidence["hosts"]["node1"]["found"]["files"]
    assert len(schema_errors("report", report)) == 2
    assert len(schema_errors("evidence", evidence)) == 1


@given(VALUES)
@settings(derandomize=True, max_examples=40, deadline=None)
def test_readable_json_is_json(value):
    assert json.loads(readable_json(value)) == value


def test_defaults_are_listed_only_for_rules():
    evidence, rules = Scene().evidence(), ({"id": "up", "require": "is_up"},)
    lean, full = (report_of(evidence, rules=each)["clusters"][0]["members"][0]["settings"] for each in ((), rules))
    assert "max-wals" not in lean
    assert lean["name"]["value"] == "etcd1"
    assert full["max-wals"] == {"value": 5, "key": None, "file": None, "line": None}


@pytest.mark.parametrize(
    ("variables", "failures", "skipped"),
    [
        ({}, ["cert.san_missing"], []),
        ({"fail_on": "warning"}, ["cert.san_missing", "cert.expiring"], []),
        ({"fail_on": "warning", "ignore": WAIVER}, ["cert.san_missing"], ["cert.expiring"]),
        ({"fail_on": "never"}, [], []),
    ],
)
def test_junit_fails_as_the_playbook_does(variables, failures, skipped):
    suite = ElementTree.fromstring(outputs(broken().evidence(), **variables)["junit.xml"])[0]
    cases = [case for case in suite if case.get("classname") != "not_checked"]
    assert [case.get("classname") for case in cases if case[0].tag == "failure"] == failures
    assert [case.get("classname") for case in cases if case[0].tag == "skipped"] == skipped
    assert (suite.get("tests"), suite.get("failures")) == (str(len(suite)), str(len(failures)))


def test_host_text_stays_text():
    files = outputs(full_of_markup())
    for name, text in files.items():
        assert not re.search("[\x00-\x09\x0b-\x1f\ud800-\udfff]", text), name
    assert not re.search("<(script|img|u|i>)(?!l)", files["report.html"])

    suite = ElementTree.fromstring(files["junit.xml"])[0]
    assert "<script>document.title='run'</script>" in suite.find("testcase/error").text

    tokens = MarkdownIt().parse(files["report.md"])
    inline = [child for token in tokens for child in token.children or ()]
    assert {token.type.split("_")[0] for token in tokens} == {"heading", "paragraph", "inline", "fence"}
    assert {child.type for child in inline} == {"text", "code_inline"}
    assert not re.search("[<@`{]", "".join(child.content for child in inline if child.type == "text"))
    assert any("<script>" in token.content for token in tokens if token.type == "fence")


@pytest.mark.parametrize("layout", ["kubespray", "kubeadm"])
def test_only_real_differences_between_hosts_are_shown(layout):
    members = report_of(broken(layout).evidence())["clusters"][0]["members"]
    assert dict(differing_settings(members)) == {"snapshot-count": ["(default)", "(default)", "20000"]}


def test_the_page_does_not_grow_with_the_clients():
    few, many = (outputs(Scene(workers=count).evidence()) for count in (8, 16))
    assert len(many["report.html"]) - len(few["report.html"]) < 100
    assert 'host="node19"' in many["raftmend.prom"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"schema": 1, "hosts": {"a"', "cut short"),
        ("[]", "no schema number"),
        ('{"schema": 2}', "Upgrade"),
        ('{"schema": 1, "findings": []}', "is a report"),
        ('{"schema": 1, "hosts": {}, "collected_at": "2030-01-01T00:00:00Z"}', "no hosts"),
        ('{"schema": 1, "hosts": {"a": {}}, "collected_at": "soon"}', "not a time"),
    ],
)
def test_what_is_not_evidence_is_refused(text, message):
    with pytest.raises(RaftmendError, match=f"saved.json .*{message}"):
        read_evidence(text.encode(), "saved.json")
