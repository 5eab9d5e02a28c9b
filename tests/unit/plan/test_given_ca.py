from datetime import timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import rsa

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.common.versions import Version
from plugins.plugin_utils._core.discovery.build import build_model
from plugins.plugin_utils._core.formats.x509.template import Template
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.plan.certificates.given_ca import is_given_key, read_given_ca
from tests.unit import pki
from tests.unit.scene import Scene

ROOT = pki.authority("root")
MIDDLE = ROOT.intermediate("middle")
SIGNATURES_ONLY = x509.KeyUsage(True, False, False, False, False, False, False, False, False)


@pytest.fixture(scope="module")
def model():
    return build_model(Scene(members=1, apiservers=0).evidence())


def given(*chain, key=None):
    return Options(ca_cert="".join(each.pem for each in chain), ca_key=(key or chain[0]).key_pem)


def under(root):
    return given(root.intermediate(), root)


def test_a_key_alone_gives_no_ca(model):
    options = Options(ca_key=ROOT.key_pem)
    assert read_given_ca(model, options) is None
    assert not is_given_key(options)


def test_a_root_is_trusted_and_follows_no_leaf(model):
    found = read_given_ca(model, given(ROOT))
    assert (found.certificate, found.intermediates) == (ROOT.certificate, ())
    assert is_given_key(given(ROOT))
    assert not is_given_key(given(ROOT, key=MIDDLE))


def test_of_a_chain_only_the_signing_ca_is_trusted(model):
    lower = MIDDLE.intermediate("lower")
    found = read_given_ca(model, given(lower, MIDDLE, ROOT))
    assert (found.certificate, found.intermediates) == (lower.certificate, (lower.certificate, MIDDLE.certificate))


REFUSED = {
    "it holds no certificate. To read a file": Options(ca_cert="/etc/ca.pem", ca_key=ROOT.key_pem),
    "it is empty": Options(ca_cert="", ca_key=ROOT.key_pem),
    "damaged or cut short": Options(ca_cert=MIDDLE.pem + ROOT.pem[:200], ca_key=MIDDLE.key_pem),
    "holds a private key": Options(ca_cert=ROOT.pem + ROOT.key_pem),
    "needs raftmend_ca_key, the private key of CN=root": Options(ca_cert=ROOT.pem),
    "must be the text of a PEM private key": Options(ca_cert=ROOT.pem, ca_key="ca.key"),
    "is not the key of CN=root": given(ROOT, key=pki.authority()),
    "It is the key of CN=middle": given(ROOT, MIDDLE, key=MIDDLE),
    "Append its issuer, CN=root": given(MIDDLE),
    "follows CN=middle, and is not its issuer": given(MIDDLE, pki.authority("root")),
    "CN=node1 signs certificates without the basic constraint": given(ROOT.issue(), ROOT),
    "without the key usage keyCertSign": given(pki.authority(extensions=[(SIGNATURES_ONLY, True)])),
    "lacks the extended key usage clientAuth": under(pki.authority(usages=["serverAuth"])),
    "at most 0 intermediate": under(pki.authority(ca=None, extensions=[(x509.BasicConstraints(True, 0), True)])),
    "RSA key of 1024 bits": given(pki.authority(key=rsa.generate_private_key(65537, 1024))),
    "CN=etcd-ca expired at": given(pki.authority(days=-1)),
    "CN=old expires at .* within 30 days": under(pki.authority("old", days=20)),
    "is not valid before .* on node1 it is": given(pki.authority(starts=1)),
}


@pytest.mark.parametrize("why", REFUSED)
def test_a_ca_that_cannot_serve_is_refused(model, why):
    with pytest.raises(RaftmendError, match=why) as refusal:
        read_given_ca(model, REFUSED[why])
    assert "-----" not in str(refusal.value)


def test_the_oldest_program_decides_on_the_kind_of_key():
    model, options = build_model(Scene(members=1).evidence()), given(pki.authority(key=pki.new_key("ed25519")))
    assert read_given_ca(model, options)
    model.apiservers[0].go = Version(1, 12)
    with pytest.raises(RaftmendError, match="a key that Go cannot use"):
        read_given_ca(model, options)


def test_name_constraints_anywhere_in_the_chain_are_named(model):
    root = pki.authority("root", extensions=[(x509.NameConstraints([x509.DNSName("corp.test")], None), True)])
    found = read_given_ca(model, under(root))

    def why(*sans):
        return list(found.why_not_sign(Template.new("node1", None, sans, (), timedelta(days=1))))

    assert why("node1.corp.test", "192.0.2.1") == []
    assert why("node1.corp.test", "localhost") == ["The name constraints of CN=root forbid localhost."]
