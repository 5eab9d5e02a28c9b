import ipaddress
from datetime import timedelta

import pytest
from cryptography import x509

from plugins.plugin_utils._core.common.versions import Version
from plugins.plugin_utils._core.formats.x509.pem import read_chain
from plugins.plugin_utils._core.formats.x509.verify import verify
from tests.unit import pki

CA = pki.authority()
MIDDLE = CA.intermediate()


def judge(chain, roots, usage="serverAuth", go=None):
    def certificates(items):
        return [
            read_chain(item.decode()).certificates[0] if type(item) is bytes else item.certificate for item in items
        ]

    return verify(certificates(chain), certificates(roots), usage, pki.NOW + timedelta(hours=1), go)


def defects(*arguments, **options):
    return {(each.reason.name, each.certificate.common_name) for each in judge(*arguments, **options).defects}


@pytest.mark.parametrize(
    ("options", "reasons"),
    [
        ({}, []),
        ({"usages": None}, []),
        ({"usages": ["any"]}, []),
        ({"days": -1}, ["EXPIRED"]),
        ({"starts": 1}, ["NOT_YET_VALID"]),
        ({"usages": ["clientAuth"]}, ["WRONG_USAGE"]),
        ({"usages": ["clientAuth"], "days": -1}, ["WRONG_USAGE", "EXPIRED"]),
        ({"extensions": [(x509.UnrecognizedExtension(x509.ObjectIdentifier("1.2.3"), b""), True)]}, ["CONSTRAINT"]),
    ],
)
def test_leaves(options, reasons):
    assert defects([CA.issue(**options)], [CA]) == {(reason, "node1") for reason in reasons}


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"days": -1}, "EXPIRED"),
        ({"usages": ["clientAuth"]}, "WRONG_USAGE"),
        ({"ca": None, "sans": ["ca"]}, "NOT_A_CA"),
        ({"ca": False}, "NOT_A_CA"),
        ({"extensions": [(x509.KeyUsage(True, *[False] * 8), True)]}, "NOT_A_CA"),
    ],
)
def test_a_faulty_ca_is_the_culprit(options, reason):
    root, middle = pki.authority("bad", **options), CA.intermediate("bad", **options)
    assert defects([root.issue()], [root]) == defects([middle.issue(), middle], [CA]) == {(reason, "bad")}


def test_untrusted_leaves_keep_their_other_defects():
    leaf = CA.issue(days=-1)
    assert defects([leaf], []) == {("UNKNOWN_AUTHORITY", "node1"), ("EXPIRED", "node1")}
    assert defects([leaf, CA], [pki.authority()]) == {("SAME_NAME_OTHER_KEY", "node1"), ("EXPIRED", "node1")}


def test_intermediates():
    leaf = MIDDLE.issue()
    assert judge([leaf, CA, MIDDLE], [CA]).path == (leaf.certificate, MIDDLE.certificate, CA.certificate)
    assert judge([leaf], [MIDDLE]).ok
    assert judge([leaf], [leaf]).ok
    assert defects([leaf], [CA]) == {("UNKNOWN_AUTHORITY", "node1")}
    assert defects([leaf, MIDDLE], [pki.authority("other")]) == {("UNKNOWN_AUTHORITY", "etcd-intermediate")}


def test_the_longest_lasting_valid_path_wins():
    expired, short = pki.authority(key=CA.key, days=-1), pki.authority(key=CA.key, days=9)
    verdict = judge([CA.issue(), expired], [pki.authority(), expired, short, CA])
    assert verdict.ok and verdict.path[-1] == CA.certificate
    assert verdict.valid_until == pki.NOW + timedelta(days=365)
    assert judge([CA.issue()], [expired, short]).valid_until == pki.NOW + timedelta(days=9)


def test_a_web_of_cross_signatures_ends():
    authorities = [pki.authority(f"ca{number}") for number in range(8)]
    web = [a.intermediate(b.x509.subject, key=b.key) for a in authorities for b in authorities if a is not b]
    assert {reason for reason, _name in defects([authorities[0].issue(), *web], [CA])} == {"UNKNOWN_AUTHORITY"}


def test_path_length():
    root = pki.authority(ca=None, extensions=[(x509.BasicConstraints(True, 0), False)])
    middle = root.intermediate()
    assert judge([root.issue()], [root]).ok
    assert defects([middle.issue(), middle], [root]) == {("CONSTRAINT", "etcd-ca")}


@pytest.mark.parametrize(
    ("san", "allowed"),
    [
        *[(san, True) for san in ("etcd.test", "a.ETCD.test", "192.0.2.1", x509.RFC822Name("a@b.test"))],
        *[(san, False) for san in ("notetcd.test", "a.bad.etcd.test", "198.51.100.1", "::1")],
    ],
)
def test_name_constraints(san, allowed):
    permitted = [x509.DNSName("etcd.test"), x509.IPAddress(ipaddress.ip_network("192.0.2.0/24"))]
    root = pki.authority(extensions=[(x509.NameConstraints(permitted, [x509.DNSName("bad.etcd.test")]), True)])
    assert defects([root.issue(sans=[san])], [root]) == (set() if allowed else {("CONSTRAINT", "node1")})


def test_what_only_openssl_would_make(openssl):
    openssl("genrsa -out key 1024")
    openssl("req -new -key key -subj /CN=old -out root.csr")
    openssl("req -new -key leaf -subj /CN=leaf -out csr", leaf=CA.key_pem)
    # Version 1, SHA-1 and 1024 bits are all fine in a root.
    root = openssl("x509 -req -in root.csr -signkey key -sha1")

    def leaf(options):
        return openssl(f"x509 -req -in csr -CA root -CAkey key -set_serial 1 {options}", root=root)

    assert judge([leaf("-sha256")], [root]).ok
    assert judge([leaf("-sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:digest")], [root]).ok
    assert judge([leaf("-sha1")], [root], go=Version(1, 11)).ok
    for weak in ("-sha1", "-md5", "-sha224"):
        assert defects([leaf(weak)], [root]) == {("WEAK_SIGNATURE", "leaf")}


def test_ed25519_needs_go_1_13():
    leaf = CA.issue(key=pki.new_key("ed25519"))
    assert judge([leaf], [CA], go=Version(1, 13)).ok
    assert defects([leaf], [CA], go=Version(1, 11)) == {("WEAK_SIGNATURE", "node1")}
