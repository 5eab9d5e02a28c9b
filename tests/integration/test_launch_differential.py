"""Generated env files and units, read by us and by the real systemd and bash on a lab host."""

import json
import random

import pytest

from plugins.plugin_utils._core.formats.launch.editing.apply import apply_edits
from plugins.plugin_utils._core.formats.launch.env_file import parse_env
from plugins.plugin_utils._core.formats.launch.systemd.unit import read_unit
from plugins.plugin_utils._core.formats.launch.types import Edit
from tests.lab import Spec

pytestmark = pytest.mark.minutes(0.5)

CASES = 200
SEED = 1
PROGRAM = "/opt/probe/etcd"
PROBE = r"""#!/bin/sh
cat /proc/$$/environ
printf '%s\0' ARGUMENTS "$@"
"""
# Runs on the host: write the files, run one command, and return what each case printed.
DRIVER = """
import json, pathlib, shutil, subprocess, sys
job = json.load(sys.stdin)
shutil.rmtree("/run/out", ignore_errors=True)
pathlib.Path("/run/out").mkdir()
for path, text in job["files"].items():
    pathlib.Path(path).parent.mkdir(exist_ok=True)
    pathlib.Path(path).write_bytes(text.encode(errors="surrogateescape"))
subprocess.run(["bash", "-c", job["command"]], capture_output=True, cwd="/run")
outputs = pathlib.Path("/run/out").iterdir()
print(json.dumps({out.name: out.read_bytes().decode(errors="surrogateescape") for out in outputs}))
"""
NAMES = ["V_A", "V_B", "V_C"]
PIECES = ["x", "y1", "a=b,c", " ", " ", "\t", "#", " # c", "é", "\\", "\\\\", '\\"', "\\\n", '"x y"', "'x y'", '""']
PIECES += ["$V_A", "${V_B}", '"$V_A"', "'$V_A'", "${V_C:-z}", "\\$", "\\t"]
STRAY_QUOTES = ['"', "'"]


@pytest.fixture(scope="module")
def host(lab):
    host = lab(Spec("debian-env", members=1, apiservers=0))["node1"]
    host.write(PROGRAM, PROBE, mode=0o755)
    return host


def pieces(rng, choices, most=4):
    return "".join(rng.choices(choices, k=rng.randint(0, most)))


def env_file(rng, choices):
    lines = []
    for _ in range(rng.randint(1, 4)):
        lead = rng.choice(["", "", "", "", "  ", "export ", "# ", "; ", "\ufeff"])
        equals = rng.choice(["="] * 8 + [" = ", ""])
        lines.append(lead + rng.choice(NAMES) + equals + pieces(rng, choices) + rng.choice(["\n", "\n", "\n", "\r\n"]))
    return "".join(lines)


def observe(host, files, command):
    """The arguments and the test's variables that each case's program got. A case that never started is absent."""
    job = json.dumps({"files": files, "command": command})
    seen = {}
    for name, output in json.loads(host.run(["python3", "-c", DRIVER], stdin=job).stdout).items():
        if "ARGUMENTS\0" in output:
            environ, _, arguments = output.partition("ARGUMENTS\0")
            pairs = (entry.split("=", 1) for entry in environ.split("\0") if entry)
            seen[name] = (arguments.split("\0")[:-1], {key: value for key, value in pairs if key in NAMES})
    return seen


def unit_path(name):
    """Half of the units are a vendor's, so that edits to them go into a drop-in."""
    return f"{'/usr/lib' if int(name[-1]) % 2 else '/etc'}/systemd/system/{name}.service"


def service(name, lines, env_text):
    head = f"[Service]\nType=oneshot\nStandardOutput=file:/run/out/{name}\nEnvironmentFile=/run/{name}.env\n"
    return {unit_path(name): f"{head}{lines}\n", f"/run/{name}.env": env_text}


def read(name, texts):
    return read_unit(f"{name}.service", [path for path in texts if ".service" in path], texts, "node1", "etcd", 252)


def ours(variables):
    return {variable.name: variable.value for variable in variables if variable.name in NAMES}


def assert_systemd_agrees(host, cases):
    files = {path: text for texts in cases.values() for path, text in texts.items()}
    # Naming a unit that does not load would keep systemctl from starting the others.
    start = f"systemctl daemon-reload; echo {' '.join(cases)} | xargs -n1 -P8 systemctl start"
    seen = observe(host, files, start)
    assert len(seen) > len(cases) // 2
    for name, texts in cases.items():
        launch = read(name, texts)
        starts = not launch.errors and not any(entry.fatal for entry in launch.mangled)
        expected = ([word.text for word in launch.args], ours(launch.env)) if starts else None
        assert seen.get(name) == expected, texts
    return seen


def test_env_files_under_systemd(host):
    rng = random.Random(SEED)
    choices = [*PIECES, *PIECES, *STRAY_QUOTES, "\r", ";", "\udce9"]
    command = f"ExecStart={PROGRAM} $V_A ${{V_B}}"
    assert_systemd_agrees(host, {f"env{n}": service(f"env{n}", command, env_file(rng, choices)) for n in range(CASES)})


def test_command_lines_under_systemd(host):
    rng = random.Random(SEED)
    choices = [
        *PIECES,
        *STRAY_QUOTES,
        " ",
        " ",
        " \\\n# c\n ",
        "$$",
        "$",
        "%%",
        "%H",
        "%p",
        "%z",
        "\\x41",
        "\\s",
        " \\; ",
    ]
    cases = {}
    for number in range(CASES):
        lines = f"Environment=V_C={pieces(rng, choices, 3)}\n\nExecStart={rng.choice(['', '', ':'])}{PROGRAM} "
        lines += pieces(rng, choices, 8)
        cases[f"exec{number}"] = service(f"exec{number}", lines, "V_A=one 'two three'\nV_B=\n")
    assert_systemd_agrees(host, cases)


def test_edited_files_give_systemd_the_values_meant(host):
    rng = random.Random(SEED)
    commands = [
        f"{PROGRAM} \\\n  --a=1 \\\n  --b 2",
        f"{PROGRAM} $V_A",
        f'/bin/bash -c "exec {PROGRAM} --a=\\"${{V_B}}\\" --b 2"',
        f"/bin/sh -c '{PROGRAM} --a=\"1\" --b 2'",
    ]
    cases, wanted = {}, {}
    for number in range(CASES // 2):
        name = f"edit{number}"
        texts = service(name, f"ExecStart={rng.choice(commands)}", 'V_A="--a=1 --b 2"\nV_B=1\n')
        first, second, third = (pieces(rng, "ab \"'\\$%#;{}é", 6) for _ in range(3))
        edits = [Edit("flag", "--a", first), Edit("flag", "--b", None), Edit("flag", "--c", second)]
        cases[name] = {**texts, **apply_edits(read(name, texts), texts, [*edits, Edit("env", "V_C", third)])}
        wanted[name] = ([f"--a={first}", f"--c={second}"], third)
    seen = assert_systemd_agrees(host, cases)
    assert {name: (arguments, variables["V_C"]) for name, (arguments, variables) in seen.items()} == wanted


def test_env_files_under_bash(host):
    rng = random.Random(SEED)
    texts = {f"sh{n}": env_file(rng, [*PIECES, *PIECES, *STRAY_QUOTES, "\udce9"]) for n in range(CASES * 2)}
    # With no PATH, a word that bash takes for a command runs nothing.
    source = f"bash -ac 'PATH=/none; . /run/$0.env; PATH=/usr/bin; exec {PROGRAM}' $name >/run/out/$name"
    files = {f"/run/{name}.env": text for name, text in texts.items()}
    seen = observe(host, files, f"for name in {' '.join(texts)}; do {source}; done")
    for name, text in texts.items():
        assert seen[name][1] == ours(parse_env(text, "shell").variables), repr(text)
