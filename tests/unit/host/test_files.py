import json
import os

import pytest
from cryptography.hazmat.primitives import serialization

from plugins.module_utils._host.system.files import MAX_FILE_BYTES, read_text_file
from plugins.module_utils._host.system.logs import MAX_LINE_LENGTH, MAX_LINES, read_log
from plugins.module_utils._host.system.pki import read_pki_file
from plugins.plugin_utils._core.formats.x509.certificate import key_id
from tests.unit import pki


def huge(path):
    with open(path, "wb") as stream:
        stream.truncate(1000 * MAX_FILE_BYTES)


@pytest.mark.parametrize("read", [read_text_file, read_pki_file])
@pytest.mark.parametrize(
    ("make", "why"),
    [
        (os.mkfifo, "is a FIFO"),
        (os.mkdir, "is a directory"),
        (lambda path: os.symlink("/dev/zero", path), "is a device"),
        (lambda path: os.symlink(path, path), "is a symlink loop"),
        (lambda path: os.symlink("gone", path), "is a broken symlink"),
        (lambda path: None, "does not exist"),
        (huge, "is larger than the limit"),
    ],
)
def test_what_is_no_file_is_refused_by_name(tmp_path, read, make, why):
    make(tmp_path / "file")
    assert read(str(tmp_path / "file"))["error"].startswith(why)


def test_bytes_that_are_not_utf8_survive_the_trip(tmp_path):
    data = b"ETCD_NAME=caf\xe9\n"
    (tmp_path / "env").write_bytes(data)
    facts = json.loads(json.dumps(read_text_file(str(tmp_path / "env"))))
    assert facts["text"].encode("utf-8", "surrogateescape") == data


def test_a_key_shows_only_its_public_half(tmp_path):
    leaf = pki.authority().issue()
    (tmp_path / "key").write_text(leaf.key_pem)
    facts = read_pki_file(str(tmp_path / "key"))
    assert key_id(facts["public_key"]) == leaf.certificate.key_id
    assert leaf.key_pem.splitlines()[1] not in json.dumps(facts)


@pytest.mark.parametrize("read", [read_text_file, read_pki_file])
@pytest.mark.parametrize("kind", ["ec", "ed25519"])
def test_a_key_in_der_stays_on_the_host(tmp_path, read, kind):
    der = (serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "key").write_bytes(pki.new_key(kind).private_bytes(*der))
    assert not read(str(tmp_path / "key")).get("text")


def test_an_encrypted_key_asks_for_no_password(tmp_path):
    locked = (serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(b"x"))
    (tmp_path / "key").write_bytes(pki.new_key().private_bytes(serialization.Encoding.PEM, *locked))
    assert read_pki_file(str(tmp_path / "key"))["key_error"] == "encrypted"


def test_a_log_tail_is_bounded(tmp_path):
    with open(tmp_path / "0.log", "wb") as stream:
        stream.seek(2 << 30)
        stream.write(b"\n" + b"old\n" * 5000 + b"\xff" * 9000 + b"\nlast\n")
    lines = read_log({"files": [str(tmp_path / "*.log")]})
    assert len(lines) <= MAX_LINES
    assert lines[-1] == "last"
    assert max(map(len, lines)) == MAX_LINE_LENGTH
