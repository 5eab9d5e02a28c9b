"""Files of certificates and keys: the public blocks and all markers, however they are damaged, and nothing else."""

import re

from .cuts import TOKEN, Cut, Cuts

_BASE64 = r"(?:[A-Za-z0-9+/=\s]|\\n)*"
_PART = re.compile(
    r"-----BEGIN (?:(?:TRUSTED |X509 )?CERTIFICATE(?: REQUEST)?|X509 CRL|PUBLIC KEY|(?:EC|DH) PARAMETERS|PKCS7)-----"
    # One that is cut short ends with its last line of base64.
    r"(?:" + _BASE64 + r"(?=-----END )|(?:\s*[A-Za-z0-9+/=]{64}(?!\S))*)"
    r"|PRIVATE KEY-----(?:\r?\n)?(?P<key>(?!\s*(?:-----|\Z)).+?)(?:\r?\n)?(?=-----(?:END|BEGIN) |\Z)"
    r"|-----(?:BEGIN|END) (?:[A-Z0-9 ]{0,40}?(?=PRIVATE KEY-----)|[A-Z0-9 ]{1,40}-----)|PRIVATE KEY-----|\ufeff",
    re.DOTALL,
)
_END_OF_KEY = re.compile(r"-----END [A-Z0-9 ]{0,40}PRIVATE KEY-----")


def read_pem_file(cuts: Cuts) -> None:
    text, at = cuts.text, 0
    while at < len(text):
        part = _PART.search(text, at)
        cuts.hide(at, part.start() if part else len(text), "")
        if not part:
            return
        if part.group("key") and not TOKEN.fullmatch(part.group("key")):
            cuts.cuts.append(Cut(part.start("key"), part.end("key"), "key", None))
        at = (_END_OF_KEY.match(text, part.start()) or part).end()
