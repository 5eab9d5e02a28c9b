from plugins.plugin_utils._core.common.finding_kinds import KINDS, Severity
from plugins.plugin_utils._core.diagnosis.findings import Finding, advice, automatic, on_request
from plugins.plugin_utils._core.diagnosis.folding import fold
from plugins.plugin_utils._core.diagnosis.registry import all_checks

all_checks()


def finding(summary, breaks="", needs="", severity=Severity.CRITICAL, fix=None, host="a"):
    kind = KINDS["member.down"]
    return Finding(
        kind, severity, (host,), summary, fix or advice(""), breaks=frozenset(breaks), needs=frozenset(needs)
    )


def shape(findings):
    return {each.summary: each.symptoms for each in fold(findings)}


def test_a_chain_folds_into_its_root_in_any_order():
    chain = [finding("far", needs="y"), finding("near", needs="x", breaks="y"), finding("root", breaks="x")]
    assert shape(chain) == shape(chain[::-1]) == {"root": ("near", "far")}


def test_what_nothing_explains_stays():
    assert shape([finding("one", breaks="x"), finding("other", needs="y")]) == {"one": (), "other": ()}


def test_two_causes_share_a_symptom():
    findings = [finding("one", breaks="x"), finding("two", breaks="y"), finding("both", needs="xy")]
    assert shape(findings) == {"one": ("both",), "two": ("both",)}


def test_a_circle_leaves_one_finding():
    assert shape([finding("one", breaks="x", needs="y"), finding("two", breaks="y", needs="x")]) == {"one": ("two",)}


def test_a_cause_is_as_severe_as_its_worst_symptom():
    [folded] = fold([finding("root", breaks="x", severity=Severity.INFO), finding("outage", needs="x")])
    assert folded.severity is Severity.CRITICAL


def test_a_symptom_gains_no_consent_from_its_cause():
    findings = [
        finding("root", breaks="x", fix=automatic("", "edit")),
        finding("crashed", needs="x", fix=automatic("", "start")),
        finding("pending", needs="x", fix=on_request("", "restart")),
    ]
    assert fold(findings)[0].fix.remedies == ("edit", "start")


def test_a_member_is_not_started_while_its_cause_has_only_advice():
    findings = [finding("root", breaks="x"), finding("crashed", needs="x", fix=automatic("", "start"))]
    assert fold(findings)[0].fix.remedies == ()


def test_twins_on_several_hosts_become_one():
    [merged] = fold([finding("same", host=host, fix=automatic("", host)) for host in "abc"])
    assert merged.hosts == merged.fix.remedies == ("a", "b", "c")
