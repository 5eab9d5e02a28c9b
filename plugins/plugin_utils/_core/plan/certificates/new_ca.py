"""The steps that make a new CA. Its key is made on the host that keeps it, and signs its own certificate there."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime

from .....module_utils._host.protocol import FileChange, MakeKey, Sign, WriteFiles
from ...formats.x509.template import Template
from ...model.host import Host
from ..diffs import describe, key_diff
from ..types import Diff, Step
from .signing import CertificateText, Output, SigningRequest


def new_ca_steps(
    host: Host, paths: tuple[str, str], template: Template, key_type: str, now: datetime, start: datetime, reason: str
) -> Iterator[Step]:
    """`paths` are those of the certificate and the key. Neither may exist."""
    (cert, key), reasons = paths, (reason,)
    order = SigningRequest(cert, template, Output(key), None, now, start=start)
    make_key = MakeKey(key, key_type)
    yield Step(host.name, "make the new CA's key, which stays on the cluster's hosts", (make_key,), reasons)
    sign = Sign(cert, {"staged": key}, order)
    yield Step(host.name, "sign the new CA's certificate", (sign,), reasons)
    new_key = FileChange(key, expect=None, key={"staged": key}, findings=reasons)
    write = WriteFiles([new_key, FileChange(cert, expect=None, text=CertificateText(order, ""), findings=reasons)])
    described = describe(template.name, template.name, (), None, host.now + template.lifetime)
    diffs = (Diff(cert, "", described), key_diff(key, "a new private key, made on this host"))
    yield Step(host.name, f"write {cert} and its key", (write,), reasons, diffs, "nothing restarts")
