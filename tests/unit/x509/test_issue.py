from datetime import timedelta

import pytest
from cryptography import x509
from cryptography.x509.oid import NameOID

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.formats.x509 import fields
from plugins.plugin_utils._core.formats.x509.issue import (
    Template,
    fits,
    replace_certificates,
    request_to_be_signed,
    sign_with,
    to_be_signed,
)
from plugins.plugin_utils._core.formats.x509.pem import read_chain
from plugins.plugin_utils._core.formats.x509.verify import verify
from tests.unit import pki

YEAR = timedelta(days=365)
CA = pki.authority()
LEAF = CA.issue()
TEMPLATE = Template.new("node1", None, ["localhost", "127.0.0.1"], ["serverAuth", "clientAuth"], YEAR)


@pytest.fixture
def on_host(openssl):
    def sign(unsigned, holder):
        command = (
            f"dgst -{unsigned.digest} -sign key tbs" if unsigned.digest else "pkeyutl -sign -rawin -inkey key -in tbs"
        )
        return unsigned.assemble(openssl(command, key=holder.key_pem, tbs=unsigned.tbs))

    return sign


def issue(template, holder=LEAF, ca=CA):
    return sign_with(to_be_signed(template, holder.public_key_pem, ca.certificate, pki.NOW), ca.key_pem)


@pytest.mark.parametrize("kind", ["rsa", "ec", "ed25519"])
def test_a_new_pki_satisfies_strict_openssl(kind, openssl, on_host):
    holder = pki.authority(key=pki.new_key(kind))
    ca = on_host(to_be_signed(Template.authority("new", 100 * YEAR), holder.public_key_pem, None, pki.NOW), holder)
    unsigned = to_be_signed(TEMPLATE, LEAF.public_key_pem, ca, pki.NOW)
    for leaf in (on_host(unsigned, holder), sign_with(unsigned, holder.key_pem)):
        command = "verify -x509_strict -check_ss_sig -purpose sslclient -verify_ip 127.0.0.1 -CAfile ca leaf"
        assert openssl(command, ca=ca.pem, leaf=leaf.pem) == b"leaf: OK\n"
        assert verify([leaf], [ca], "serverAuth", pki.NOW - timedelta(minutes=2)).ok
    for certificate in (ca, leaf):
        assert len(x509.load_der_x509_certificate(certificate.der).extensions) == len(certificate.extensions)
    assert ca.not_after == pki.NOW + 100 * YEAR


def test_a_renewal_keeps_everything_but_the_dates():
    subject = x509.Name.from_rfc4514_string("CN=node1+OU=é,O=system:masters,C=DE")
    sans = [
        "node1",
        x509.RFC822Name("a@b.test"),
        x509.UniformResourceIdentifier("spiffe://a/b"),
        x509.DirectoryName(subject),
        x509.OtherName(NameOID.USER_ID, b"\x0c\x01a"),
    ]
    extensions = [
        (x509.UnrecognizedExtension(x509.ObjectIdentifier("2.999.70000"), b"\x05\x00"), False),
        (x509.KeyUsage(True, False, True, False, True, False, False, False, True), False),
    ]
    old = CA.issue(subject, sans=sans, usages=["serverAuth"], days=-1, extensions=extensions).certificate
    same = issue(Template.like(old))
    assert same.raw_subject == old.raw_subject and same.serial != old.serial
    assert set(same.extensions) - set(old.extensions) == {same.extension(fields.SUBJECT_KEY_ID)}
    assert set(old.extensions) < set(same.extensions)
    # The old one lived for 30 days, so with that lifetime the new one would be due at once.
    assert same.not_after == pki.NOW + timedelta(days=365)
    lasting = CA.issue(days=900).certificate
    assert issue(Template.like(lasting)).not_after == pki.NOW + (lasting.not_after - lasting.not_before)
    more = issue(Template.like(old, add_sans=["node1", "*.etcd.test", "[::1]"], add_usages=["clientAuth"]))
    assert more.sans[:5] == old.sans and (more.dns_names, more.ip_addresses) == (("node1", "*.etcd.test"), ("::1",))
    assert more.usages == {"serverAuth", "clientAuth"}


def test_adding_a_usage_takes_none_away():
    assert issue(Template.like(CA.issue(usages=None).certificate, add_usages=["clientAuth"])).usages is None


def test_an_extended_ca_keeps_its_leaves_valid(openssl, on_host):
    old = pki.authority(days=-1, extensions=[(x509.SubjectKeyIdentifier(b"odd"), False)])
    leaf = old.issue(extensions=[(x509.AuthorityKeyIdentifier(b"odd", None, None), False)])
    new = on_host(to_be_signed(Template.like(old.certificate), old.public_key_pem, None, pki.NOW), old)
    assert openssl("verify -CAfile ca leaf", ca=new.pem, leaf=leaf.pem) == b"leaf: OK\n"
    assert verify([leaf.certificate], [new], "serverAuth", pki.NOW).ok


def test_a_leaf_never_outlives_its_issuer():
    assert issue(TEMPLATE, ca=pki.authority(days=9)).not_after == pki.NOW + timedelta(days=9)
    with pytest.raises(RaftmendError, match="Extend or rotate"):
        issue(TEMPLATE, ca=pki.authority(days=-1))


@pytest.mark.parametrize("kind", ["ec", "rsa"])
def test_a_wrong_ca_key_is_refused(kind, on_host):
    unsigned = to_be_signed(TEMPLATE, LEAF.public_key_pem, CA.certificate, pki.NOW)
    with pytest.raises(RaftmendError, match="does not belong to CN=etcd-ca"):
        on_host(unsigned, pki.authority(key=pki.new_key(kind)))


def test_an_unusable_controller_key_is_explained(openssl):
    unsigned = to_be_signed(TEMPLATE, LEAF.public_key_pem, CA.certificate, pki.NOW)
    encrypted = openssl("pkey -in key -aes128 -passout pass:secret", key=CA.key_pem).decode()
    for key, message in [(encrypted, "passphrase"), (CA.pem, "not a readable"), (LEAF.key_pem, "does not belong")]:
        with pytest.raises(RaftmendError, match=message):
            sign_with(unsigned, key)


def test_an_outside_ca_can_answer_our_request(openssl, on_host):
    request = on_host(request_to_be_signed(TEMPLATE, LEAF.public_key_pem), LEAF)
    command = "x509 -req -in csr -CA ca -CAkey key -set_serial 7 -copy_extensions copy"
    answer = read_chain(openssl(command, csr=request, ca=CA.pem, key=CA.key_pem).decode()).certificates
    assert fits(answer, TEMPLATE, LEAF.public_key_pem, [CA.certificate], pki.NOW + timedelta(hours=1)) == []


@pytest.mark.parametrize(
    ("ca", "options", "reason"),
    [
        (CA, {"key": None}, "another key"),
        (CA, {"name": "root"}, "its subject is CN=root"),
        (CA, {"sans": ["LOCALHOST", x509.DNSName("127.0.0.1")]}, "lacks the SANs 127.0.0.1"),
        (CA, {"usages": ["serverAuth"]}, "clientAuth"),
        (CA, {"days": -1}, "expired"),
        (CA, {"ca": True}, "is a CA"),
        (pki.authority("other"), {}, "not among the trusted"),
    ],
)
def test_an_answer_that_does_not_fit_is_refused(ca, options, reason):
    answer = ca.issue(**{"key": LEAF.key, **options}).certificate
    (found,) = fits([answer], TEMPLATE, LEAF.public_key_pem, [CA.certificate], pki.NOW)
    assert reason in found


@pytest.mark.parametrize(
    "san",
    [
        "a\n",
        'a"b',
        "$(id)",
        "a,DNS:b",
        "",
        "a..b",
        "*",
        "a*.b",
        "é",
        "a:2379",
        "192.0.2.256",
        "fe80::1%$(id)",
        "a" * 64,
        7,
    ],
)
def test_a_hostile_san_is_refused(san):
    with pytest.raises(RaftmendError, match="cannot be a SAN") as raised:
        Template.like(LEAF.certificate, add_sans=[san])
    assert str(raised.value).isprintable()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", CA.pem),
        (f"# mine\n{LEAF.pem}{pki.REDACTED_KEY}{LEAF.pem}# end\n", f"# mine\n{CA.pem}{pki.REDACTED_KEY}# end\n"),
        (pki.REDACTED_KEY.rstrip() + LEAF.pem, pki.REDACTED_KEY + CA.pem),
        (LEAF.pem[:200] + "\n" + pki.REDACTED_KEY, CA.pem + pki.REDACTED_KEY),
        (LEAF.pem.replace("\n", "\r\n"), CA.pem.replace("\n", "\r\n")),
    ],
)
def test_replacing_certificates_keeps_the_rest(text, expected):
    assert replace_certificates(text, [CA.certificate]) == expected
    assert replace_certificates(expected, [CA.certificate]) == expected
