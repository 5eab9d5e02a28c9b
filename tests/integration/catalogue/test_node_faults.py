"""What keeps kubelet from running etcd's pod. Each fault bites, gets one finding, and goes with its fix."""

import shlex
from collections.abc import Callable
from typing import NamedTuple

import pytest

from tests.integration.catalogue.harness import alarms, everything_serves
from tests.integration.catalogue.printed import follow
from tests.lab import Spec, days_from_now, wait_until

pytestmark = pytest.mark.minutes(25)

POD = Spec("kubeadm", members=1, apiservers=0)
CONTAINERD_2 = Spec("kubeadm", members=1, apiservers=0, containerd=2)
CONTROL_PLANE = Spec("kubeadm", members=1)
CONFIG = "/var/lib/kubelet/config.yaml"
TOML = "/etc/containerd/config.toml"
MANIFEST = "/etc/kubernetes/manifests/etcd.yaml"
FLAGS = "/var/lib/kubelet/kubeadm-flags.env"
KUBECONFIG = "/etc/kubernetes/kubelet.conf"
DROP_IN = f"""\
[Service]
Environment="KUBELET_CONFIG_ARGS=--config={CONFIG}"
EnvironmentFile=-{FLAGS}
ExecStart=
ExecStart=/usr/bin/kubelet $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS
"""
WITH_KUBECONFIG = f"--kubeconfig={KUBECONFIG} --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf"
KILL = "kill -KILL $(pgrep -x etcd)"
KILL_BOTH = "kill -KILL $(pgrep -x 'etcd|kube-apiserver')"
_RUNC = '[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]'
SYSTEMD_DRIVER = rf'{_RUNC}\nruntime_type = "io.containerd.runc.v2"\noptions = {{SystemdCgroup = true}}'
RESTART = "systemctl restart containerd kubelet"
# The machine's own swap is left alone: kubelet only reads this file.
SWAP = r"printf 'Filename Type\n/swap.img file\n' >/run/swaps; mount --bind /run/swaps /proc/swaps"


class Row(NamedTuple):
    name: str
    # A command line for node1, or a function of the cluster.
    inject: str | Callable
    # What kubelet, containerd or etcd logs. Where it is empty, etcd's staying down shows the fault.
    logged: str
    id: str
    summary: str
    # A command line that does what the advice says, or `follow`. With None, `repair` does it on request.
    mend: str | Callable | None
    spec: Spec = POD


def edit(path, script, then="true"):
    return f"cp {path} /root/before; sed -i {shlex.quote(script)} {path}; {then}"


def restore(path, then="true"):
    return f"cp /root/before {path}; {then}"


def with_flags(flags):
    def inject(cluster):
        node = cluster["node1"]
        node.write("/etc/systemd/system/kubelet.service.d/10-kubeadm.conf", DROP_IN)
        node.write(FLAGS, f'KUBELET_KUBEADM_ARGS="{flags}"\n')
        node.run(f"systemctl daemon-reload; systemctl restart kubelet; {KILL}")

    return inject


def lose_kubeconfig(cluster):
    cluster["node1"].run(f"rm {KUBECONFIG}")
    with_flags(WITH_KUBECONFIG)(cluster)


def expire_kubeconfig(cluster):
    node, current = cluster["node1"], "/var/lib/kubelet/pki/kubelet-client-current.pem"
    node.run(f"cp /etc/kubernetes/pki/apiserver-kubelet-client.crt {current}")
    cluster.reissue(node, current, not_before=days_from_now(-366), not_after=days_from_now(-1))
    node.run(f"cat /etc/kubernetes/pki/apiserver-kubelet-client.key >>{current}")
    node.run(rf"sed -i -E 's,(client-certificate|client-key)-data: .*,\1: {current},' {KUBECONFIG}")
    with_flags(WITH_KUBECONFIG)(cluster)


def containerd_rows(spec):
    cri = "io.containerd.grpc.v1.cri"
    again = f"{RESTART}; {KILL}"
    pause = "ctr -n k8s.io images ls | awk '/pause/ {print $3}'"
    return [
        Row(
            "a broken config.toml",
            edit(TOML, "$a[plugins", again),
            *("TOML", "node.runtime_fails", "containerd on node1 cannot start: it refuses its configuration"),
            *(restore(TOML, RESTART), spec),
        ),
        Row(
            "CRI disabled",
            edit(TOML, f'1a disabled_plugins = ["{cri}"]', again),
            *("unknown service runtime.v1", "node.runtime_fails", f"{TOML} disables its CRI plugin"),
            *(restore(TOML, RESTART), spec),
        ),
        Row(
            "no sandbox image",
            f"mv {MANIFEST} /root; while pgrep -x etcd; do sleep 1; done; "
            f"ctr -n k8s.io images rm $(ctr -n k8s.io images ls | grep $({pause}) | cut -d' ' -f1); "
            f"mv /root/etcd.yaml {MANIFEST}",
            *("failed to get sandbox image", "node.image", "the sandbox image lab.invalid/pause:1 is not on the host"),
            *("ctr -n k8s.io images import /opt/lab/images/pause.tar", spec),
        ),
    ]


ROWS = [
    Row(
        "kubelet stopped",
        f"systemctl stop kubelet; {KILL}",
        *("", "node.kubelet_down", "kubelet on node1 has been stopped", None),
    ),
    Row(
        "both masked",
        # A masked unit has lost its KillMode. Its stop ends the shim, and etcd may die of that first.
        "systemctl mask --now kubelet containerd; pgrep -x etcd | xargs -r kill -KILL",
        *("", "node.runtime_down", "containerd on node1 is masked", None),
    ),
    Row(
        "kubelet's program gone",
        f"mv /usr/bin/kubelet /root; systemctl restart kubelet; {KILL}",
        *("203/EXEC", "node.kubelet_fails", "its program /usr/bin/kubelet does not exist"),
        "mv /root/kubelet /usr/bin; systemctl restart kubelet",
    ),
    Row(
        "a removed flag",
        with_flags("--container-runtime=remote"),
        *("unknown flag", "node.kubelet_fails", "does not know the flag --container-runtime"),
        f": >{FLAGS}; systemctl restart kubelet",
    ),
    Row(
        "no config.yaml",
        f"mv {CONFIG} /root/before; systemctl restart kubelet; {KILL}",
        *("failed to load kubelet config file", "node.kubelet_fails", f"its config file {CONFIG} does not exist"),
        restore(CONFIG, "systemctl restart kubelet"),
    ),
    Row(
        "an unknown feature gate",
        edit(CONFIG, "$afeatureGates: {Gone: true}", f"systemctl restart kubelet; {KILL}"),
        *("unrecognized feature gate", "node.kubelet_fails", "unrecognized feature gate: Gone"),
        restore(CONFIG, "systemctl restart kubelet"),
    ),
    Row(
        "no kubeconfig",
        lose_kubeconfig,
        *("unable to load bootstrap", "node.kubelet_fails", f"its kubeconfig {KUBECONFIG} does not exist", follow),
    ),
    Row(
        "kubelet's certificate expired",
        expire_kubeconfig,
        *("is expired", "node.kubelet_fails", "kubelet-client-current.pem expired on", follow),
    ),
    Row(
        "another staticPodPath",
        edit(CONFIG, "s,kubernetes/manifests,kubelet.d,", f"systemctl restart kubelet; {KILL}"),
        *("", "node.static_pod_path", "its staticPodPath is /etc/kubelet.d"),
        restore(CONFIG, "systemctl restart kubelet"),
    ),
    Row(
        "another socket",
        edit(CONFIG, "s,containerd/containerd.sock,dockershim.sock,", f"systemctl restart kubelet; {KILL}"),
        *("dial unix", "node.runtime_fails", "at /run/dockershim.sock, where nothing listens"),
        restore(CONFIG, "systemctl restart kubelet"),
    ),
    Row(
        "no runc",
        f"mv /usr/sbin/runc /root; {KILL}",
        *("executable file not found", "node.runtime_fails", "runc is missing"),
        "mv /root/runc /usr/sbin; systemctl restart containerd kubelet",
    ),
    Row(
        "two cgroup drivers",
        # A sandbox keeps the driver that it was made with, so its process has to go too.
        edit(TOML, f"/disable_cgroup/d; $a{SYSTEMD_DRIVER}", f"{RESTART}; kill -KILL $(pgrep -x 'etcd|sleep')"),
        *("expected cgroupsPath", "node.cgroup_driver", "the cgroup driver cgroupfs, and containerd uses systemd"),
        restore(TOML, RESTART),
    ),
    Row(
        "a wrong tag",
        edit(MANIFEST, "/image:/s/-0$/-9/"),
        *("ErrImagePull", "node.image", "-9 is not on the host, and cannot be pulled", restore(MANIFEST)),
    ),
    Row(
        "a volume that is not there",
        edit(MANIFEST, "s,path: /var/lib/etcd,path: /mnt/etcd,; s/DirectoryOrCreate/Directory/"),
        *("hostPath type check failed", "node.volume", "its volume /mnt/etcd does not exist", restore(MANIFEST)),
    ),
    Row(
        "a read-only file system",
        f"mount --bind -o ro /var/lib/etcd /var/lib/etcd; {KILL}",
        *("read-only file system", "node.volume", "lies on a read-only file system", "umount -l /var/lib/etcd"),
    ),
    Row(
        "a quantity that is none",
        edit(MANIFEST, "s/memory: 100Mi/memory: 100MB/"),
        *("quantities must match", "config.unreadable", f"kubelet refuses {MANIFEST}", restore(MANIFEST)),
    ),
    Row(
        "a program that is not in the image",
        edit(MANIFEST, "s,- etcd$,- /opt/etcd,"),
        *("RunContainerError", "node.pod_not_created", "/opt/etcd: no such file", restore(MANIFEST)),
    ),
    Row(
        "a full disk under the pods' logs",
        "mount -t tmpfs -o nr_inodes=1 tmpfs /var/log/pods; " + KILL,
        *("no space left", "node.disk", "/var/log/pods has no free inodes"),
        "umount /var/log/pods; systemctl restart kubelet",
    ),
    Row(
        "a deleted manifest",
        f"install -D {MANIFEST} /etc/kubernetes/tmp/kubeadm-backup-manifests-1/etcd.yaml; rm {MANIFEST}",
        *("", "node.manifest_missing", f"its manifest {MANIFEST} is gone", follow),
    ),
    *containerd_rows(POD),
    *containerd_rows(CONTAINERD_2),
    Row(
        "swap",
        edit(CONFIG, "/failSwapOn/d", f"{SWAP}; systemctl restart kubelet; {KILL_BOTH}"),
        *("running with swap on is not supported", "node.swap_on", "swap is on (/swap.img)"),
        *("umount /proc/swaps; systemctl restart kubelet", CONTROL_PLANE),
    ),
]


def has_bitten(cluster, words):
    node = cluster["node1"]
    log = node.run("journalctl -q -o cat -u kubelet -u containerd").stdout + cluster.etcd_log(node)
    return words in log and not cluster.etcd_pid(node)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row.name}, containerd {row.spec.containerd}")
def test_the_first_broken_link_is_named(lab, row):
    cluster = lab(row.spec)
    node = cluster["node1"]
    row.inject(cluster) if callable(row.inject) else node.run(row.inject)
    wait_until(lambda: has_bitten(cluster, row.logged), f"{row.name} to bite", interval=1)

    run = cluster.playbook("diagnose")
    assert alarms(run) == [(row.id, ["node1"], "critical", "advice" if row.mend else "on_request")], run.output
    (finding,) = (each for each in run.report["findings"] if each["id"] == row.id)
    assert row.summary in finding["summary"]
    assert not cluster.etcd_works(node)

    if not row.mend:
        run = cluster.playbook("repair", vars={"raftmend_allow": [row.id]})
        assert (run.rc, alarms(run)) == (0, []), run.output
    else:
        row.mend(cluster, finding) if callable(row.mend) else node.run(f"systemctl reset-failed; {row.mend}")
    wait_until(lambda: everything_serves(cluster), "the pods to serve again", interval=1)


@pytest.mark.parametrize(
    ("spec", "unit", "id"),
    [
        (CONTROL_PLANE, "containerd", "node.runtime_down"),
        (CONTAINERD_2, "containerd", "node.runtime_down"),
        (POD, "kubelet", "node.kubelet_down"),
    ],
    ids=str,
)
def test_a_daemon_that_is_down_under_running_pods_is_started_and_disturbs_none(lab, spec, unit, id):
    cluster = lab(spec)
    node, pid = cluster["node1"], cluster.etcd_pid("node1")
    assert alarms(cluster.playbook("diagnose")) == []
    node.run(["systemctl", "stop", unit])

    run = cluster.playbook("diagnose")
    assert alarms(run) == [(id, ["node1"], "critical", "on_request")], run.output
    assert "nothing would restart" in run.output
    run = cluster.playbook("repair", vars={"raftmend_allow": [id]})
    assert (run.rc, alarms(run), cluster.etcd_pid(node)) == (0, [], pid), run.output


def test_a_disabled_kubelet_starts_no_pod_after_a_reboot_until_it_is_enabled(lab):
    cluster = lab(POD)
    node = cluster["node1"]
    node.run("systemctl disable kubelet")
    assert alarms(cluster.playbook("diagnose")) == [("node.not_enabled", ["node1"], "warning", "on_request")]

    node.kill()
    node.boot()
    node.run("systemctl is-system-running --wait", check=False)
    assert not cluster.etcd_works(node)
    run = cluster.playbook("repair", vars={"raftmend_allow": ["node.kubelet_down"]})
    assert (run.rc, alarms(run)) == (0, []), run.output
    assert node.run("systemctl is-enabled kubelet").stdout.strip() == "enabled" and cluster.etcd_works(node)
