import base64

import pytest

from plugins.module_utils._host.apply import keys
from plugins.module_utils._host.protocol import MakeKey, Sign
from plugins.module_utils._host.system.commands import Result

MESSAGE = base64.b64encode(b"tbs").decode()


@pytest.mark.parametrize(
    ("instruction", "needs"),
    [
        (Sign("it", {"path": "/ca.key"}, [MESSAGE, None]), "OpenSSL 3"),
        (MakeKey("k", "Ed25519"), "OpenSSL 1.1.1"),
        (Sign("it", {"path": "/ca.key"}, [MESSAGE, "sha256"]), None),
        (MakeKey("k", "RSA 2048"), None),
    ],
)
def test_a_failure_with_ed25519_names_the_openssl_that_it_needs(carry_out, monkeypatch, instruction, needs):
    monkeypatch.setattr(keys, "run", lambda *_args, **_options: Result(1, b"", "Option unknown\nUse -help"))
    said = str(carry_out(instruction))
    assert "Option unknown" in said
    assert needs in said if needs else "OpenSSL" not in said
