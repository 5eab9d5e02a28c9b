import json

import pytest

from plugins.module_utils._host.protocol import FileChange, MakeKey, MakeRecipient, SealKey, Sign, WriteFiles
from plugins.module_utils._host.redaction.redact import redact
from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.formats.x509.certificate import key_id
from plugins.plugin_utils._core.formats.x509.issue import Template
from plugins.plugin_utils._core.plan.certificates.signing import SigningRequest, StepOutputs, private_key_id, resolve
from tests.unit import pki


def signed(carry_out, path, ca):
    leaf, step_outputs = ca.issue(), StepOutputs()
    order = SigningRequest("it", Template.like(leaf.certificate), leaf.public_key_pem, ca.certificate, pki.NOW)
    instruction = Sign("it", {"path": str(path)}, order)
    step_outputs.outputs = carry_out(resolve(instruction, step_outputs, None))["outputs"]
    return order.certificate(step_outputs, None)


@pytest.mark.parametrize("kind", ["rsa", "ec", "ed25519"])
def test_openssl_signs_for_every_kind_of_ca(carry_out, etc, kind):
    ca = pki.authority(key=pki.new_key(kind))
    (etc / "ca.key").write_text(ca.key_pem)
    assert signed(carry_out, etc / "ca.key", ca).signed_by(ca.certificate)


def test_a_signature_by_another_key_never_becomes_a_certificate(carry_out, etc):
    (etc / "ca.key").write_text(pki.authority().key_pem)
    with pytest.raises(RaftmendError, match="does not belong"):
        signed(carry_out, etc / "ca.key", pki.authority())


@pytest.mark.parametrize("kind", ["RSA 2048", "EC P-384", "Ed25519"])
def test_a_new_key_is_installed_and_copied_without_ever_being_in_an_answer(carry_out, etc, kind):
    old = pki.authority().issue()
    combined, copy = etc / "both.pem", etc / "copy.key"
    combined.write_text(old.key_pem + old.pem)
    made = carry_out(MakeKey("k", kind), MakeRecipient("to"))
    sealed = carry_out(SealKey("it", {"staged": "k"}, made["outputs"]["to"]))
    changes = [
        FileChange(str(copy), key={"sealed": sealed["outputs"]["it"]}),
        FileChange(str(combined), text=redact(combined.read_text())[0], key={"staged": "k"}),
    ]
    carry_out(WriteFiles(changes))
    assert combined.read_text() == copy.read_text() + old.pem
    assert private_key_id(copy.read_text()) == key_id(made["outputs"]["k"])
    assert copy.stat().st_mode & 0o777 == 0o600
    assert copy.read_text().split("\n")[1] not in json.dumps([made, sealed])


@pytest.mark.parametrize("cut", [slice(0, 90), slice(0, -8)], ids=["in the body", "in the last line"])
def test_a_key_that_was_cut_short_is_replaced_whole(carry_out, etc, cut):
    old, path = pki.authority().issue(), etc / "both.pem"
    path.write_text(old.pem + old.key_pem[cut])
    carry_out(MakeKey("k", "EC P-256"))
    change = FileChange(str(path), text=redact(path.read_text())[0], key={"staged": "k"})
    carry_out(WriteFiles([change]))
    assert path.read_text().startswith(old.pem) and path.read_text().count("BEGIN PRIVATE KEY") == 1
    assert private_key_id(path.read_text()) != old.certificate.key_id
