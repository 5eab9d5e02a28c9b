import pytest
import yaml

from plugins.plugin_utils._core.formats.launch.pod import same_pod
from plugins.plugin_utils._core.plan.pods import ANNOTATION, stamped


@pytest.mark.parametrize(
    "text",
    [
        "metadata:\n  name: etcd  # ours\nspec: {}\n",
        "metadata:\r\n    annotations:\r\n      a: b\r\n    name: etcd\r\n",
        "metadata:\n  annotations:\n  name: etcd\n",
        "metadata:\n  annotations: {}\n  name: etcd\n",
        "metadata:\n  annotations: null\n  name: etcd\n",
        '{"metadata": {"name": "etcd"}}',
        '{"metadata": {"annotations": {"a": "b"}, "name": "etcd"}}',
    ],
)
def test_a_stamp_changes_nothing_else_and_the_next_replaces_it(text):
    expected = yaml.safe_load(text)
    expected["metadata"]["annotations"] = {**(expected["metadata"].get("annotations") or {}), ANNOTATION: "two"}
    once = stamped("etcd.yaml", text, "one")
    twice = stamped("etcd.yaml", once, "two")
    assert yaml.safe_load(twice) == expected
    assert twice == once.replace("one", "two")
    assert not same_pod("etcd.yaml", text, once)


def test_a_comment_does_not_make_another_pod():
    assert same_pod("etcd.yaml", "a: 1\n", "# note\na:   1\n")
