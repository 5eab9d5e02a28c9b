"""The cipher suite names that etcd knows, and OpenSSL's names for them."""

from __future__ import annotations

from .table import Table

_BY_OPENSSL_NAME = {
    "RC4-SHA": "TLS_RSA_WITH_RC4_128_SHA",
    "DES-CBC3-SHA": "TLS_RSA_WITH_3DES_EDE_CBC_SHA",
    "AES128-SHA": "TLS_RSA_WITH_AES_128_CBC_SHA",
    "AES256-SHA": "TLS_RSA_WITH_AES_256_CBC_SHA",
    "AES128-SHA256": "TLS_RSA_WITH_AES_128_CBC_SHA256",
    "AES128-GCM-SHA256": "TLS_RSA_WITH_AES_128_GCM_SHA256",
    "AES256-GCM-SHA384": "TLS_RSA_WITH_AES_256_GCM_SHA384",
    "ECDHE-RSA-DES-CBC3-SHA": "TLS_ECDHE_RSA_WITH_3DES_EDE_CBC_SHA",
} | {
    f"ECDHE-{key}-{openssl}": f"TLS_ECDHE_{key}_WITH_{go}"
    for key in ("RSA", "ECDSA")
    for openssl, go in (
        ("RC4-SHA", "RC4_128_SHA"),
        ("AES128-SHA", "AES_128_CBC_SHA"),
        ("AES256-SHA", "AES_256_CBC_SHA"),
        ("AES128-SHA256", "AES_128_CBC_SHA256"),
        ("AES128-GCM-SHA256", "AES_128_GCM_SHA256"),
        ("AES256-GCM-SHA384", "AES_256_GCM_SHA384"),
        ("CHACHA20-POLY1305", "CHACHA20_POLY1305"),
    )
}
_TLS13 = frozenset({"TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"})
_LATER_SPELLINGS = {f"{name}_SHA256": name for name in _BY_OPENSSL_NAME.values() if name.endswith("POLY1305")}


def known_ciphers(table: Table) -> frozenset[str]:
    """Early releases have a list of their own; later ones ask Go."""
    names = frozenset(_BY_OPENSSL_NAME.values())
    return names.union(_TLS13, _LATER_SPELLINGS) if table.since((3, 4, 22), (3, 5, 6)) else names


def go_cipher_name(name: str) -> str:
    """The spelling that every release takes. Empty for a TLS 1.3 suite, which Go always offers anyway."""
    name = name.upper()
    return "" if name in _TLS13 else _BY_OPENSSL_NAME.get(name) or _LATER_SPELLINGS.get(name, name)
