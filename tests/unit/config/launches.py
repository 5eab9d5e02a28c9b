"""Small launches for the tests: a unit with one argument on each line, an env file and a config file."""

from dataclasses import replace

from plugins.plugin_utils._core.formats.etcd_config.check import release_named
from plugins.plugin_utils._core.formats.etcd_config.etcd import judge
from plugins.plugin_utils._core.formats.launch.env_file import parse_env
from plugins.plugin_utils._core.formats.launch.systemd.unit import read_unit
from plugins.plugin_utils._core.formats.launch.types import Launch, Place, Word

ENV, UNIT, YAML = "/etc/etcd.env", "/etc/systemd/system/etcd.service", "/etc/etcd.yml"


def launch_of(env="", args=(), dialect="systemd", **fields):
    parsed = parse_env(env, dialect, ENV)
    words = tuple(Word(text, Place(UNIT, line)) for line, text in enumerate(args, 1))
    return replace(Launch("etcd", words, parsed.variables, (UNIT, ENV), mangled=parsed.mangled), **fields)


def _all_args(args, yaml):
    return [*args, *([] if yaml is None else [f"--config-file={YAML}"])]


def judged(env="", args=(), yaml=None, version="3.5", dialect="systemd", has_wal=False, target=None):
    launch = launch_of(env, _all_args(args, yaml), dialect)
    return judge(launch, release_named(version), yaml, has_wal=has_wal, target=target and release_named(target))


def files_of(env="", args=(), yaml=None, dialect="systemd", **_):
    """The same configuration as the files of a real unit."""
    words = "".join(f" \\\n  '{word}'" for word in _all_args(args, yaml))
    starts = {
        "systemd": f"EnvironmentFile={ENV}\nExecStart=/usr/bin/etcd",
        "docker": f"ExecStart=/usr/bin/docker run --env-file={ENV} -v /etc:/etc etcd:v3 /usr/local/bin/etcd",
    }
    return {UNIT: f"[Service]\n{starts[dialect]}{words}\n", ENV: env} | ({} if yaml is None else {YAML: yaml})


def judged_files(texts, version="3.5", target=None, **_):
    launch = read_unit("etcd.service", [UNIT], texts, "node1", "etcd")
    return launch, judge(launch, release_named(version), texts.get(YAML), target=target and release_named(target))


def only(config):
    """The one problem, as (id without its family, severity, mode, edits)."""
    assert len(config.problems) == 1, [problem.summary for problem in config.problems]
    problem = config.problems[0]
    edits = {edit.key: edit.value for edit in problem.edits}
    return problem.kind.id.removeprefix("config."), problem.severity.value, problem.mode.value, edits
