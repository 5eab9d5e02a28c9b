"""Renewal and the main job under systemd. test_static_pods.py has them for kubeadm."""

import json
import os
import subprocess

import pytest

from tests.lab import Spec
from tests.scenarios import missing_address, renewing
from tests.tools.installing import BIN, CHECKOUT


@pytest.fixture(scope="module")
def kubespray(lab):
    return lab(Spec("kubespray", workers=1))


def test_renewing_everything_loses_no_write_and_restarts_nothing(kubespray):
    renewing.renew_everything(kubespray)


def test_the_installed_collection_finds_and_repairs_a_missing_address(kubespray, installed):
    missing_address.find_and_repair(kubespray, collections=installed)


@pytest.mark.long
def test_a_missing_address_under_a_yaml_configuration(lab):
    missing_address.find_and_repair(lab(Spec("debian-yaml", etcd="3.4")))


def test_without_root_the_demo_says_so_and_analyzes_its_recording(tmp_path):
    # In a user namespace of its own root is nobody, and can still read the checkout.
    as_nobody = ["unshare", "--user"] if os.geteuid() == 0 else []
    env = {**os.environ, "PYTHONPATH": str(CHECKOUT), "HOME": str(tmp_path)}
    command = [*as_nobody, BIN / "python", "-m", "tests.demo"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "root" in done.stdout
    assert "CRITICAL  node2  cert.san_missing" in done.stdout
    assert json.loads((tmp_path / "raftmend-report/report.json").read_text())["verdict"]["status"] == "critical"
