import pytest
from ansible.errors import AnsibleFilterError

from plugins.filter.parse_env import FilterModule
from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.formats.launch.env_file import DIALECTS, parse_env, variables_seen

REFUSED = object()


def seen(text, dialect):
    try:
        return variables_seen(text, dialect).get("A")
    except RaftmendError:
        return REFUSED


@pytest.mark.parametrize(
    ("text", "systemd", "docker", "shell"),
    [
        ('A="x y"', "x y", '"x y"', "x y"),
        ("A='x'", "x", "'x'", "x"),
        ('A=x"y"', 'x"y"', 'x"y"', "xy"),
        ("export A=x", None, REFUSED, "x"),
        ("A=x # c", "x # c", "x # c", "x"),
        ('A="x" # c', "x# c", '"x" # c', "x"),
        ("A=x\r\n", "x", "x", "x\r"),
        ("\ufeffA=x", None, "x", None),
        ("A=x  ", "x", "x  ", "x"),
        ("  A=x", "x", "x", "x"),
        ("A = x", "x", REFUSED, None),
        ("A= x", "x", " x", None),
        ("A=x, y", "x, y", "x, y", None),
        ("A=x\\\ny", "xy", "x\\", "xy"),
        ("A=x\\\n y", "x y", "x\\", None),
        ('A="x\ny"', "x\ny", '"x', "x\ny"),
        ('A="x\nB=y', "x\nB=y", '"x', REFUSED),
        ("A=x\\ty", "xty", "x\\ty", "xty"),
        ("A=x\nA=y", "y", "y", "y"),
        ("B=y\nA=$B${B}", "$B${B}", "$B${B}", "yy"),
        ("; a comment\nA=x", "x", REFUSED, REFUSED),
        ("# c \\\nA=x", None, "x", "x"),
        ("A", None, None, None),
        ("A=\udce9", REFUSED, REFUSED, "\udce9"),
        ("# \udce9\nA=x", "x", REFUSED, "x"),
        ("BC=x\nA=$B\\\nC", "$BC", "$B\\", "x"),
        ("A=${B:-x}", "${B:-x}", "${B:-x}", "x"),
    ],
)
def test_each_reader(text, systemd, docker, shell):
    assert [seen(text, dialect) for dialect in DIALECTS] == [systemd, docker, shell]


def test_a_comment_ends_with_its_line_from_systemd_254():
    parsed = parse_env("# c \\\nA=x\n", "systemd", systemd_version=254)
    assert ([variable.value for variable in parsed.variables], parsed.mangled) == (["x"], ())


@pytest.mark.parametrize(
    ("dialect", "text", "line", "why", "intended", "actual", "fatal"),
    [
        ("systemd", "\nexport A='x'", 2, "export", "x", None, False),
        ("systemd", "\ufeffA=x", 1, "byte order mark", "x", None, False),
        ("systemd", "\u00a0A=x", 1, "invisible", "x", None, False),
        ("systemd", "A_B: x", 1, "colon", "x", None, False),
        ("systemd", 'A="x" # c', 1, "comment", "x", "x# c", False),
        ("systemd", "# c \\\nA=x", 2, "comment above", "x", None, False),
        ("systemd", 'A="x\n', 1, "never closed", "x", "x\n", False),
        ("systemd", "A=\u201cx\u201d", 1, "typographic", "x", "\u201cx\u201d", False),
        ("systemd", "IP=1\nA=${IP}:2", 2, "not expanded", "1:2", "${IP}:2", False),
        ("systemd", "A=$(hostname)", 1, "not expanded", None, "$(hostname)", False),
        ("systemd", "A=\udce9", 1, "UTF-8", None, None, True),
        ("docker", 'A="x"', 1, "quotes", "x", '"x"', False),
        ("docker", "# c\rA=x\r", 1, "carriage returns alone", None, None, False),
        ("docker", "A=x ", 1, "spaces", "x", "x ", False),
        ("docker", "export A=x", 1, "export", "x", None, True),
        ("shell", "B=y\nA=$B\r\n", 2, "carriage return", "y", "y\r", False),
        ("shell", "A=x \r\n", 1, "carriage return", "x", None, False),
        ("shell", "A=x, y", 1, "as a command", "x, y", None, False),
    ],
)
def test_mangled_lines(dialect, text, line, why, intended, actual, fatal):
    (entry,) = parse_env(text, dialect, "/e").mangled
    assert (str(entry.place), entry.intended, entry.actual, entry.fatal) == (f"/e:{line}", intended, actual, fatal)
    assert why in entry.why


@pytest.mark.parametrize("first", ['A_A="x', "A_A=x\\"])
def test_a_line_that_runs_on_hides_the_next(first):
    mangled = parse_env(f'{first}\nB_B="y"\n', "systemd").mangled
    assert [(entry.name, entry.intended) for entry in mangled] == [("A_A", "x"), ("B_B", "y")]


@pytest.mark.parametrize(
    ("dialect", "text"),
    [
        ("systemd", "\ufeff# c\r\nA = x \r\nB=\"a # b\"\r\nC='$HOME'\r\nD=a#b\r\nNOTE: generated\r\n"),
        ("systemd", 'A="a=http://a:1,\\\nb=http://b:1"\nB="--x \n  --y"\nC=a,\\\nb=2\n'),
        ("docker", "\ufeffA=x\r\n  # c\r\nB=\r\n"),
        ("shell", "export A=x # c\nif [ $A = y ]; then\n  B=1\nfi\nC=$(hostname -i)\nexport D=1 E=2\n"),
    ],
)
def test_odd_but_working_files_raise_no_alarm(dialect, text):
    assert parse_env(text, dialect).mangled == ()


@pytest.mark.parametrize(
    ("text", "dialect", "message"),
    [
        ("A=1\nexport B=2", "docker", "docker refuses this env file at line 2"),
        ("A\0=\0", "systemd", "UTF-16"),
        ("A=1", "fish", "systemd, docker, shell"),
        (None, "systemd", "not NoneType"),
        ("A=xx\n" + "A=$A$A\n" * 40, "shell", "128 KiB"),
    ],
)
def test_bad_input_is_named(text, dialect, message):
    with pytest.raises(RaftmendError, match=message):
        variables_seen(text, dialect)


def test_the_filter():
    parse = FilterModule().filters()["parse_env"]
    assert parse('A="x"\n') == {"A": "x"}
    with pytest.raises(AnsibleFilterError, match="line 1"):
        parse("export A=x", "docker")
