"""Which lists a release of etcd can read, and on which ports it applies them."""

import base64

import pytest

from plugins.plugin_utils._core.formats.x509 import der
from plugins.plugin_utils._core.formats.x509.certificate import armor
from plugins.plugin_utils._core.plan.certificates.leaves import why_key_must_go
from tests.unit.scene import Scene, outline

CRL = "/etc/kubernetes/pki/etcd/list.crl"
APART = {"listen-client-http-urls": "https://127.0.0.1:2382"}


def in_der(pem):
    return base64.b64decode("".join(pem.splitlines()[1:-1]))


def as_version_1(data):
    signed, *rest = der.read(data).children()
    return der.sequence(der.sequence(*(part.raw for part in signed.children()[1:])), *(part.raw for part in rest))


FORMS = {
    "PEM": lambda pem: pem,
    "PEM, version 1": lambda pem: armor("X509 CRL", as_version_1(in_der(pem))),
    "DER": lambda pem: in_der(pem).decode(errors="surrogateescape"),
    "DER, version 1": lambda pem: as_version_1(in_der(pem)).decode(errors="surrogateescape"),
}


def with_list(etcd, form="PEM", revoked=False, settings=()):
    scene = Scene("kubeadm", members=1, etcd=etcd)
    node = scene["node1"]
    leaf = node.reissue(node.paths.apiserver_cert) if revoked else scene.ca.issue()
    node.write(CRL, FORMS[form](scene.ca.revoke(leaf)))
    node.set({"client-crl-file": CRL, **dict(settings)})
    node.start()
    return scene


def about_lists(scene, **options):
    return [each for each in scene.findings(**options) if each.id in ("cert.crl_file", "cert.revoked")]


@pytest.mark.parametrize("form", FORMS)
def test_3_5_reads_every_form(form):
    assert with_list("3.5.33", form).findings() == []


def test_3_6_reads_der_of_version_2():
    assert with_list("3.6.0", "DER").findings() == []
    assert with_list("3.5.33", "DER").findings(target_version="3.6.14") == []


@pytest.mark.parametrize(
    ("form", "words", "advised"),
    [
        ("PEM", "is PEM", f"`openssl crl -in {CRL} -outform DER -out {CRL}.der && cp {CRL}.der {CRL}`"),
        ("PEM, version 1", "version 1", "crlnumber"),
        ("DER, version 1", "version 1", "crlnumber"),
    ],
)
def test_any_other_form_shuts_everybody_out_of_3_6(form, words, advised):
    now, ahead = with_list("3.6.0", form).finding(), with_list("3.5.33", form).finding(target_version="3.6.14")
    assert (outline(now), outline(ahead)) == tuple(
        f"cert.crl_file {each} node1 advice" for each in ("critical", "warning")
    )
    for finding in (now, ahead):
        assert words in finding.summary and advised in finding.fix.text
    assert not ahead.breaks


@pytest.mark.parametrize(
    ("etcd", "refused"),
    [("3.4.45", False), ("3.5.31", False), ("3.5.32", True), ("3.6.12", False), ("3.6.13", True), ("3.7.0", True)],
)
def test_a_port_for_grpc_alone_ignored_the_list(etcd, refused):
    scene = with_list(etcd, "DER", revoked=True, settings=APART)
    (finding,) = about_lists(scene)
    assert outline(finding) == f"cert.revoked {'critical' if refused else 'warning'} node1 advice"
    assert ("still gets in" in finding.summary) is not refused
    assert ("refused" in dict(finding.evidence)) is refused
    model = scene.diagnose().model
    assert why_key_must_go(model, model.apiservers[0].identities["apiserver"])


def test_there_a_lost_list_shuts_only_the_http_port():
    scene = with_list("3.5.16", settings=APART)
    scene["node1"].remove(CRL)
    (finding,) = about_lists(scene)
    assert outline(finding) == "cert.crl_file warning node1 advice"
    assert "HTTP clients" in finding.summary
