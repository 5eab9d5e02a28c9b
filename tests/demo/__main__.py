"""Start a real cluster, break it, diagnose it and repair it. Without root, diagnose a recording of the same."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.lab import Cluster, Spec, machine
from tests.soak.faults import lose_disk
from tests.tools.installing import BIN, link

from .fault import drop_own_address

RECORDING = Path(__file__).with_name("evidence.json")
REPORTS = Path("raftmend-report")
# ansible-core warns of its own use of the cryptography package.
QUIET = {"PYTHONWARNINGS": "ignore", "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "false"}


def heading(text: str) -> None:
    print(f"\n==== {text}", flush=True)


def ask_node2(cluster: Cluster) -> bool:
    print("$ etcdctl --endpoints https://203.0.113.12:2379 endpoint health", flush=True)
    answer = cluster.etcdctl("node2", "endpoint", "health", check=False)
    print("\n".join(line for line in (answer.stdout + answer.stderr).splitlines() if not line.startswith("{")))
    return answer.returncode == 0


def play(cluster: Cluster, playbook: str, *words: str) -> int:
    print(f"$ ansible-playbook -i hosts.ini raftmend.etcd.{playbook}", *words, flush=True)
    env = {**cluster.controller.environment(), **QUIET}
    return subprocess.run(
        cluster.controller.command(playbook, *words), env=env, stdin=subprocess.DEVNULL, check=False
    ).returncode


def live(record: bool) -> bool:
    heading(
        "Starting three etcd members and a kube-apiserver. The first start downloads them, and takes a few minutes."
    )
    with Cluster.up(Spec("kubespray")) as cluster:
        heading("Breaking it: node2 gets a certificate without its address, and the members restart.")
        drop_own_address(cluster, "node2")
        broke = not ask_node2(cluster)
        heading("Diagnosing")
        found = play(cluster, "diagnose") != 0
        if record:
            evidence = json.loads((REPORTS / "evidence.json").read_text())
            RECORDING.write_text(json.dumps({**evidence, "inventory": ["hosts.ini"]}) + "\n")
        heading("Repairing")
        repaired = play(cluster, "repair") == 0
        heading("Asking the real programs")
        healthy = ask_node2(cluster) and cluster.api_works("node1")
        print(f"A write through kube-apiserver {'works' if healthy else 'FAILS'}.")
        rebuilt = mend_a_lost_disk(cluster)
        print(f"The reports are in {REPORTS}/.")
    return broke and found and repaired and healthy and rebuilt


def mend_a_lost_disk(cluster: Cluster) -> bool:
    heading("Breaking it again: node2 loses its disk.")
    cluster.etcdctl("node1", "put", "demo", "written before the disk was lost")
    lose_disk(cluster, cluster["node2"])
    broke = not ask_node2(cluster)
    heading("Diagnosing")
    found = play(cluster, "diagnose") != 0
    heading("Rebuilding the member, with the consent that the diagnosis asks for")
    repaired = play(cluster, "repair", "-e", "raftmend_allow=member.data_lost") == 0
    heading("Asking node2 for the key")
    print("$ etcdctl --endpoints https://203.0.113.12:2379 get demo --consistency s")
    answer = cluster.etcdctl("node2", "get", "demo", "--consistency", "s", check=False).stdout
    print(answer, end="")
    return broke and found and repaired and "written before" in answer


def recorded(reason: str) -> bool:
    heading(f"No real cluster can start here: {reason}.")
    print("`sudo make demo` starts one. This diagnoses evidence that was recorded from it while it was broken.")
    words = ["raftmend.etcd.analyze", "-e", f"raftmend_evidence={os.path.relpath(RECORDING)}"]
    words += ["-e", "raftmend_fail_on=never"]
    print("$ ansible-playbook", *words, flush=True)
    with tempfile.TemporaryDirectory() as directory:
        env = {**os.environ, **QUIET, "ANSIBLE_COLLECTIONS_PATH": str(link(Path(directory))), "LC_ALL": "C.UTF-8"}
        env.update(ANSIBLE_LOCALHOST_WARNING="false", ANSIBLE_INVENTORY_UNPARSED_WARNING="false")
        command = [str(BIN / "ansible-playbook"), *words]
        return subprocess.run(command, env=env, stdin=subprocess.DEVNULL, check=False).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true", help="replace the recording with this run's evidence")
    record = parser.parse_args().record
    reason = machine.why_unusable()
    return 0 if (recorded(reason) if reason else live(record)) else 1


if __name__ == "__main__":
    sys.exit(main())
