import contextlib
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.plugin_utils._core.common.errors import RaftmendError
from plugins.plugin_utils._core.formats.launch.editing.apply import apply_edits, read_again
from plugins.plugin_utils._core.formats.launch.env_file import DIALECTS
from plugins.plugin_utils._core.formats.launch.flags import flags_of
from plugins.plugin_utils._core.formats.launch.types import Edit, Launch
from tests.unit.launch import samples
from tests.unit.launch.samples import MANIFEST, env, read, with_env_file

quick = settings(derandomize=True, max_examples=15, deadline=None, database=None)
awkward = st.text("ab1 \"'\\$%#;:=,(){}[]*~é", max_size=8)
LAYOUTS = {
    **{name: getattr(samples, name) for name in ("DEBIAN", "RED_HAT", "DOCKER", "BY_HAND", "SCRIPT")},
    "kubeadm": {MANIFEST: samples.KUBEADM},
    "json": {MANIFEST: json.dumps(yaml.safe_load(samples.KUBEADM), indent=2)},
    "shell pod": {MANIFEST: samples.SHELL_POD},
}


def flags(launch):
    return {flag.name: flag.value for flag in flags_of(launch)}


@pytest.mark.parametrize("layout", LAYOUTS)
@quick
@given(st.dictionaries(st.sampled_from(["name", "data-dir", "log-level", "new"]), st.none() | awkward, min_size=1))
def test_flags_read_back_as_set(layout, wanted):
    texts = LAYOUTS[layout]
    launch = read(texts)
    changed = apply_edits(launch, texts, [Edit("flag", f"--{name}", value) for name, value in wanted.items()])
    expected = {name: value for name, value in {**flags(launch), **wanted}.items() if wanted.get(name, "") is not None}
    assert flags(read_again(launch, {**texts, **changed})) == expected
    assert samples.VENDOR not in changed


@pytest.mark.parametrize("layout", LAYOUTS)
@quick
@given(awkward)
def test_a_variable_can_be_added_and_removed(layout, value):
    texts = LAYOUTS[layout]
    launch = read(texts)
    added = {**texts, **apply_edits(launch, texts, [Edit("env", "ETCD_NEW", value)])}
    assert env(read_again(launch, added)) == {**env(launch), "ETCD_NEW": value}
    assert {**added, **apply_edits(launch, added, [Edit("env", "ETCD_NEW", None)])} == texts


@pytest.mark.parametrize("dialect", DIALECTS)
@quick
@given(
    st.lists(st.sampled_from(["", "# it's", "B=1", "  C='x'", "D=REDACTED_1_", "#A=old"]), max_size=4),
    st.sampled_from(["A=1", "A=", 'A="1"', "export A=1", "A = 1", "A=1  ", "A=1, 2"]),
    st.sampled_from(["\n", "\r\n"]),
    awkward,
)
def test_the_other_lines_of_an_env_file_stay(dialect, others, line, newline, value):
    around = "".join(other + newline for other in others)
    texts = with_env_file(dialect, around + line + newline + around)
    launch = read(texts)
    after = {**texts, **apply_edits(launch, texts, [Edit("env", "A", value)])}
    assert env(read_again(launch, after))["A"] == value
    assert after["/etc/etcd.env"].removeprefix(around).removesuffix(around).count("\n") == 1


@pytest.mark.parametrize("text", ["# c\na: 1 # d\ntls:\n  a: [x]\n  z: 1\n", '{"a": 1, "tls": {"a": ["x"], "z": 1}}'])
@quick
@given(st.sampled_from("ab"), awkward | st.integers() | st.booleans() | st.tuples(awkward, awkward))
def test_pyyaml_reads_what_was_set(text, key, value):
    edits = [Edit("yaml", key, value), Edit("yaml", f"tls.{key}", value)]
    expected = yaml.safe_load(text)
    expected[key] = expected["tls"][key] = list(value) if isinstance(value, tuple) else value
    after = apply_edits(Launch("etcd"), {"/c": text}, edits, "/c")["/c"]
    assert yaml.safe_load(after) == expected
    assert all(comment in after for comment in ("# c", "# d") if comment in text)


@pytest.mark.parametrize("layout", LAYOUTS)
@quick
@given(st.data())
def test_damaged_files_are_edited_rightly_or_refused(layout, data):
    texts = dict(LAYOUTS[layout])
    path = data.draw(st.sampled_from(sorted(texts)))
    for _ in range(2):
        at = data.draw(st.integers(0, len(texts[path])))
        noise = data.draw(st.text("\n\r\t\0 \"'\\$%#;:=(){}[]&*|<`-", max_size=3))
        texts[path] = texts[path][:at] + noise + texts[path][at + data.draw(st.integers(0, 3)) :]
    with contextlib.suppress(RaftmendError):
        if launch := read(texts):
            edits = [Edit("flag", "--name", "n"), Edit("flag", "--data-dir", None), Edit("env", "ETCD_NEW", "1")]
            after = read_again(launch, {**texts, **apply_edits(launch, texts, edits)})
            assert (flags(after)["name"], "data-dir" in flags(after), env(after)["ETCD_NEW"]) == ("n", False, "1")
