"""One host's evidence, from its files and processes."""

from plugins.plugin_utils._core.discovery.build import build_model
from plugins.plugin_utils._core.evidence.document import new_evidence
from tests.unit import pki

UNITS = "/etc/systemd/system"
RUNNING = {"ActiveState": "active", "SubState": "running", "UnitFileState": "enabled"}
FAILED = {"ActiveState": "failed", "Result": "exit-code", "UnitFileState": "enabled"}
STOPPED = {"ActiveState": "inactive", "UnitFileState": "enabled"}
DISABLED = {"ActiveState": "inactive", "UnitFileState": "disabled"}


def process(*args, pid=100, program="etcd", env=None, **facts):
    return {"pid": pid, "program": program, "args": list(args), "env": env or {}, "started": float(pid), **facts}


def model_of(files, units=None, processes=(), roles=("etcd",), inspected=None, **found):
    """`units` has each unit's state. Its file is under UNITS, and a file in a manifests directory is a manifest."""
    found = {
        "hostname": "node1",
        "time": 1.8e9,
        "uid": 0,
        "systemd": 252,
        "addresses": ["203.0.113.11/24"],
        "processes": list(processes),
        "units": [
            {"name": name, "state": state, "files": [f"{UNITS}/{name}"]} for name, state in (units or {}).items()
        ],
        "pod_directories": [],
        "manifests": [path for path in files if "manifests/" in path],
        "parked_manifests": [],
        "banners": {},
        "files": {path: text if isinstance(text, dict) else {"text": text} for path, text in files.items()},
        **found,
    }
    entry = {"roles": list(roles), "found": found, "inspected": inspected}
    model = build_model(new_evidence({"node1": entry}, [], pki.NOW))
    assert not [gap for gap in model.gaps if "damaged" in gap.why]
    return model


def unit(command, *lines):
    return "\n".join(["[Service]", *lines, f"ExecStart={command}", ""])
