# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: missing_sans
short_description: List the names that Go would not accept a certificate for
version_added: 0.1.0
author: The raftmend.etcd maintainers (@raftmend)
description:
  - Applies the host name check of etcd, etcdctl and kube-apiserver, which is stricter than OpenSSL's.
  - The common name does not count, an address needs an IP SAN, and a wildcard stands for one whole first label.
  - Only the first certificate in the text is judged. Its dates and its issuer are not.
positional: names
options:
  _input:
    description: The certificate, as PEM text.
    type: str
    required: true
  names:
    description: Host names and IP addresses, without a scheme or a port. One string is split at its commas.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Read the member's certificate
  ansible.builtin.slurp:
    src: /etc/ssl/etcd/ssl/member-{{ inventory_hostname }}.pem
  register: certificate

- name: Check that it covers the names that clients dial
  ansible.builtin.assert:
    that: certificate.content | b64decode | raftmend.etcd.missing_sans([inventory_hostname, '127.0.0.1']) == []
"""

RETURN = r"""
_value:
  description: The names that the certificate does not cover, in the order given.
  type: list
  elements: str
"""

import re
from collections.abc import Callable, Iterable, Mapping

from ansible.errors import AnsibleFilterError


def missing_sans(text: object, names: object) -> list[str]:
    # Imported here so that a missing library breaks this filter alone, with advice.
    try:
        from ..plugin_utils._core.formats.x509 import names as rules
        from ..plugin_utils._core.formats.x509.pem import read_chain
    except ImportError as error:
        raise AnsibleFilterError(f"missing_sans: {error}. Run: pip install 'cryptography>=41'") from None

    if not isinstance(text, str):
        raise AnsibleFilterError(f"missing_sans takes PEM text, not {text!r:.60}.")
    bundle = read_chain(str(text))
    if not bundle.intended:
        raise AnsibleFilterError(f"missing_sans cannot read the certificate: {bundle.error}.")
    return rules.missing_sans(bundle.intended[0], _as_names(names))


def _as_names(names: object) -> list[str]:
    if isinstance(names, str):
        names = [name.strip() for name in names.split(",")]
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, Mapping) else [names]
    for name in listed:
        if not isinstance(name, str) or not name or "/" in name or name.count(":") == 1 or "]:" in name:
            raise AnsibleFilterError(
                f"missing_sans takes host names and IP addresses, without a scheme or a port, not {name!r:.60}."
            )
        if re.search(r"[,\s]", name):
            raise AnsibleFilterError(f"missing_sans takes one name in each item, without spaces, not {name!r:.60}.")
    return [str(name) for name in listed]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"missing_sans": missing_sans}
