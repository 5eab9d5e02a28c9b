"""What the checks of leaves' and of CAs' dates share."""

from __future__ import annotations

from collections.abc import Hashable
from datetime import datetime, timedelta

from ....common.finding_kinds import Severity
from ....common.wording import duration_text
from ....formats.x509.certificate import Certificate, format_time
from ....inventory.options import Options

ERRORS = ("certificate has expired or is not yet valid", "remote error: tls: expired certificate")


def bites(certificate: Certificate, now: datetime) -> bool:
    return not certificate.not_before <= now <= certificate.not_after


def is_near(certificate: Certificate, now: datetime, options: Options) -> bool:
    return bites(certificate, now) or certificate.not_after - now < timedelta(days=options.warning_days)


def severity_of(certificate: Certificate, now: datetime, options: Options) -> Severity:
    urgent = bites(certificate, now) or certificate.not_after - now < timedelta(days=options.critical_days)
    return Severity.CRITICAL if urgent else Severity.WARNING


def when(certificate: Certificate, now: datetime) -> str:
    if now < certificate.not_before:
        return f"is not valid for another {duration_text(certificate.not_before - now)}"
    left = duration_text(certificate.not_after - now)
    return f"expired {left} ago" if now > certificate.not_after else f"expires in {left}"


def span(certificate: Certificate) -> str:
    return f"from {format_time(certificate.not_before)} to {format_time(certificate.not_after)}"


def signs(authority: Certificate) -> Hashable:
    """The capability "certificates from this CA are valid"."""
    return "signs", authority.key_id
