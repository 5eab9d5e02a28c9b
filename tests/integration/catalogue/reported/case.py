"""What a case is, and the steps and verdicts that several share."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tests.integration.catalogue.printed import follow, printed_commands
from tests.lab import Cluster, Spec, wait_until

KUBEADM = Spec("kubeadm", members=1)
DEBIAN = Spec("debian-env", apiservers=0)
DEBIAN_ALONE = Spec("debian-env", etcd="3.4", members=1, apiservers=0)


@dataclass(frozen=True)
class Case:
    name: str
    url: str
    spec: Spec
    cause: str
    hosts: Sequence[str]
    inject: Callable[[Cluster], object]
    # The real programs' verdict that the fault is there. It is polled until it is true.
    bites: Callable[[Cluster], object]
    # The one finding above info, and words of its summary that state the cause.
    id: str
    words: str
    severity: str = "critical"
    mode: str = "advice"
    # What an operator does with that advice. It gets the cluster and the finding.
    mend: Callable[[Cluster, dict], object] = follow

    def provoke(self, cluster):
        """Break a healthy cluster, and return once the fault shows."""
        self.inject(cluster)
        wait_until(lambda: self.bites(cluster), f"{self.name} to bite", timeout=90, interval=1)


def fails_with(host, *texts):
    """A verdict: the member's log has all of these, and it does not serve."""
    return lambda cluster: all(text in cluster.etcd_log(host) for text in texts) and not cluster.etcd_works(host)


def after(command, host="node1", follows=True):
    """The step that the advice can only describe, and then the commands that it prints.

    `follows` is False where the step is another way than that of the commands.
    """

    def mend(cluster, finding):
        cluster[host].run(command)
        if follows and any(printed_commands(finding)):
            follow(cluster, finding)

    return mend


def drop_in(host, unit, name, *lines):
    host.write(f"/etc/systemd/system/{unit}.service.d/{name}.conf", "\n".join(["[Service]", *lines, ""]))


def write_megabytes(cluster, host, count):
    put = shlex.join(cluster.layout.etcdctl_command(cluster[host], "--command-timeout=30s", "put"))
    cluster[host].run(f"set -e; for n in $(seq {count}); do head -c 750000 /dev/urandom | base64 | {put} big/$n; done")


def wait_serving(cluster, host):
    wait_until(lambda: cluster.etcdctl(host, "get", "health"), f"etcd on {host}")
