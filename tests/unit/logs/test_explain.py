import json

import pytest
from ansible.errors import AnsibleFilterError

from plugins.filter.explain_log import explain_log
from plugins.plugin_utils._core.formats.logs.explain import explain
from plugins.plugin_utils._core.formats.logs.patterns import cause_descriptions, find_pattern, patterns
from plugins.plugin_utils._core.formats.logs.whole import MANY_RESTARTS

KLOG = "I0301 07:00:02.000000 1 prober.go:107] "
REJECTED = "2026-03-01 07:00:02.000000 I | embed: rejected connection from "


def zap(msg, level="warn", **fields):
    return json.dumps({"level": level, "msg": msg, **{name.replace("_", "-"): text for name, text in fields.items()}})


def test_the_patterns_are_well_formed():
    assert len({pattern.id for pattern in patterns()}) == len(patterns())
    assert {cause for pattern in (*patterns(), MANY_RESTARTS) for cause in pattern.causes} == set(cause_descriptions())
    for pattern in patterns():
        assert pattern.verdict == "harmless" or (pattern.verdict == "fault" and pattern.causes)
        for phrase in pattern.phrases:
            assert phrase == phrase.lower() and not set(phrase) & set('"\\')


def test_no_phrase_is_hidden_by_an_earlier_pattern():
    hidden = [
        (phrase, found and found.id)
        for pattern in patterns()
        for phrase in pattern.phrases
        if (found := find_pattern(phrase.replace("%s", "_").strip("^$"), *pattern.releases[:1])) != pattern
    ]
    assert hidden == []


@pytest.mark.parametrize(
    ("line", "pattern"),
    [
        (
            KLOG + '"Probe failed" probeType="Liveness" output="Get \\"http://127.0.0.1:2379/health\\": EOF"',
            "probe-plaintext",
        ),
        (
            KLOG + 'Liveness probe for "etcd" failed (failure): Get https://[::1]:2379/: remote error: tls: bad cert',
            "probe-without-certificate",
        ),
        (zap("request sent was ignored by remote peer due to cluster ID mismatch"), "cluster-id-mismatch"),
        (zap("alarm raised", alarm="NOSPACE"), "quota-exceeded"),
        (zap("starting", "info", name="cluster ID mismatch"), "information"),
        (zap("something failed", "info"), "unknown"),
        (zap("something new"), "unknown"),
        (zap("this flag is deprecated", "fatal"), "fatal"),
        (REJECTED + '"192.0.2.1:40000" (error "something new", ServerName "x: EOF")', "rejected"),
        (zap("rejected connection", error="read tcp a:1->b:2: use of closed network connection"), "shutting-down"),
        ("failed to dial 74 on stream Message (peer 74 failed to find local node 94)", "peer-stream-lost"),
        ("[WARNING] Deprecated '--logger=capnslog' flag is set; use '--logger=zap' flag instead", "routine"),
        ("the quick brown fox", "unknown"),
        ("", "unknown"),
    ],
)
def test_lines_outside_the_corpus(line, pattern):
    assert explain(line).pattern == pattern


@pytest.mark.parametrize(
    ("line", "ends"),
    [
        (
            REJECTED + '"192.0.2.1:40000" (error "read tcp 192.0.2.2:2379->192.0.2.1:40000: x")',
            ("192.0.2.1", 2379, None),
        ),
        (zap("rejected connection on peer endpoint", remote_addr="[2001:db8::1]:40000"), ("2001:db8::1", None, "peer")),
        ("connect to {node1:2379 0 <nil>}. dial tcp 192.0.2.1:2379: connection refused", ("192.0.2.1", 2379, None)),
        ('Get "https://node1:2380/version": lookup node1 on 192.0.2.53:53: no such host', (None, 2380, None)),
        (zap("retrying", target="etcd-endpoints://0xc000/127.0.0.1:2379"), ("127.0.0.1", 2379, None)),
    ],
)
def test_the_other_side(line, ends):
    found = explain(line)
    assert (found.remote, found.port, found.listener) == ends


@pytest.mark.parametrize(
    ("names", "record"),
    [
        ('["localhost" "*.etcd.ns.svc"]', "1.2.0.192.in-addr.arpa. PTR NAME.etcd.ns.svc."),
        ('["e1.test"] (lookup e1.test: no such host)', "1.2.0.192.in-addr.arpa. PTR e1.test."),
        ('["localhost" "{{x}}"]', "one of the certificate's DNS SANs"),
    ],
)
def test_a_refused_peer_is_told_the_san_and_the_ptr_record(names, record):
    error = f'tls: "192.0.2.1" does not match any of DNSNames {names}'
    for line in (error, zap("rejected connection", remote_addr="192.0.2.1:40000", error=error)):
        assert "IP SAN 192.0.2.1 " in explain(line).next_step and record in explain(line).next_step


def test_a_missing_san_is_named():
    assert "Add 192.0.2.2 to" in explain('x509: certificate is valid for 192.0.2.1, not 192.0.2.2". Retry').next_step


def test_the_filter():
    line = "Error: context deadline exceeded"
    (entry,) = explain_log(f"\n{line}\r\n")
    assert list(entry) == ["line", "verdict", "causes", "next_step"]
    assert (entry["line"], entry["verdict"]) == (line, "fault") and "endpoint-down" in entry["causes"]
    assert [each["verdict"] for each in explain_log(["", line])] == ["unknown", "fault"]


@pytest.mark.parametrize("log", [None, 7, {"a": "b"}, ["a", None]])
def test_the_filter_refuses_what_is_not_text(log):
    with pytest.raises(AnsibleFilterError, match="text or a list of lines"):
        explain_log(log)
