import contextlib
import random

import pytest

from plugins.module_utils._host.etcd import hpack
from plugins.module_utils._host.etcd.client import RequestFailed
from plugins.module_utils._host.etcd.rpc import Caller


def test_the_example_of_the_standard_is_read():
    """RFC 7541, C.4.3."""
    block = bytes.fromhex("828785bf408825a849e95ba97d7f8925a849e95bb8e8b4bf")
    assert hpack.spelled_out(block) == {"custom-key": "custom-value"}


@pytest.mark.parametrize("length", [0, 126, 127, 128, 255, 20000])
def test_a_token_of_any_length_is_sent_whole(length):
    assert hpack.spelled_out(hpack.encode({"token": "x" * length})) == {"token": "x" * length}


def test_any_bytes_are_read_or_refused():
    generator = random.Random(1)
    for _ in range(2000):
        with contextlib.suppress(ValueError):
            assert isinstance(hpack.spelled_out(generator.randbytes(generator.randrange(12))), dict)


def test_a_password_goes_to_no_server_that_cannot_be_verified():
    caller = Caller({"client_urls": ["https://127.0.0.1:9"]}, None, 1)
    with pytest.raises(RequestFailed, match="login was not sent"):
        caller._only_answer("Auth/Authenticate", {}, 1, secret=True)
