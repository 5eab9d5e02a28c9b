"""Seeded configurations, judged by us and by real etcd binaries. Each etcd runs in its own network namespace.

RAFTMEND_DIFFERENTIAL_SEED, _COUNT and _VERSIONS widen the search.
"""

import json
import os
import random
import re
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from plugins.plugin_utils._core.common.versions import Version
from plugins.plugin_utils._core.formats.etcd_config.check import plain_launch
from plugins.plugin_utils._core.formats.etcd_config.etcd import judge
from plugins.plugin_utils._core.formats.etcd_config.table import env_name
from tests.lab import binaries, machine, new_ca

pytestmark = pytest.mark.minutes(2)

SEED = os.environ.get("RAFTMEND_DIFFERENTIAL_SEED", "1")
COUNT = int(os.environ.get("RAFTMEND_DIFFERENTIAL_COUNT", "100"))
VERSIONS = os.environ.get("RAFTMEND_DIFFERENTIAL_VERSIONS", "3.3 3.4 3.5").split()
SERVING = re.compile(r"serving (insecure )?client (requests|traffic)")

CLIENT, PEER = "http://127.0.0.1:2379", "http://127.0.0.1:2380"
BASE = {
    "name": "a",
    "listen-client-urls": CLIENT,
    "advertise-client-urls": CLIENT,
    "listen-peer-urls": PEER,
    "initial-advertise-peer-urls": PEER,
    "initial-cluster": f"a={PEER}",
    "heartbeat-interval": "10",
    "election-timeout": "100",
}
TLS = {name: value.replace("http:", "https:") for name, value in BASE.items()} | {
    prefix + name: value
    for prefix in ("", "peer-")
    for name, value in (("cert-file", "member.pem"), ("key-file", "member.key"), ("trusted-ca-file", "ca.pem"))
}
CA = new_ca()
MEMBER = CA.issue("a", ["localhost", "127.0.0.1"])
FILES = {"ca.pem": CA.cert_pem, "member.pem": MEMBER.cert_pem, "member.key": MEMBER.key_pem}
BOOLEANS = ["true", "True", "F", "0", "yes", "off", "tRUE", '"true"', "false ", "maybe"]
DURATIONS = ["20s", "20", "1.5h", "1m30s", "0", "1d", "20 s", ".5s", "5S"]
AES = "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"


def url_spellings(port):
    plain = f"http://127.0.0.1:{port}"
    hosts = ["localhost", "LOCALHOST", "[::1]", "::1", "127.0.0.2", "", "me:REDACTED_1_@127.0.0.1"]
    return [
        *(f"http://{host}:{port}" for host in hosts),
        *(plain + end for end in ("/", ",", " ", "?x=1", "/v3", "0", f", http://127.0.0.2:{port}", f",{plain}")),
        *(f"{scheme}127.0.0.1:{port}" for scheme in ("", "tcp://", "HTTP://", "https://", "unix://")),
        f'"{plain}"',
        f"{plain} http://127.0.0.2:{port}",
        f"http://0.0.0.0:{port},{plain}",
        f"http://localhost:{port},{plain}",
        "http://127.0.0.1",
        "unix://etcd.sock" + str(port),
    ]


# None leaves the setting out.
VALUES = {
    "name": ["b", "A", None, '"a"', "a "],
    "listen-client-urls": [*url_spellings(2379), PEER, None],
    "advertise-client-urls": [*url_spellings(2379), None],
    "listen-peer-urls": url_spellings(2380),
    "listen-metrics-urls": [*url_spellings(2381), CLIENT, ""],
    "initial-advertise-peer-urls": [f"{PEER}/", "http://localhost:2380", "http://127.0.0.2:2380", f" {PEER}", None],
    "initial-cluster": [
        *(f"{name}={PEER}" for name in ("b", " a", "a ")),
        *(f"a={PEER}{end}" for end in (",", "/", f",b={PEER}", f",{PEER}", ",a=http://127.0.0.2:2380")),
        *(f"a= {PEER}", "a=https://127.0.0.1:2380", "garbage", "default=http://localhost:2380", None),
    ],
    "initial-cluster-state": ["new", "existing", "New", '"new"', "old"],
    "heartbeat-interval": ["20", "21", "0", "10ms", "0x10", "020", "030", "-1", "+5", "1_0", "1e1", "10.5", ""],
    "election-timeout": ["50", "49", "0", "50001", "0.2s", "0144", "0b1100100"],
    "snapshot-count": ["10_000", "10,000", "10000 ", "08", "18446744073709551616", "1e4"],
    "quota-backend-bytes": ["8GB", "2Gi", "-1", "8.589934592e+09", "8589934592", "lots"],
    "strict-reconfig-check": BOOLEANS,
    "enable-pprof": BOOLEANS,
    "auto-tls": BOOLEANS,
    "peer-auto-tls": ["true"],
    "client-cert-auth": ["true", "on"],
    **{
        prefix + name: [None, path, f'"{path}"', f"{path} "]
        for prefix in ("", "peer-")
        for name, path in (("cert-file", "member.pem"), ("key-file", "member.key"), ("trusted-ca-file", "ca.pem"))
    },
    "ca-file": ["ca.pem"],
    "client-cert-file": ["member.pem"],
    "grpc-keepalive-timeout": DURATIONS,
    "auto-compaction-retention": [*DURATIONS, "0.5", "8"],
    "auto-compaction-mode": ["periodic", "revision", "Periodic", "hourly", ""],
    "cipher-suites": [
        *(AES, f"{AES},", f"{AES}, {AES}", f"{AES},TLS_AES_128_GCM_SHA256", AES.lower(), "HIGH"),
        *(f"TLS_RSA_WITH_AES_128_CBC_SHA,{AES}", "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384"),
        *("ECDHE-RSA-AES128-GCM-SHA256:ECDHE-ECDSA-AES128-GCM-SHA256", "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256"),
    ],
    "tls-min-version": ["TLS1.2", "TLS1.3", "VersionTLS12", "1.2"],
    "tls-max-version": ["TLS1.2", "TLS1.3", "TLS1.1"],
    "log-level": ["info", "INFO", "Debug", "verbose", ""],
    "log-outputs": ["stderr", "stdout,stderr", "default,stderr", "default"],
    "logger": ["zap", "capnslog", "json"],
    "auth-token": ["simple", "simple,a=b", "simple,a", "jwt", "Simple"],
    "cors": ["*", "http://a.test:80", "http://a.test", "a.test"],
    "proxy": ["off", "Off"],
    "debug": ["false"],
    "metrics": ["extensive", "verbose"],
    "max-concurrent-streams": ["100", "0x10", "4294967296"],
    "experimental-backend-bbolt-freelist-type": ["map"],
    "experimental-enable-lease-checkpoint-persist": ["true", "false"],
    "peer-heartbeat-interval": ["50"],
    "snapshot-cuont": ["5000"],
    "no-such-thing": ["1"],
}
YAML_LISTS = ("cipher-suites", "log-outputs")


@dataclass(frozen=True)
class Case:
    env: dict = field(default_factory=dict)
    flags: dict = field(default_factory=dict)
    # Dotted keys, each with the YAML source of its value.
    yaml: dict | None = None
    has_wal: bool = False

    @property
    def args(self):
        return [f"{key}={value}" for key, value in self.flags.items()]

    @property
    def text(self):
        if self.yaml is None:
            return None
        sections = {}
        for key, value in self.yaml.items():
            section, _, leaf = key.rpartition(".")
            sections.setdefault(section, []).append(f"{'  ' if section else ''}{leaf}: {value}\n")
        return "".join((f"{name}:\n" if name else "") + "".join(lines) for name, lines in sections.items())

    def judged(self, version):
        return judge(plain_launch(self.env, self.args), version, self.text, has_wal=self.has_wal)

    def edited(self, edits):
        channels = {"env": dict(self.env), "flag": dict(self.flags), "yaml": dict(self.yaml or {})}
        for edit in edits:
            if edit.value is None:
                del channels[edit.channel][edit.key]
            else:
                channels[edit.channel][edit.key] = json.dumps(edit.value) if edit.channel == "yaml" else edit.value
        return replace(self, env=channels["env"], flags=channels["flag"], yaml=self.yaml and channels["yaml"])


def generate(rng):
    names = rng.choices(list(VALUES), [len(values) for values in VALUES.values()], k=rng.choice((1, 1, 2, 3)))
    has_wal = rng.random() < 0.15
    changed = rng.choice((BASE, BASE, TLS)) | {"data-dir": "data"} | {name: rng.choice(VALUES[name]) for name in names}
    settings = {name: value for name, value in changed.items() if value is not None}
    style = rng.choice(("env", "flag", "mixed", "yaml"))
    if style == "yaml":
        source = dict(in_yaml(rng, name, value, name in names) for name, value in settings.items())
        return Case(flags={"--config-file": "etcd.yml"}, yaml=source, has_wal=has_wal)
    case = Case(has_wal=has_wal)
    for name, value in settings.items():
        channel = rng.choices(("env", "flag", "both"), (10, 10, 1))[0] if style == "mixed" else style
        if channel != "flag":
            case.env[env_name(name)] = value
        if channel != "env":
            case.flags[f"--{name}"] = value
    return case


def in_yaml(rng, name, value, varied):
    key = name
    if name.endswith(("-file", "auto-tls", "cert-auth")) and not (varied and rng.random() < 0.2):
        key = f"{'peer' if name.startswith('peer-') else 'client'}-transport-security.{name.removeprefix('peer-')}"
    spellings = [value, json.dumps(value), json.dumps(value.split(","))]
    weights = (1, 0, 0) if not varied else (1, 1, 4) if name in YAML_LISTS else (6, 3, 1)
    return key, rng.choices(spellings, weights)[0]


def really_starts(program, case, grace=0):
    with tempfile.TemporaryDirectory() as directory:
        for name, text in (FILES | {"etcd.yml": case.text or ""}).items():
            Path(directory, name).write_text(text)
        if case.has_wal:
            first = Case(flags={f"--{name}": value for name, value in (BASE | {"data-dir": "data"}).items()})
            assert run_etcd(program, first, directory)[0]
        return run_etcd(program, case, directory, grace)


def run_etcd(program, case, directory, grace=0):
    """Whether etcd gets as far as serving clients, and if not, what it said.

    A few errors come just after etcd announces that it serves, so where one is expected it gets time to exit.
    """
    process = subprocess.Popen(
        ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", program, *case.args],
        cwd=directory,
        env={"PATH": os.environ["PATH"], **case.env},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    watchdog = threading.Timer(60, process.kill)
    watchdog.start()
    lines = []
    with process:
        try:
            for line in process.stdout:
                if SERVING.search(line) and not exits_within(process, grace):
                    return True, line
                lines.append(line)
            assert process.wait() >= 0, f"etcd neither served nor exited: {case}"
        finally:
            watchdog.cancel()
            process.kill()
    errors = [line for line in lines if re.search(r"fatal|panic|error|invalid|not defined| [CE] \|", line)]
    return False, "".join(errors[:2] or lines[-2:])[-600:]


def exits_within(process, seconds):
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        return False
    return True


@dataclass(frozen=True)
class Outcome:
    started: bool
    repaired: bool = False
    disagreement: str | None = None


def compare(program, version, case):
    config = case.judged(version)
    started, output = really_starts(program, case, 0 if config.starts else 10)
    if started != config.starts:
        said = [problem.summary for problem in config.problems if problem.fatal]
        return Outcome(started, disagreement=f"{case}\n  we: {said or 'starts'}\n  etcd: {output}")
    mended = case
    # One correction at a time, as each may uncover or settle another.
    for _ in range(8):
        edits = next((problem.edits for problem in config.problems if problem.fatal and problem.edits), None)
        if edits:
            mended = mended.edited(edits)
            config = mended.judged(version)
    if any(problem.fatal and problem.edits for problem in config.problems):
        return Outcome(started, disagreement=f"{case}\n  our edits do not settle: {mended}")
    if started or not config.starts:
        return Outcome(started)
    repaired, output = really_starts(program, mended)
    return Outcome(started, repaired, None if repaired else f"{case}\n  edited to {mended}\n  etcd: {output}")


@pytest.mark.parametrize("release", VERSIONS)
def test_verdicts_and_edits_agree_with_real_etcd(release):
    if reason := machine.why_unusable():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    program, version = binaries.etcd(release) / "etcd", Version(*binaries.etcd_release(release))
    rng = random.Random(f"{SEED} {release}")
    cases = [generate(rng) for _ in range(COUNT)]

    with ThreadPoolExecutor(3) as pool:
        outcomes = list(pool.map(lambda case: compare(program, version, case), cases))

    disagreements = [outcome.disagreement for outcome in outcomes if outcome.disagreement]
    if disagreements:
        pytest.fail("\n".join(disagreements), pytrace=False)
    started, repaired = sum(each.started for each in outcomes), sum(each.repaired for each in outcomes)
    print(f"etcd {version}: {COUNT} configurations, {started} started, {repaired} more after our edits")
    assert min(started, repaired, COUNT - started) >= COUNT // 10, "the generator no longer covers every outcome"
