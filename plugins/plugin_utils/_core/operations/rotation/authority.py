"""The steps that make a new CA. Its key is made on the host that keeps it, and signs its own certificate there."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from .....module_utils._host.protocol import FileChange, MakeKey, Sign, WriteFiles
from ...diagnosis.checks.cert.leaf_files import authority_lifetime
from ...formats.x509.certificate import Certificate
from ...formats.x509.template import Template
from ...inventory.options import Options
from ...model.pki import Trust
from ...plan.certificates.leaves import start_after
from ...plan.certificates.signing import CertificateText, Output, SigningRequest
from ...plan.diffs import describe, key_diff
from ...plan.types import Diff, Step
from .phases import RotationPhase
from .state import Rotation, next_paths


def steps_for(rotation: Rotation, old: Certificate, options: Options) -> Iterator[Step]:
    trust = _keeper(rotation, old)
    host, reasons = trust.host, (RotationPhase.PREPARE.id,)
    cert, key = next_paths(posixpath.dirname(trust.file.path), old)
    # Under one name OpenSSL would not tell the two apart, where a leaf does not name its issuer's key.
    stem = re.sub(r"-\d{8}-\d{6}$", "", old.common_name)[:48] or "etcd-ca"
    template = Template.authority(f"{stem}-{host.now:%Y%m%d-%H%M%S}", authority_lifetime(old, options))
    now = min(service.host.now for service in rotation.services)
    order = SigningRequest(cert, template, Output(key), None, now, start=start_after(rotation.model, old, now))

    make_key = MakeKey(key, "RSA 2048" if old.key_type == "RSA 1024" else old.key_type)
    yield Step(host.name, "make the new CA's key, which stays on the cluster's hosts", (make_key,), reasons)
    sign = Sign(cert, {"staged": key}, order)
    yield Step(host.name, "sign the new CA's certificate", (sign,), reasons)
    new_key = FileChange(key, expect=None, key={"staged": key}, findings=reasons)
    write = WriteFiles([new_key, FileChange(cert, expect=None, text=CertificateText(order, ""), findings=reasons)])
    described = describe(template.name, template.name, (), None, host.now + template.lifetime)
    diffs = (Diff(cert, "", described), key_diff(key, "a new private key, made on this host"))
    yield Step(host.name, f"write {cert} and its key", (write,), reasons, diffs, "nothing restarts")


def _keeper(rotation: Rotation, old: Certificate) -> Trust:
    """A member's CA file, on a host that has the old key if there is one."""
    holders = {authority.host for authority in rotation.model.authorities if authority.certificate.key_id == old.key_id}
    own = [trust for trust in rotation.trusts if trust.role != "server"]
    return min(own, key=lambda trust: (old not in trust.roots, trust.host not in holders))
