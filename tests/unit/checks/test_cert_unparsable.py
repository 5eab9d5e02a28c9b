"""Certificates that Go stopped parsing with 1.23."""

import subprocess
import tempfile

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.x509.oid import AuthorityInformationAccessOID

from plugins.plugin_utils._core.formats.x509.issue import Template, fits, sign_with, to_be_signed
from plugins.plugin_utils._core.formats.x509.pem import read_chain
from tests.unit import pki
from tests.unit.scene import ENV, Scene, outline

ACCESS = x509.AccessDescription(AuthorityInformationAccessOID.OCSP, x509.UniformResourceIdentifier("http://a.test"))
MARKED = {
    "authority key identifier": x509.AuthorityKeyIdentifier(b"a", None, None),
    "subject key identifier": x509.SubjectKeyIdentifier(b"a"),
    "authority information access": x509.AuthorityInformationAccess([ACCESS]),
}


def with_negative_serial(identity, issuer):
    """cryptography refuses to make one."""
    draft = x509.CertificateSigningRequestBuilder(identity.x509.subject)
    for extension in identity.x509.extensions:
        draft = draft.add_extension(extension.value, extension.critical)
    request = draft.sign(identity.key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    with tempfile.NamedTemporaryFile("w") as signer:
        signer.write(issuer.pem + issuer.key_pem)
        signer.flush()
        options = ["-copy_extensions", "copy", "-days", "365", "-set_serial", "-5", "-CA", signer.name]
        pem = subprocess.run(["openssl", "x509", "-req", *options], input=request, capture_output=True, check=True)
    return pem.stdout.decode()


def negative(role, layout="kubespray", **shape):
    scene = Scene(layout, **shape)
    node = scene["node1"]
    path = getattr(node.paths, role)
    node.write(path, with_negative_serial(node.reissue(path), scene.ca))
    return scene


def found(scene, **options):
    evidence = scene.evidence()
    for entry in evidence["hosts"].values():
        # openssl dates a certificate from this second.
        entry["found"]["time"] += 3600
        entry["visit"] = {name: time + 3600 for name, time in entry["visit"].items()}
    return [outline(each) for each in scene.diagnose(evidence, **options).findings if each.id.startswith("cert.")]


@pytest.mark.parametrize(
    ("etcd", "severity"),
    [("3.4.35", "info"), ("3.4.36", "critical"), ("3.5.18", "info"), ("3.5.19", "critical"), ("3.6.0", "critical")],
)
def test_a_negative_serial_number_goes_by_the_release_and_not_by_its_compiler(etcd, severity):
    assert found(negative("server_cert", etcd=etcd, apiservers=0)) == [f"cert.unparsable {severity} node1 automatic"]


def test_an_upgrade_is_warned_of():
    scene = negative("server_cert", etcd="3.5.16", apiservers=0)
    assert found(scene, target_version="3.5.21") == ["cert.unparsable warning node1 automatic"]


@pytest.mark.parametrize(("kubernetes", "severity"), [("1.31.4", "info"), ("1.32.0", "critical")])
@pytest.mark.parametrize("role", ["server_cert", "apiserver_cert"])
def test_kube_apiserver_parses_its_own_and_the_servers(role, kubernetes, severity):
    assert found(negative(role, "kubeadm", kubernetes=kubernetes)) == [f"cert.unparsable {severity} node1 automatic"]


def test_go_can_be_told_to_take_it():
    scene = negative("server_cert", etcd="3.5.21", members=1, apiservers=0)
    scene["node1"].write(ENV, scene["node1"].read(ENV) + "GODEBUG=a=1,x509negativeserial=1\n")
    assert found(scene) == ["cert.unparsable info node1 automatic"]


@pytest.mark.parametrize("name", MARKED)
def test_a_critical_extension_explains_a_member_that_does_not_start(name):
    scene = Scene(apiservers=0)
    node = scene["node2"]
    node.reissue(node.paths.server_cert, extensions=[(MARKED[name], False)])
    assert scene.findings() == []
    node.reissue(node.paths.server_cert, extensions=[(MARKED[name], True)])
    node.crash()
    finding = scene.finding()
    assert outline(finding) == "cert.unparsable critical node2 automatic"
    assert name in finding.summary


def test_one_in_a_ca_file_stops_etcd_though_it_signed_nothing():
    scene = Scene(apiservers=0)
    odd = pki.authority("odd", extensions=[(MARKED["subject key identifier"], True)])
    scene["node2"].write(scene["node2"].paths.ca, scene.ca.pem + odd.pem)
    scene["node2"].crash()
    finding = scene.finding()
    assert outline(finding) == "cert.unparsable critical node2 advice"
    assert "CN=odd" in finding.summary


@pytest.mark.parametrize("name", [*MARKED, "serial"])
def test_none_is_accepted_from_an_outside_ca_and_none_is_issued(name):
    ca = pki.authority()
    leaf = ca.issue(extensions=[(MARKED[name], True)] if name in MARKED else [])
    (old,) = read_chain(leaf.pem if name in MARKED else with_negative_serial(leaf, ca)).certificates
    template, later = Template.like(old), pki.NOW + (old.not_after - pki.NOW) / 2
    new = sign_with(to_be_signed(template, leaf.public_key_pem, ca.certificate, pki.NOW), ca.key_pem)
    (reason,) = fits([old], template, leaf.public_key_pem, [ca.certificate], later)
    assert name in reason
    assert fits([new], template, leaf.public_key_pem, [ca.certificate], later) == []
