"""Pod manifests and etcd's config file."""

import re
from typing import Dict, List, Sequence

from .command_line import read_value, read_variable, read_words
from .cuts import COMMENT, NUMBER, Cuts
from .names import is_setting, is_switch_value, word_set
from .yaml_scalars import Path, Scalar, scalars

_POD_ROOTS = ("apiVersion", "kind", "metadata", "spec", "status")
# Those that the controller reads, and the rest of those that kubeadm writes.
_POD_FIELDS = word_set(
    "apiVersion kind name namespace image imagePullPolicy workingDir host path port scheme service containerPort"
    " hostPort protocol mountPath subPath type runAsUser runAsGroup fsGroup supplementalGroups hostNetwork priority"
    " priorityClassName cpu memory ephemeral-storage failureThreshold successThreshold initialDelaySeconds"
    " periodSeconds timeoutSeconds fieldPath component tier"
)
_OWN_ANNOTATIONS = re.compile(
    r"kubeadm\.kubernetes\.io/(?:etcd|kube-apiserver)\.advertise-|raftmend\.etcd/restarted-at$"
)
_SECTION = re.compile(r"transport|security|socket|^(?:client|peer|tls)", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(?:\d[\d_]*(?:\.\d*)?(?:[eE][-+]?\d+)?|0x[0-9a-fA-F]+)")


def read_yaml_file(cuts: Cuts) -> None:
    text = cuts.text
    found = list(scalars(text))
    names = {node.path[:-1]: text[node.start : node.end] for node in found if node.path[-1:] == ("name",)}
    cuts.yaml_styles = {node.start: node.style for node in found}
    commands: Dict[Path, List[Scalar]] = {}
    for scalar in found:
        path, keys = scalar.path, [key for key in scalar.path if isinstance(key, str)]
        value, count = text[scalar.start : scalar.end], len(cuts.cuts)
        if scalar.style == "#":
            cuts.hide(scalar.start, scalar.end, COMMENT)
        elif keys[-1:] in (["command"], ["args"]) and "annotations" not in keys:
            commands.setdefault(path[: path.index(keys[-1])], []).append(scalar)
        elif keys[-2:] == ["env", "value"]:
            read_variable(cuts, names.get(path[:-1], ""), scalar.start, scalar.end)
        elif _is_read(keys):
            read_value(cuts, scalar.start, scalar.end, keys[-1])
        elif value.startswith("--") and "spec" in keys and keys[-1] not in ("value", "annotations"):
            # A flag that has slipped out of its list.
            read_words(cuts, [(scalar.start, scalar.end)])
        elif not is_switch_value(value):
            cuts.hide(scalar.start, scalar.end, keys[-1] if keys else "")
        _keep_syntax(cuts, [scalar], count)
    for words in commands.values():
        count = len(cuts.cuts)
        read_words(cuts, [(word.start, word.end) for word in sorted(words, key=lambda word: "args" in word.path)])
        _keep_syntax(cuts, words, count)


def _is_read(keys: Sequence[str]) -> bool:
    if not keys:
        return False
    if "annotations" in keys:
        return bool(_OWN_ANNOTATIONS.match(keys[-1]))
    if keys[0] in _POD_ROOTS:
        return keys[-1] in _POD_FIELDS
    if keys[0] == "discovery-config":
        return is_setting("discovery-" + keys[-1])
    if len(keys) == 2 and _SECTION.search(keys[0]):
        return any(is_setting(prefix + keys[1]) for prefix in ("", "peer-", "peer-cert-", "socket-"))
    return is_setting(keys[0]) and (len(keys) == 1 or keys[0] == "initial-cluster" or is_setting(keys[-1]))


def _keep_syntax(cuts: Cuts, values: Sequence[Scalar], first_cut: int) -> None:
    """A value that kubelet refuses for lack of quotes must not become a good one by being hidden."""
    plain = {scalar.end: scalar for scalar in values if not scalar.style}
    made, cuts.cuts[first_cut:] = cuts.cuts[first_cut:], []
    for cut in made:
        scalar, hidden = plain.get(cut.end), cuts.text[cut.start : cut.end]
        is_whole = scalar is not None and scalar.start == cut.start
        if is_whole and _NUMBER.fullmatch(hidden):
            cuts.cuts.append(cut._replace(label=NUMBER + cut.label))
        elif is_whole and hidden[0] in "*&!%@`\"'":
            cuts.hide(cut.start + 1, cut.end, cut.label, cut.variable)
        elif scalar and ": " in hidden:
            cuts.hide_around(": ", *cut)
        else:
            cuts.cuts.append(cut)
