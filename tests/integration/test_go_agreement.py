"""Certificates that Go and Python judge differently, put to real etcd and to us.

Each case runs one etcd and one etcdctl in a private network namespace. The host code then reads the same files and
tries the same connection, on the oldest and the newest Python, and the diagnosis must come to Go's verdict.
"""

import json
import re
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from plugins.plugin_utils._core.common.finding_kinds import Severity
from tests.lab import binaries, machine
from tests.lab.controller import CHECKOUT
from tests.unit import pki
from tests.unit.scene import Scene

pytestmark = [
    pytest.mark.skipif(bool(machine.why_unusable()), reason="needs root, for a network namespace"),
    pytest.mark.minutes(2),
]

PYTHONS = ("3.6", "3.13")
URL = "https://localhost:2379"
DIRECTORY = "/etc/kubernetes/pki/etcd"
NAMES = ["localhost", "127.0.0.1", "203.0.113.11"]
SERVER = {"cert-file": "server.crt", "key-file": "server.key", "trusted-ca-file": "clients.crt"}
CLIENT = {"etcd-certfile": "client.crt", "etcd-keyfile": "client.key", "etcd-cafile": "servers.crt"}
ETCDCTL = {"etcd-certfile": "--cert", "etcd-keyfile": "--key", "etcd-cafile": "--cacert"}
HOST_CODE = """
import json, os, sys
from plugins.module_utils._host.system.pki import read_pki_file
from plugins.module_utils._host.etcd.probe import probe
url, credentials = json.loads(sys.argv[1])
files = {name: read_pki_file(name) for name in os.listdir(".") if os.path.isfile(name)}
print(json.dumps({"files": files, "link": url and probe(url, "client", credentials, 60)}))
"""
WORKS, REFUSED, NO_START = "works", "is refused", "does not start"
BOM = "\ufeff"

# Like kubespray's: no key usage, and basic constraints that are not critical. Python 3.13 refuses it.
CA = pki.authority(ca=None, key=pki.new_key("rsa"), extensions=[(x509.BasicConstraints(True, None), False)])
OTHER, NAMESAKE, MIDDLE = pki.authority("other"), pki.authority(), CA.intermediate()


def leaf(issuer=CA, name="node1", **options):
    return issuer.issue(name, **{"sans": NAMES, **options})


def pair(role, identity, *chain):
    return {f"{role}.crt": "".join(each.pem for each in (identity, *chain)), f"{role}.key": identity.key_pem}


def trust(text):
    return {"clients.crt": text, "servers.crt": text}


def under(ca):
    return trust(ca.pem) | pair("server", leaf(ca)) | pair("client", leaf(ca, "client"))


def signed_with_sha1(identity, issuer):
    """cryptography no longer makes such a signature."""
    draft = x509.CertificateSigningRequestBuilder(identity.x509.subject).sign(identity.key, hashes.SHA256())
    request = draft.public_bytes(serialization.Encoding.PEM)
    with tempfile.NamedTemporaryFile("w") as signer:
        signer.write(issuer.pem + issuer.key_pem)
        signer.flush()
        command = ["openssl", "x509", "-req", "-sha1", "-days", "365", "-set_serial", "7", "-CA", signer.name]
        pem = subprocess.run(command, input=request, capture_output=True, check=True).stdout
    return pki.Identity(x509.load_pem_x509_certificate(pem), identity.key)


def encrypted(identity, form):
    lock = serialization.BestAvailableEncryption(b"secret")
    return {"server.key": identity.key.private_bytes(serialization.Encoding.PEM, form, lock)}


def short_key():
    return rsa.generate_private_key(65537, 1024)


@dataclass(frozen=True)
class Case:
    # By name; None removes one.
    files: dict
    outcome: str = WORKS
    finding: str | None = None
    settings: dict = field(default_factory=dict)
    etcd: str = "3.5"
    # The etcdctl that stands in for kube-apiserver, and a Kubernetes of its age.
    client: tuple = ("3.5", "1.34.3")


GOOD, CALLER = leaf(), leaf(name="client")
STOCK = trust(CA.pem) | pair("server", GOOD) | pair("client", CALLER) | {"ca.key": CA.key_pem}
SHA1 = pair("client", signed_with_sha1(CALLER, CA))
OLD_CLIENT = ("3.3", "1.15.0")
NO_SIGNING = (x509.KeyUsage(True, *[False] * 8), True)
RSA_SUITE = "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"
CASES = {
    "kubespray's stock CA": Case({}),
    "no client certificate": Case({"client.crt": None, "client.key": None}, REFUSED, "apiserver.tls_flags"),
    "client expired": Case(pair("client", leaf(days=-1)), REFUSED, "cert.expired"),
    "client not yet valid": Case(pair("client", leaf(starts=1)), REFUSED, "cert.not_yet_valid"),
    "client of another CA": Case(pair("client", leaf(OTHER)), REFUSED, "cert.untrusted"),
    "client of a namesake CA": Case(pair("client", leaf(NAMESAKE)), REFUSED, "cert.untrusted"),
    "client's intermediate only in its CA file": Case(
        pair("client", leaf(MIDDLE)) | {"servers.crt": CA.pem + MIDDLE.pem}, REFUSED, "cert.untrusted"
    ),
    "client lacks clientAuth": Case(pair("client", leaf(usages=["serverAuth"])), REFUSED, "cert.usage"),
    "client revoked": Case({"list.crl": CA.revoke(CALLER)}, REFUSED, "cert.revoked", {"client-crl-file": "list.crl"}),
    "client not on the allow-list": Case(
        pair("client", leaf(sans=["client"])),
        REFUSED,
        "cert.not_allowed",
        {"client-cert-allowed-hostname": "localhost"},
    ),
    "client trusts another CA": Case({"servers.crt": OTHER.pem}, REFUSED, "cert.wrong_ca"),
    "server expired": Case(pair("server", leaf(days=-1)), REFUSED, "cert.expired"),
    "server not yet valid": Case(pair("server", leaf(starts=1)), REFUSED, "cert.not_yet_valid"),
    "CA expired": Case(under(pki.authority(days=-1)), REFUSED, "cert.ca_expiry"),
    "server of another CA": Case(pair("server", leaf(OTHER)), REFUSED, "cert.untrusted"),
    "server lacks its intermediate": Case(pair("server", leaf(MIDDLE)), REFUSED, "cert.untrusted"),
    "server lacks serverAuth": Case(pair("server", leaf(usages=["clientAuth"])), REFUSED, "cert.usage"),
    "server lacks clientAuth": Case(pair("server", leaf(usages=["serverAuth"])), WORKS, "cert.usage"),
    "SAN mismatch": Case(pair("server", leaf(sans=["node1", "127.0.0.1"])), REFUSED, "cert.san_missing"),
    "CN only": Case(pair("server", leaf(name="localhost", sans=[])), REFUSED, "cert.san_missing"),
    "CN only, old Go": Case(pair("server", leaf(name="localhost", sans=[])), etcd="3.3", client=OLD_CLIENT),
    "SHA-1 leaf": Case(SHA1, REFUSED, "cert.refused"),
    "SHA-1 leaf, old Go": Case(SHA1, etcd="3.3"),
    "RSA-1024": Case(under(pki.authority(key=short_key())) | {"ca.key": None}),
    "RSA-1024 leaves": Case(pair("server", leaf(key=short_key())) | pair("client", leaf(key=short_key()))),
    "CA without keyCertSign": Case(under(pki.authority(extensions=[NO_SIGNING])), REFUSED, "cert.refused"),
    "CA without basic constraints": Case(under(pki.authority(ca=None, sans=["ca"])), REFUSED, "cert.refused"),
    "CA for servers only": Case(under(pki.authority(usages=["serverAuth"])), REFUSED, "cert.usage"),
    "CA file empty": Case({"clients.crt": ""}, REFUSED, "cert.ca_file"),
    "CA file with a BOM": Case({"clients.crt": BOM + CA.pem}, REFUSED, "cert.ca_file"),
    "CAs joined": Case({"clients.crt": OTHER.pem.rstrip() + CA.pem}, REFUSED, "cert.ca_file"),
    "CRL missing": Case({}, REFUSED, "cert.crl_file", {"client-crl-file": "list.crl"}),
    "no common cipher": Case({}, REFUSED, "network.tls", {"cipher-suites": RSA_SUITE, "tls-max-version": "TLS1.2"}),
    "TLS version too low": Case({}, REFUSED, "config.tls_versions", {"tls-min-version": "TLS1.3"}, client=OLD_CLIENT),
    "key mismatch": Case({"server.key": OTHER.key_pem}, NO_START, "cert.key_unusable"),
    "chain reversed": Case({"server.crt": CA.pem + GOOD.pem}, NO_START, "cert.unusable"),
    "key encrypted": Case(encrypted(GOOD, serialization.PrivateFormat.PKCS8), NO_START, "cert.key_unusable"),
    "key encrypted the old way": Case(
        encrypted(GOOD, serialization.PrivateFormat.TraditionalOpenSSL), NO_START, "cert.key_unusable"
    ),
    "certificate missing": Case({"server.crt": None}, NO_START, "cert.unusable"),
    "CA file missing": Case({"clients.crt": None}, NO_START, "cert.ca_file"),
    "certificate with a BOM": Case({"server.crt": BOM + GOOD.pem}, NO_START, "cert.unusable"),
    "certificate in DER": Case({"server.crt": GOOD.certificate.der}, NO_START, "cert.unusable"),
    "swapped": Case({"server.crt": GOOD.key_pem, "server.key": GOOD.pem}, NO_START, "cert.swapped"),
    "CA file with a key": Case({"clients.crt": CA.pem + CA.key_pem}, NO_START, "cert.ca_file"),
    "OpenSSL's cipher name": Case(
        {}, NO_START, "config.invalid_value", {"cipher-suites": "ECDHE-RSA-AES128-GCM-SHA256"}
    ),
    "no cipher for HTTP/2": Case(
        {}, NO_START, "config.invalid_value", {"cipher-suites": "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"}
    ),
    "Ed25519": Case(pair("server", leaf(key=pki.new_key("ed25519")))),
    "Ed25519, old Go": Case(pair("server", leaf(key=pki.new_key("ed25519"))), NO_START, "cert.refused", etcd="3.3"),
    "CRLF, leading text, and the key in the same file": Case(
        {"server.crt": f"subject=node1\n{GOOD.pem}{GOOD.key_pem}".replace("\n", "\r\n")},
        settings={"key-file": "server.crt"},
    ),
    "no extended key usage, or any": Case(pair("server", leaf(usages=["any"])) | pair("client", leaf(usages=None))),
    "expired, namesake and renewed CAs in one bundle": Case(
        trust(pki.authority(key=CA.key, days=-1).pem + NAMESAKE.pem + CA.pem)
    ),
    "only the intermediate is trusted": Case(under(MIDDLE)),
    "a whole chain": Case(pair("server", leaf(MIDDLE), MIDDLE) | pair("client", leaf(MIDDLE), MIDDLE)),
}


@contextmanager
def running(command, directory):
    process = subprocess.Popen(
        command, cwd=directory, env={"ETCDCTL_API": "3"}, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    watchdog = threading.Timer(300, process.kill)
    watchdog.start()
    try:
        yield process
    finally:
        watchdog.cancel()
        process.kill()
        process.wait()
        process.stdout.close()


def says(process, pattern):
    return any(re.search(pattern, line) for line in process.stdout)


def etcd_settings(case):
    plain = {"listen-client-urls": "https://127.0.0.1:2379", "advertise-client-urls": URL, "client-cert-auth": "true"}
    return plain | SERVER | case.settings


def client_settings(files):
    return {name: file if files[file] is not None else None for name, file in CLIENT.items()}


def inside(etcd):
    return ["/usr/bin/nsenter", f"--net=/proc/{etcd.pid}/ns/net"]


def go_verdict(case, files, etcd, directory):
    if not says(etcd, r"serving client (requests|traffic)"):
        return NO_START
    threading.Thread(target=etcd.stdout.read, daemon=True).start()
    flags = [f"{ETCDCTL[name]}={file}" for name, file in client_settings(files).items() if file]
    patient = ["--debug", "--dial-timeout=200s", "--command-timeout=200s", f"--endpoints={URL}"]
    command = [*inside(etcd), binaries.etcd(case.client[0]) / "etcdctl", *patient, *flags, "put", "a", "b"]
    # A refused client tries again until its deadline, so its first complaint has to do.
    with running(command, directory) as etcdctl:
        if not says(etcdctl, r"TRANSIENT_FAILURE|failed to connect|handshake failed|^Error"):
            assert etcdctl.wait() == 0
            return WORKS
    # Go's HTTP/2 server stops etcd just after it has said that it serves.
    try:
        etcd.wait(60 if case.outcome == NO_START else 0)
    except subprocess.TimeoutExpired:
        return REFUSED
    return NO_START


def host_facts(python, files, etcd, directory):
    credentials = files["client.crt"] and {"cert": "client.crt", "key": "client.key"}
    request = json.dumps([URL if etcd else None, credentials])
    command = [*(inside(etcd) if etcd else ()), binaries.python(python), "-c", HOST_CODE, request]
    env = {"PYTHONPATH": str(CHECKOUT), "PATH": "/usr/bin"}
    return json.loads(subprocess.run(command, cwd=directory, env=env, stdout=subprocess.PIPE, check=True).stdout)


@cache
def release(etcd):
    """Its version, and that of the Go which built it."""
    banner = subprocess.run([binaries.etcd(etcd) / "etcd", "--version"], capture_output=True, text=True).stdout
    return re.search(r"\d[\d.]+", banner)[0], re.search(r"go\d[\d.]+", banner)[0]


def our_findings(case, files, facts):
    """The diagnosis of a host that has these files, and whose kube-apiserver's connection went this way."""

    def placed(settings):
        return {name: f"{DIRECTORY}/{to}" if to and name.endswith("file") else to for name, to in settings.items()}

    version, go = release(case.etcd)
    scene = Scene("kubeadm", members=1, etcd=version, kubernetes=case.client[1])
    node = scene["node1"]
    node.files = {path: file for path, file in node.files.items() if path.endswith(".yaml")}
    for name, file in facts["files"].items():
        path = f"{DIRECTORY}/{name}"
        node.files[path] = {**file, "real_path": path, "modified": 0}
    unused = (f"peer-{name}" for name in (*SERVER, "client-cert-auth"))
    peer = dict.fromkeys(["listen-peer-urls", "initial-advertise-peer-urls"], "http://localhost:2380")
    scene.stored[0]["peerURLs"] = ["http://localhost:2380"]
    node.set(dict.fromkeys([*unused, "initial-cluster"]) | peer | placed(etcd_settings(case)))
    node.set({"etcd-servers": URL, **placed(client_settings(files))}, "kube-apiserver")
    node.start("kube-apiserver")
    (node.start if facts["link"] else node.crash)()
    evidence = scene.evidence()
    entry, now = evidence["hosts"]["node1"], time.time()
    entry["found"]["time"], entry["visit"] = now, {"sent": now, "received": now}
    for member in entry["inspected"]["members"].values():
        member["links"] = []
        metrics = {
            name: value for name, value in member["state"].get("metrics", {}).items() if "go_version" not in name
        }
        member["state"]["metrics"] = metrics | {f'etcd_server_go_version{{server_go_version="{go}"}}': 1.0}
    for links in entry["inspected"]["links"].values() if facts["link"] else ():
        links[:] = [facts["link"]]
    return scene.findings(evidence)


@pytest.mark.parametrize("name", CASES)
def test_our_verdict_is_gos(name, tmp_path):
    case = CASES[name]
    files = STOCK | case.files
    for file, content in files.items():
        if content is not None:
            (tmp_path / file).write_bytes(content if isinstance(content, bytes) else content.encode())
    settings = etcd_settings(case) | {"heartbeat-interval": 10, "election-timeout": 100}
    isolated = [
        "/usr/bin/unshare",
        "--net",
        "/bin/sh",
        "-c",
        'PATH=/usr/sbin:/usr/bin; ip link set lo up; exec "$@"',
        "-",
    ]
    program = [binaries.etcd(case.etcd) / "etcd", *(f"--{flag}={value}" for flag, value in settings.items())]

    with running([*isolated, *program], tmp_path) as etcd:
        assert go_verdict(case, files, etcd, tmp_path) == case.outcome
        answers = [host_facts(each, files, etcd if case.outcome != NO_START else None, tmp_path) for each in PYTHONS]

    for facts in answers:
        findings = our_findings(case, files, facts)
        assert [each.id for each in findings] == ([case.finding] if case.finding else []), [e.summary for e in findings]
        assert any(each.severity is Severity.CRITICAL for each in findings) == (case.outcome != WORKS)
