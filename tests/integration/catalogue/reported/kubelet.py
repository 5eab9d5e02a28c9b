"""What a static pod stands on: kubelet and the runtime."""

import yaml

from tests.integration.catalogue.printed import follow
from tests.lab import days_from_now
from tests.lab.layouts.base import KUBERNETES_PKI
from tests.lab.layouts.kubeadm import MANIFEST, etcd_tag
from tests.lab.layouts.kubelet import CONTAINERD, REPOSITORY
from tests.lab.pki import Pair, to_pem

from .case import KUBEADM, Case, after, drop_in

KUBELET_CONFIG = "/var/lib/kubelet/config.yaml"
KUBELET = f"/usr/bin/kubelet --config={KUBELET_CONFIG}"
FLAGS = "/var/lib/kubelet/kubeadm-flags.env"
CONTAINERD_CONFIG = "/etc/containerd/config.toml"


def reboot(host):
    host.kill()
    host.boot()


def kubelet_says(*texts):
    """A verdict: kubelet's log has all of these, and there is no etcd."""

    def verdict(cluster):
        log = cluster["node1"].run("journalctl --quiet --all --output=cat --unit=kubelet").stdout
        return all(text in log for text in texts) and cluster.etcd_pid("node1") is None

    return verdict


def disable_cri(cluster):
    cluster["node1"].write(CONTAINERD_CONFIG, 'disabled_plugins = ["cri"]\n')
    reboot(cluster["node1"])


def enable_cri(cluster, finding):
    cluster["node1"].write(CONTAINERD_CONFIG, CONTAINERD)
    follow(cluster, finding)


def keep_removed_flag(cluster):
    host = cluster["node1"]
    host.write(FLAGS, 'KUBELET_KUBEADM_ARGS="--network-plugin=cni"\n')
    start = f"ExecStart={KUBELET} $KUBELET_KUBEADM_ARGS"
    drop_in(host, "kubelet", "10-kubeadm", f"EnvironmentFile=-{FLAGS}", "ExecStart=", start)
    reboot(host)


def expire_kubelet_certificate(cluster):
    """The lab's kubelet is standalone, so first give it the kubeconfig that kubeadm leaves on a node."""
    host, kubeconfig = cluster["node1"], "/etc/kubernetes/kubelet.conf"
    pem = "/var/lib/kubelet/pki/kubelet-client-current.pem"
    ca = Pair.load(host.read(f"{KUBERNETES_PKI}/ca.crt"), host.read(f"{KUBERNETES_PKI}/ca.key"))
    pair = ca.issue("system:node:node1", eku=["client"], organization="system:nodes")
    expired = ca.resign(pair.certificate, None, None, days_from_now(-400), days_from_now(-35))
    host.write(pem, to_pem(expired) + pair.key_pem, 0o600)
    document = yaml.safe_load(host.read(kubeconfig))
    document["users"][0]["user"] = {"client-certificate": pem, "client-key": pem}
    host.write(kubeconfig, yaml.safe_dump(document))
    host.write(KUBELET_CONFIG, host.read(KUBELET_CONFIG) + "rotateCertificates: true\n")
    flags = f"--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig={kubeconfig}"
    drop_in(host, "kubelet", "10-kubeadm", "ExecStart=", f"ExecStart={KUBELET} {flags}")
    reboot(host)


def name_absent_pause_image(cluster):
    cluster["node1"].replace(CONTAINERD_CONFIG, "/pause:1", "/pause:3.6")
    reboot(cluster["node1"])


def name_absent_resolv_conf(cluster):
    host = cluster["node1"]
    host.write(KUBELET_CONFIG, host.read(KUBELET_CONFIG) + "resolvConf: /run/systemd/resolve/resolv.conf\n")
    reboot(host)


def etcd_image(cluster):
    return f"{REPOSITORY}/etcd:{etcd_tag(cluster.spec)}"


def upgrade_beside_backup(cluster):
    host, old = cluster["node1"], etcd_image(cluster)
    new = old.removesuffix("-0") + "-1"
    host.run(["ctr", "-n", "k8s.io", "images", "tag", old, new])
    host.run("systemctl stop kubelet")
    host.run(["cp", MANIFEST, f"{MANIFEST}.backup"])
    host.replace(MANIFEST, old, new)
    reboot(host)
    cluster.wait_healthy()


def runs_old_image(cluster):
    host = cluster["node1"]
    tasks = host.run("ctr -n k8s.io tasks list -q").stdout.split()
    containers = [line.split() for line in host.run("ctr -n k8s.io containers list").stdout.splitlines()]
    running = [image for name, image, *_ in containers if name in tasks and "/etcd:" in image]
    return running == [etcd_image(cluster)] and etcd_image(cluster) not in host.read(MANIFEST)


CASES = [
    Case(
        "cri_plugin_disabled",
        "https://github.com/containerd/containerd/issues/4581",
        KUBEADM,
        "containerd runs with the config.toml of Docker's package, which turns off the CRI plugin that kubelet needs.",
        ["node1"],
        disable_cri,
        kubelet_says("unknown service runtime.v1.RuntimeService"),
        "node.runtime_fails",
        "disables its CRI plugin",
        mend=enable_cri,
    ),
    Case(
        "kubelet_flag_removed",
        "https://github.com/kubernetes-sigs/kubespray/issues/8924",
        KUBEADM,
        "The upgraded kubelet exits because it is still given --network-plugin, a flag that it no longer has.",
        ["node1"],
        keep_removed_flag,
        kubelet_says("unknown flag: --network-plugin"),
        "node.kubelet_fails",
        "does not know the flag --network-plugin",
        mend=after(f": >{FLAGS}"),
    ),
    Case(
        "kubelet_certificate_expired",
        "https://github.com/kubernetes/website/issues/42944",
        KUBEADM,
        "kubelet's own client certificate expired while the host was off, so kubelet exits and starts no static pod.",
        ["node1"],
        expire_kubelet_certificate,
        kubelet_says("expired", "unable to load bootstrap kubeconfig"),
        "node.kubelet_fails",
        "kubelet-client-current.pem expired",
    ),
    Case(
        "pause_image_absent",
        "https://github.com/kubernetes/kubeadm/issues/2801",
        KUBEADM,
        "containerd's sandbox_image names a pause image that the host neither has nor can pull.",
        ["node1"],
        name_absent_pause_image,
        kubelet_says("failed to get sandbox image", "etcd-node1"),
        "node.image",
        "the sandbox image lab.invalid/pause:3.6 is not on the host",
        mend=after(
            f"sed -i s/pause:3.6/pause:1/ {CONTAINERD_CONFIG}; systemctl restart containerd kubelet", follows=False
        ),
    ),
    Case(
        "resolv_conf_absent",
        "https://github.com/kubernetes-sigs/kubespray/issues/11810",
        KUBEADM,
        "kubelet's resolvConf names the file of systemd-resolved, which does not run, so no pod gets a sandbox.",
        ["node1"],
        name_absent_resolv_conf,
        kubelet_says("open /run/systemd/resolve/resolv.conf: no such file", "etcd-node1"),
        "node.pod_not_created",
        "kubelet's resolvConf is /run/systemd/resolve/resolv.conf",
        mend=after(
            f"sed -i 's,^resolvConf.*,resolvConf: /etc/resolv.conf,' {KUBELET_CONFIG}; systemctl restart kubelet",
            follows=False,
        ),
    ),
    Case(
        "backup_manifest_wins",
        "https://github.com/kubernetes/kubernetes/issues/129364",
        KUBEADM,
        "kubelet runs etcd.yaml.backup from the manifests directory, so the upgrade in etcd.yaml never takes effect.",
        ["node1"],
        upgrade_beside_backup,
        runs_old_image,
        "probe.stray_manifest",
        "etcd.yaml.backup in place of",
        "warning",
        "on_request",
    ),
]
