import json
import textwrap
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives import hashes
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.formats.x509.certificate import armor, key_id
from plugins.plugin_utils._core.formats.x509.issue import replace_certificates
from plugins.plugin_utils._core.formats.x509.pem import read_chain, read_crl, read_trust
from plugins.plugin_utils._core.formats.x509.verify import verify
from tests.unit import pki

CA, OTHER = pki.authority(), pki.authority("other")
LEAF = CA.issue(sans=["node1", "192.0.2.1", "2001:db8::1"])
DER = LEAF.certificate.der.decode("utf-8", "surrogateescape")
MISSHAPEN = {
    "byte order mark": "\ufeff" + LEAF.pem,
    "joined without a newline": LEAF.pem.rstrip() + CA.pem,
    "DER": DER,
    "UTF-16": LEAF.pem.encode("utf-16").decode("utf-8", "surrogateescape"),
    "indented": textwrap.indent(LEAF.pem, "  "),
    "shares its line": LEAF.pem.replace("\n", " "),
}


def test_the_fields_agree_with_another_parser():
    (found,) = read_chain(LEAF.pem).certificates
    assert (found.subject, found.issuer, found.common_name) == ("CN=node1", "CN=etcd-ca", "node1")
    assert (found.dns_names, found.ip_addresses) == (("node1",), ("192.0.2.1", "2001:db8::1"))
    assert (found.usages, found.key_type, found.is_ca) == ({"serverAuth", "clientAuth"}, "EC P-256", False)
    assert found.not_after == pki.NOW + timedelta(days=365)
    assert found.serial == LEAF.x509.serial_number
    assert found.fingerprint == LEAF.x509.fingerprint(hashes.SHA256()).hex()
    assert (found.pem, found.key_id) == (LEAF.pem, key_id(LEAF.public_key_pem))
    assert json.loads(json.dumps(found.to_json()))["dns_names"] == ["node1"]
    assert CA.certificate.self_signed and CA.certificate.usages is None and not found.self_signed


def test_a_certificate_is_parsed_once_whatever_file_holds_it():
    assert read_trust(CA.pem).certificates[0] is read_chain(LEAF.pem + CA.pem).certificates[1]


@pytest.mark.filterwarnings("error")
def test_a_kubeadm_ca_with_serial_zero_is_read(openssl):
    text = openssl("req -x509 -key key -subj /O=a/CN=etcd-ca -set_serial 0 -days 36500", key=CA.key_pem).decode()
    (found,) = read_trust(text).certificates
    assert (found.serial, found.subject, found.self_signed) == (0, "CN=etcd-ca,O=a", True)
    assert found.not_after.year >= pki.NOW.year + 99


@pytest.mark.parametrize("read", [read_chain, read_trust])
@pytest.mark.parametrize(
    "text", [LEAF.pem.replace("\n", "\r\n"), "subject=node1\n" + LEAF.pem, LEAF.pem.rstrip(), "\ufeff# x\n" + LEAF.pem]
)
def test_forms_that_go_reads(read, text):
    bundle = read(text)
    assert (bundle.certificates, bundle.error, bundle.flaw) == ((LEAF.certificate,), None, None)


@pytest.mark.parametrize("flaw", MISSHAPEN)
def test_a_misshapen_file_is_fatal_as_a_certificate_and_silent_as_a_ca(flaw):
    chain, trust = read_chain(MISSHAPEN[flaw]), read_trust(MISSHAPEN[flaw])
    assert flaw in chain.error and "failed to find any PEM data" in chain.error
    assert trust.error is None and flaw in trust.flaw
    assert chain.certificates == trust.certificates == ()
    assert chain.intended[0] == trust.intended[0] == LEAF.certificate


@pytest.mark.parametrize("flaw", MISSHAPEN)
def test_rewriting_what_was_intended_cures_the_form(flaw):
    intended = read_trust(MISSHAPEN[flaw]).intended
    assert replace_certificates(MISSHAPEN[flaw], intended) == "".join(each.pem for each in intended)


@pytest.mark.parametrize("first", ["\ufeff" + CA.pem, CA.pem[:200] + "\n", CA.pem.replace("M", "!", 1)])
def test_go_goes_on_after_a_block_that_it_skips(first):
    bundle = read_trust(first + OTHER.pem)
    assert bundle.certificates == (OTHER.certificate,) and bundle.flaw and not bundle.error


def test_an_empty_ca_file_trusts_nothing():
    assert (read_trust("").error, read_trust("").flaw) == (None, "it is empty")


def test_a_key_may_share_the_certificate_file_but_not_the_ca_file():
    chain = read_chain(pki.REDACTED_KEY + LEAF.pem)
    assert (chain.certificates, chain.error, chain.flaw) == ((LEAF.certificate,), None, None)
    trust = read_trust(CA.pem + pki.REDACTED_KEY)
    assert "PRIVATE KEY" in trust.error and trust.intended == (CA.certificate,)
    assert "switched" in read_chain(pki.REDACTED_KEY).error


def test_only_a_damaged_leaf_stops_etcd():
    damaged = armor("CERTIFICATE", CA.certificate.der[:-9])
    assert "damaged" in read_chain(damaged + LEAF.pem).error
    assert read_chain(LEAF.pem + damaged).error is None and "damaged" in read_chain(LEAF.pem + damaged).flaw


def test_revoked_serials(openssl):
    crl = CA.revoke(LEAF)
    binary = openssl("crl -in crl -outform DER", crl=crl).decode("utf-8", "surrogateescape")
    assert read_crl(crl) == read_crl(binary) == {LEAF.certificate.serial}
    assert read_crl(CA.revoke()) == set()
    assert not any(map(read_crl, (crl[:99], LEAF.pem, DER)))
    assert read_crl(crl[:99]) is read_crl("") is None


def test_a_bad_public_key_is_a_clear_error():
    with pytest.raises(RaftmendError, match="public key"):
        key_id("é")


def test_damage_to_any_byte_neither_raises_nor_verifies():
    data = LEAF.certificate.der
    for position in range(len(data)):
        for mask in (0x01, 0x80):
            damaged = data[:position] + bytes([data[position] ^ mask]) + data[position + 1 :]
            for found in read_chain(armor("CERTIFICATE", damaged)).certificates:
                json.dumps(found.to_json())
                assert not verify([found], [CA.certificate], "serverAuth", pki.NOW).ok, position


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.sampled_from([LEAF.pem + CA.pem, DER]), st.integers(0, 1200), st.integers(0, 99), st.text(max_size=9))
def test_cut_or_garbled_text_is_explained(text, start, length, noise):
    garbled = text[:start] + noise + text[start + length :]
    chain, trust = read_chain(garbled), read_trust(garbled)
    assert bool(chain.certificates) != bool(chain.error)
    assert trust.certificates or trust.error or trust.flaw
    assert not read_crl(garbled)
