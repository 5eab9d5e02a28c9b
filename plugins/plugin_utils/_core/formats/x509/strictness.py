"""What Go's parser took up to 1.22, and refuses from 1.23 on. OpenSSL takes all of it."""

from __future__ import annotations

from ...common.versions import Version
from . import fields
from .certificate import Certificate

STRICT_GO = Version(1, 23)
NEGATIVE_SERIAL = "has a negative serial number"
NEVER_CRITICAL = {
    fields.AUTHORITY_KEY_ID: "authority key identifier",
    fields.SUBJECT_KEY_ID: "subject key identifier",
    "1.3.6.1.5.5.7.1.1": "authority information access",
}


def parse_flaws(certificate: Certificate) -> list[str]:
    """Each is a clause that follows the certificate's name."""
    marked = [each.oid for each in certificate.extensions if each.critical and each.oid in NEVER_CRITICAL]
    flaws = [f"marks its {NEVER_CRITICAL[oid]} as critical" for oid in marked]
    return [NEGATIVE_SERIAL, *flaws] if certificate.serial < 0 else flaws
