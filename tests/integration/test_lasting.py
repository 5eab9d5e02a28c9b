"""A real run's files under lasting/, copied with the command that it prints."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.integration.repairing import succeeds
from tests.lab import Spec

pytestmark = [pytest.mark.long, pytest.mark.minutes(1)]
INVENTORY_PROGRAM = str(Path(sys.executable).with_name("ansible-inventory"))


def test_the_printed_copy_keeps_a_setting_and_the_users_single_files(lab):
    cluster = lab(Spec("kubespray", apiservers=0))
    theirs = {
        "group_vars/all.yml": "etcd_extra_vars: {ETCD_ENABLE_PPROF: '{{ pprof }}'}\n",
        "host_vars/node2.yml": "etcd_snapshot_count: 9\nmine: 1\n",
    }
    for name, text in theirs.items():
        (cluster.inventory.parent / name).parent.mkdir()
        (cluster.inventory.parent / name).write_text(text)
    run = succeeds(cluster, "repair", raftmend_etcd_settings={"snapshot-count": 4321, "grpc-keepalive-timeout": "25s"})
    (command,) = (line for line in run.output.splitlines() if line.lstrip().startswith("cp -RP "))
    subprocess.run(command, shell=True, cwd=run.output_dir.parent, check=True)

    assert {name: (cluster.inventory.parent / name).read_text() for name in theirs} == theirs
    listing = cluster.ctl("env", "LC_ALL=C.UTF-8", INVENTORY_PROGRAM, "-i", str(cluster.inventory), "--list")
    hosts = json.loads(listing.stdout)["_meta"]["hostvars"]
    assert hosts["node2"]["mine"] == 1
    for variables in hosts.values():
        assert variables["etcd_snapshot_count"] == "4321"
        parts = [value for name, value in sorted(variables.items()) if name.startswith("lasting_etcd_extra_vars_")]
        assert parts == [{"ETCD_ENABLE_PPROF": "{{ pprof }}"}, {"ETCD_GRPC_KEEPALIVE_TIMEOUT": "25s"}]
