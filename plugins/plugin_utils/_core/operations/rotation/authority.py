"""Name a new CA after the old one, and choose the host that keeps it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from ...diagnosis.checks.cert.leaf_files import authority_lifetime
from ...formats.x509.certificate import Certificate
from ...formats.x509.template import Template
from ...inventory.options import Options
from ...model.pki import Trust
from ...plan.certificates.leaves import start_after
from ...plan.certificates.new_ca import new_ca_steps
from ...plan.types import Step
from .phases import RotationPhase
from .state import Rotation, next_paths


def steps_for(rotation: Rotation, hierarchy: list[Certificate], options: Options) -> Iterator[Step]:
    old = hierarchy[0]
    trust = _keeper(rotation, old)
    host, paths = trust.host, next_paths(posixpath.dirname(trust.file.path), hierarchy)
    # Under one name OpenSSL would not tell the two apart, where a leaf does not name its issuer's key.
    stem = re.sub(r"-\d{8}-\d{6}$", "", old.common_name)[:48] or "etcd-ca"
    template = Template.authority(f"{stem}-{host.now:%Y%m%d-%H%M%S}", authority_lifetime(old, options))
    now = min(service.host.now for service in rotation.services)
    key_type = "RSA 2048" if old.key_type == "RSA 1024" else old.key_type
    start = start_after(rotation.model, old, now)
    return new_ca_steps(host, paths, template, key_type, now, start, RotationPhase.PREPARE.id)


def _keeper(rotation: Rotation, old: Certificate) -> Trust:
    """A member's CA file, on a host that has the old key if there is one."""
    holders = {authority.host for authority in rotation.model.authorities if authority.certificate.key_id == old.key_id}
    own = [trust for trust in rotation.trusts if trust.role != "server"]
    return min(own, key=lambda trust: (old not in trust.roots, trust.host not in holders))
