import pytest
from ansible.errors import AnsibleFilterError
from cryptography import x509

from plugins.filter.missing_sans import missing_sans as missing_sans_filter
from plugins.plugin_utils._core.common.versions import Version
from plugins.plugin_utils._core.formats.x509.names import missing_sans, peer_source_verdict
from tests.unit import pki

CA = pki.authority()
SOURCE = "192.0.2.1"


@pytest.mark.parametrize(
    ("san", "name", "covered"),
    [
        ("Node1", "nODE1.", True),
        ("node1.", "node1", False),
        ("*.etcd.test", "a.etcd.test", True),
        ("*.etcd.test", "a.b.etcd.test", False),
        ("*.etcd.test", "etcd.test", False),
        ("*.etcd.test", "a_b.etcd.test", True),
        ("*.etcd", "a.etcd", True),
        ("*", "a", False),
        ("a.*.test", "a.b.test", False),
        ("etcd*.etcd.test", "etcd1.etcd.test", False),
        ("kube", "\u212aube", False),
        (x509.DNSName(SOURCE), SOURCE, False),
        (SOURCE, f"::ffff:{SOURCE}", True),
        ("2001:db8::1", "[2001:DB8:0::1]", True),
        (SOURCE, "", False),
    ],
)
def test_host_names(san, name, covered):
    assert missing_sans(CA.issue("x", sans=[san]).certificate, [name, name]) == ([] if covered else [name])


@pytest.mark.parametrize(
    ("name", "sans", "go", "covered"),
    [
        ("node1", [], None, False),
        ("node1", [], Version(1, 15), False),
        ("node1", [], Version(1, 13, 15), True),
        ("node1", [SOURCE], Version(1, 11), False),
        ("node1", [SOURCE], Version(1, 8), True),
        (SOURCE, [], Version(1, 11), False),
    ],
)
def test_only_old_go_falls_back_to_the_common_name(name, sans, go, covered):
    assert (missing_sans(CA.issue(name, sans=sans).certificate, [name], go) == []) is covered


@pytest.mark.parametrize(
    ("sans", "pointers", "resolved", "by"),
    [
        ([], [], {}, "no_sans"),
        ([x509.UniformResourceIdentifier("spiffe://a")], [], {}, "no_sans"),
        ([SOURCE, "other"], [], {}, "ip"),
        (["192.0.2.9"], ["node1"], {}, None),
        (["192.0.2.9", "node1"], [], {"node1": [SOURCE]}, "dns"),
        (["192.0.2.9", "localhost"], [], {"localhost": ["127.0.0.1"]}, None),
        (["node1"], ["other.", "node1."], {}, "ptr"),
        ([x509.DNSName(SOURCE)], [], {}, "dns"),
        (["*.etcd.test"], ["a.b.c.etcd.test."], {}, "ptr"),
        (["*.ETCD.test"], ["p.etcd.test."], {}, None),
        (["*.etcd.test"], ["node2"], {"*.etcd.test": [SOURCE]}, None),
    ],
)
def test_the_peer_source_check(sans, pointers, resolved, by):
    verdict = peer_source_verdict(CA.issue(sans=sans).certificate, SOURCE, pointers, resolved)
    assert (verdict.accepted, verdict.by) == (by is not None, by)


def test_the_filter_judges_the_first_certificate():
    text = CA.issue().pem + CA.pem
    assert missing_sans_filter(text, ["localhost", "::1", "node2"]) == ["::1", "node2"]
    assert missing_sans_filter(text, "node2") == ["node2"]
    assert missing_sans_filter(text, "localhost,node2, 127.0.0.1") == ["node2"]


@pytest.mark.parametrize(
    ("text", "names", "message"),
    [
        (None, ["a"], "takes PEM text"),
        ("peer.crt", ["a"], "holds no certificate"),
        (CA.pem, ["https://a"], "without a scheme"),
        (CA.pem, ["a:2379"], "without a scheme"),
        (CA.pem, ["a,b"], "one name in each item"),
        (CA.pem, "a b", "one name in each item"),
        (CA.pem, [1], "not 1"),
        (CA.pem, None, "not None"),
    ],
)
def test_the_filter_refuses_bad_input(text, names, message):
    with pytest.raises(AnsibleFilterError, match=message):
        missing_sans_filter(text, names)
