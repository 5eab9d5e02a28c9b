import pytest

from plugins.plugin_utils._core.formats.launch.paths import container_path, host_path
from plugins.plugin_utils._core.formats.launch.process import from_process
from plugins.plugin_utils._core.formats.launch.systemd.unit import read_unit
from plugins.plugin_utils._core.formats.launch.types import Launch, Mount
from tests.unit.launch.samples import BY_HAND, DEBIAN, DOCKER, RED_HAT, SCRIPT, UNIT, args, env, service, unit

ETCD = "ExecStart=/usr/bin/etcd"


def placed(launch):
    return [(word.text, str(word.place)) for word in launch.args]


def script(body, **texts):
    return service("ExecStart=/opt/run", **{"/opt/run": f"#!/bin/bash\n{body}\n"}, **texts)


def test_debian():
    launch = unit(DEBIAN)
    assert placed(launch)[0] == ("--heartbeat-interval=200", "/etc/default/etcd:2")
    assert (env(launch)["ETCD_NAME"], launch.user, launch.mounts) == ("node1.example", "etcd", None)


def test_red_hat():
    launch = unit(RED_HAT)
    assert placed(launch) == [
        ("--name=default", "/etc/etcd/etcd.conf:3"),
        ("--data-dir=/var/lib/etcd/default.etcd", "/etc/etcd/etcd.conf:2"),
    ]
    assert [variable.name for variable in launch.env if variable.opaque] == ["GOMAXPROCS"]
    assert host_path(launch, "x.etcd") == "/var/lib/etcd/x.etcd"


def test_kubespray_docker_reads_the_env_file_by_dockers_rules():
    launch = unit({**DOCKER, "/etc/etcd.env": 'ETCD_NAME="a"\nETCD_X=1 # c\n'})
    assert env(launch) == {"ETCD_NAME": '"a"', "ETCD_X": "1 # c"}
    assert [entry.reader for entry in launch.mangled] == ["docker", "docker"]
    assert (launch.image, launch.user) == ("quay.io/coreos/etcd:v3.5.22", None)
    assert launch.files == (UNIT, "/etc/etcd.env", "/usr/local/bin/etcd")
    assert (host_path(launch, "/var/lib/etcd/member"), host_path(launch, "/var/lib/etcd2")) == (
        "/srv/etcd/member",
        None,
    )


@pytest.mark.parametrize("prefix", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_continuation_lines(prefix, newline):
    launch = unit({UNIT: prefix + BY_HAND[UNIT].replace("\n", newline)})
    assert [(word.text, word.place.line) for word in launch.args] == [
        ("--name", 4),
        ("node1", 4),
        ("--data-dir=/srv/my etcd", 6),
        ("--client-cert-auth", 7),
        ("--heartbeat-interval=100", 8),
    ]


def test_wrapper_script():
    launch = unit(SCRIPT)
    assert placed(launch)[1:] == [
        ("/srv/etcd", "/opt/start.sh:7"),
        ("--enable-pprof", "/etc/etcd.sh:2"),
        ("--name=node1.example", f"{UNIT}:2"),
    ]
    assert (env(launch), launch.working_directory) == ({"ETCD_LOG_LEVEL": "warn", "EXTRA": "--enable-pprof"}, "/srv")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("/usr/bin/etcd $A ${A} x$A $$A $NONE ${NONE}", ["a", "b c", "a 'b c'", "x$A", "$A", ""]),
        (":/usr/bin/etcd $A", ["$A"]),
        ("-@/usr/bin/etcd name --x", ["--x"]),
        (r"/usr/bin/etcd a\sb \d \; %n %l 100%%", ["a b", "\\d", ";", "etcd.service", "node1", "100%"]),
        ("/usr/bin/env -u A B=1 taskset -c 0,1 /opt/etcd-v3.5.9 --x", ["--x"]),
        ("""/bin/sh -ec 'mkdir -p /d && exec etcd "$$1" $$A' sh --x""", ["--x", "a", "'b", "c'"]),
        ("/usr/bin/podman run -d --name etcd -p 1:1 --entrypoint /bin/etcd img --x", ["--x"]),
        ("/usr/bin/docker run --rm -it quay.io/coreos/etcd:v3.5.9", []),
    ],
)
def test_command_lines(command, expected):
    assert args(service("Environment=\"A=a 'b c'\"", f"ExecStart={command}")) == expected


@pytest.mark.parametrize(
    "command",
    ["/usr/bin/etcdctl snapshot save", "/opt/etcd-manager", "/usr/bin/docker start etcd", "/bin/sh -c 'echo etcd'", ""],
)
def test_other_programs(command):
    assert service(f"ExecStart={command}") is None


def test_hyperkube_and_a_template_unit():
    texts = {"/u": "[Service]\nExecStart=/hyperkube apiserver --x=%p/%i/%I\n"}
    assert args(read_unit("api@a-b.service", ["/u"], texts, "h", "kube-apiserver")) == ["--x=api/a-b/a/b"]


def test_drop_ins_reset_and_env_files_win():
    texts = {
        UNIT: f"[Service]\nEnvironment=GONE=1\nEnvironmentFile=/etc/e/*.env\n{ETCD} --old\n",
        f"{UNIT}.d/a.conf": f"[Service]\nEnvironment=\nEnvironment=A=unit B=unit\nExecStart=\n{ETCD} --new\n",
        "/etc/e/2.env": "A=2\n",
        "/etc/e/1.env": "A=1\n",
        "/etc/e/sub/3.env": "A=3\n",
    }
    launch = unit(texts)
    assert (args(launch), env(launch), launch.errors) == (["--new"], {"A": "2", "B": "unit"}, ())


@pytest.mark.parametrize(
    ("lines", "error"),
    [
        (["EnvironmentFile=/none", ETCD], ":2: the env file /none does not exist"),
        ([ETCD, ETCD], ":3: the unit has more than one ExecStart="),
        ([f'{ETCD} --name="a'], ":2: a quote is never closed"),
        ([f"{ETCD} --x=%z"], ":2: %z is not a specifier"),
        (['ExecStart=/bin/sh -c "etcd --name=\'a"'], ":2: a quote or bracket is never closed"),
    ],
)
def test_what_stops_the_launcher(lines, error):
    (found,) = service(*lines).errors
    assert found.startswith(UNIT + error)


@pytest.mark.parametrize(
    ("lines", "why"),
    [
        ([f"{ETCD} \\ ", "  --name=a"], "backslash"),
        ([ETCD, "ETCD_NAME=a"], "needs Environment="),
        ([ETCD, "Environment=A=a b"], "needs quotes"),
        ([ETCD, 'EnvironmentFile="/e"'], "without quotes"),
    ],
)
def test_lines_that_systemd_ignores(lines, why):
    (entry,) = service(*lines).mangled
    assert (entry.place.line, why in entry.why) == (3, True)


def test_an_optional_env_file_that_cannot_be_loaded_is_skipped():
    launch = service("EnvironmentFile=-/e", ETCD, **{"/e": "A=1\nB=\udce9\n"})
    assert (launch.env, launch.errors) == ((), ())
    assert {(entry.name, entry.fatal) for entry in launch.mangled} == {("A", False), ("B", False)}


def test_branches_that_can_be_decided():
    body = 'M=b\nif [ "$M" = a ]; then N=1\nelif [ "$M" = b ]; then N=2\nelse N=3; fi\netcd --version\netcd --n=$N'
    assert [(word.text, word.opaque) for word in script(body).args] == [("--n=2", False)]


@pytest.mark.parametrize(
    "body",
    ["N=$(hostname -i)", "N=`id`", "N=$HOSTNAME", ". /not/collected", "N=1\nif ping x; then N=2; fi", "N=(1 2)"],
)
def test_what_only_a_run_could_tell_is_opaque(body):
    assert [word.opaque for word in script(f"{body}\nexec etcd --n=$N --m=1").args] == [True, False]


def test_a_here_document_is_not_run():
    assert args(script("cat <<'END'\netcd --wrong 'x\nEND\netcd --right")) == ["--right"]


def test_scripts_that_call_themselves_end():
    assert script(". /opt/run\n. /opt/run\n/opt/run\n/opt/run") is None


def test_a_script_with_windows_line_ends_never_starts():
    launch = unit({**DOCKER, "/usr/local/bin/etcd": DOCKER["/usr/local/bin/etcd"].replace("\n", "\r\n")})
    assert "CRLF" in launch.errors[0]


def test_a_deeper_mount_covers_an_outer_one():
    launch = Launch("etcd", mounts=(Mount("/srv", "/data"), Mount("/fast", "/data/wal")))
    assert [host_path(launch, path) for path in ("data/x", "/data/wal/0", "/data/../x")] == ["/srv/x", "/fast/0", None]
    assert [container_path(launch, path) for path in ("/srv", "/srv/wal/0", "/fast/0")] == [
        "/data",
        None,
        "/data/wal/0",
    ]


def test_process():
    launch = from_process(["/usr/bin/etcd", "--name=a"], {"A": "1"}, 7)
    assert (launch.program, placed(launch), env(launch)) == (
        "/usr/bin/etcd",
        [("--name=a", "/proc/7/cmdline")],
        {"A": "1"},
    )
