"""The processes, units, manifests and further files that define etcd and kube-apiserver on this host."""

import functools
import re
import threading
from typing import Dict, Iterable, Set

from ..json_type import Json
from ..redaction.cuts import COMMENT, Cuts, expanded_in
from ..redaction.redact import show
from . import manifests, products, references, units
from .files import read_uncut
from .pki import read_pki_file
from .processes import find_processes

_MAX_FILES = 200
_READING = threading.Lock()
# Values that stay in a log: short words, and the addresses, paths and plain words that checks look for.
_ORDINARY = re.compile(r".{0,5}|[a-z]{0,12}|[\d.]*\.[\d.:/]*|(?:/[\w.-]+){2,}/?|\w+://[\w.:\[\]-]+/?", re.DOTALL)


class Sources:
    def __init__(self, further_files: Iterable[str] = ()) -> None:
        self.processes = find_processes()
        self.units, self.runtime_units = units.survey_units(process["cgroup"] for process in self.processes)
        self.kubelet = manifests.settings_of_kubelet(self.processes, self.units)
        self.pod_directories = manifests.pod_directories(self.kubelet.get("staticPodPath", ""), self.processes)
        self.manifests = manifests.find_manifests(self.pod_directories)
        self.parked = manifests.find_parked(self.pod_directories, self.manifests)
        self.k3s_configs = products.k3s_configs(
            path for unit in self.units if unit["name"].startswith("k3s") for path in unit["files"]
        )
        self.programs: Set[str] = set()
        self._facts: Dict[str, Json] = {}
        self._texts: Dict[str, Cuts] = {}
        self._certificates: Set[str] = set()
        for unit in self.units:
            # kubelet's and k3s's own files are not etcd's configuration, and may hold tokens.
            if not unit["name"].startswith(("kubelet", "k3s", "rke2", "containerd", "docker.", "haproxy")):
                self._follow(unit["files"], unit=unit["name"])
        self._follow([*self.manifests, *self.parked, *self.k3s_configs, *further_files])
        for process in self.processes:
            if process["program"] == "etcd":
                words = process["args"] + ["=".join(pair) for pair in process["env"].items()]
                self._follow_text(" ".join(words), "", "WorkingDirectory={}\n".format(process["cwd"]))
        self.expanded = expanded_in(self._texts.values())

    def shown_files(self) -> Dict[str, Json]:
        """As they may leave the host."""
        # Certificates come early, so that the controller knows which lookups the second visit needs.
        files = {path: read_pki_file(path, open_key=False) for path in sorted(self._certificates)[:_MAX_FILES]}
        for path, facts in self._facts.items():
            files[path] = dict(facts, text=show(self._texts[path], self.expanded)) if path in self._texts else facts
        return files

    def withheld(self) -> Set[str]:
        """The values that are cut from the files, for cutting them from a log too."""
        shown = "\n".join(show(cuts, self.expanded) for cuts in self._texts.values())
        values = {
            value
            for cuts in self._texts.values()
            for cut in cuts.made(self.expanded)
            if cut.label not in (COMMENT, "Description")
            for whole in [cuts.text[cut.start : cut.end]]
            for value in (whole, whole.partition(":")[2] if " " not in whole else "")
        }
        values |= {comment for cuts in self._texts.values() for comment in cuts.comments(self.expanded)}
        return {value for value in values if not _ORDINARY.fullmatch(value) and value not in shown}

    def _follow(self, paths: Iterable[str], unit: str = "", context: str = "") -> None:
        for path in paths:
            if len(self._facts) >= _MAX_FILES or (path in self._facts and not path.endswith(".service")):
                continue
            self._facts[path], cuts = read_uncut(path)
            if cuts:
                self._texts[path] = cuts
                self._follow_text(references.expand_specifiers(cuts.text, unit) if unit else cuts.text, unit, context)

    def _follow_text(self, text: str, unit: str, context: str) -> None:
        if unit and ("ExecStart" in text or text.startswith("#!")):
            self.programs.update(references.programs(text))
        self._certificates |= references.certificate_files(text)
        self._follow(sorted(references.configuration_files(text, context) - set(self._facts)), unit, context + text)


_read_once = functools.lru_cache(maxsize=1)(Sources)


def on_this_host() -> Sources:
    # Threads that ask at the same moment would each read the whole host.
    with _READING:
        return _read_once()
