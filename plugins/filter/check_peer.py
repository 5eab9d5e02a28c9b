# Copyright (c) The raftmend.etcd maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: check_peer
short_description: Tell why etcd turns a peer away, from its certificate and log lines
version_added: 0.1.0
author: The raftmend.etcd maintainers (@raftmend)
description:
  - Applies etcd's check of the address that a peer dials from, the one behind C(does not match any of DNSNames).
  - It gives the verdict of C(cert.peer_source) for members that Ansible cannot log in to, such as an operator's pods.
  - It looks nothing up. Pass what the accepting member's resolver answers, if you know it.
positional: log
options:
  _input:
    description: The peer certificate of the member that dials, as PEM text.
    type: str
    required: true
  log:
    description: The log of the member that accepts, as text or as a list of lines.
    type: raw
    required: true
  ptr:
    description: For each address, the names that a reverse lookup gives.
    type: dict
  resolved:
    description: For each DNS name of the certificate, its addresses.
    type: dict
  version:
    description: The accepting member's release. Without it, a current one.
    type: str
"""

EXAMPLES = r"""
- name: See why a pod cannot join
  ansible.builtin.debug:
    msg: "{{ certificate | raftmend.etcd.check_peer(log, ptr={'10.2.0.7': ['10-2-0-7.etcd.default.svc']}) }}"
  vars:
    log: 'rejected connection from "10.2.0.7:41234" (tls: "10.2.0.7" does not match any of DNSNames ["*.etcd.svc"])'
    certificate: "{{ lookup('ansible.builtin.pipe', make_one) }}"
    make_one: >-
      openssl req -x509 -newkey rsa:2048 -nodes -keyout /dev/null -subj /CN=peer -addext 'subjectAltName=DNS:*.etcd.svc'
"""

RETURN = r"""
_value:
  description: One entry for each address that the log or O(ptr) names.
  type: list
  elements: dict
  contains:
    source:
      description: The address that the peer dials from.
      type: str
    verdict:
      description:
        - V(accepted), V(ptr_only), V(intermittent) or V(rejected).
        - V(unknown) where the lines are about another certificate, and O(ptr) lacks the address.
      type: str
    lines:
      description: How many lines reject this certificate from this address.
      type: int
    lookups:
      description: What the lookups returned.
      type: list
      elements: str
    matching_sans:
      description: The DNS SANs that would match the PTR answer.
      type: list
      elements: str
    matching_record:
      description: A PTR record that would match the SANs, if there is one.
      type: str
    fix:
      description: What to do, unless the peer is accepted.
      type: str
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleFilterError


def check_peer(
    text: object, log: object, ptr: object = None, resolved: object = None, version: object = None
) -> list[dict[str, Any]]:
    # Imported here so that a missing library breaks this filter alone, with advice.
    try:
        from ..plugin_utils._core.common.versions import find_version
        from ..plugin_utils._core.diagnosis.checks.cert.peer_rejections import judge_lines
        from ..plugin_utils._core.formats.x509.names import as_address
        from ..plugin_utils._core.formats.x509.pem import read_chain
    except ImportError as error:
        raise AnsibleFilterError(f"check_peer: {error}. Run: pip install 'cryptography>=41'") from None

    bundle = read_chain(str(text))
    if not bundle.intended:
        raise AnsibleFilterError(f"check_peer cannot read the certificate: {bundle.error}.")
    release = find_version(str(version))
    if version is not None and not release:
        raise AnsibleFilterError(f"check_peer: version must be a release such as 3.5.16, not {version!r:.60}.")
    pointers = {}
    for key, names in _table("ptr", ptr).items():
        if not (address := as_address(key)):
            raise AnsibleFilterError(f"check_peer: the keys of ptr must be IP addresses, not {key!r:.60}.")
        pointers[address] = names
    return judge_lines(bundle.intended[0], _lines("log", log), pointers, _table("resolved", resolved), release)


def _lines(what: str, value: object) -> list[str]:
    items = value.splitlines() if isinstance(value, str) else value
    if not isinstance(items, Sequence) or not all(isinstance(item, str) for item in items):
        raise AnsibleFilterError(f"check_peer: {what} must be text or a list of texts, not {value!r:.60}.")
    return [str(item) for item in items]


def _table(what: str, value: object) -> dict[str, list[str]]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise AnsibleFilterError(f"check_peer: {what} must be a dictionary, not {value!r:.60}.")
    return {str(key): _lines(f"each value of {what}", items) for key, items in value.items()}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"check_peer": check_peer}
