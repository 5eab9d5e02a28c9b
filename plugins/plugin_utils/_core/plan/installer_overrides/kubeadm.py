"""kubeadm writes its manifests anew at each upgrade, from its ClusterConfiguration and from patches."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...formats.etcd_config.dropped import STOCK
from ...formats.launch.pod import HANDLERS, PROBES, Pod
from ...model.cluster import Model
from ...model.services import Member, Service
from .successors import without_successor
from .types import Advice, Changes
from .values import merged

_SANS = {"server": "serverCertSANs", "gateway": "serverCertSANs", "peer": "peerCertSANs", "peer_client": "peerCertSANs"}
_EXTERNAL = {
    "etcd-servers": "endpoints",
    "etcd-cafile": "caFile",
    "etcd-certfile": "certFile",
    "etcd-keyfile": "keyFile",
}
_CONFIGURATION = """Merge this into ClusterConfiguration: kubectl -n kube-system edit configmap kubeadm-config
Keep the extraArgs and SANs that it has, but replace an argument of the same name, and the endpoints.
extraArgs is as in v1beta4; in v1beta3 it is a map."""
_ENDPOINT = """Merge this into the InitConfiguration of {host}. In a JoinConfiguration it belongs under controlPlane.
Replace the old address in controlPlaneEndpoint and in etcd's endpoints too, if they have it."""
_PATCH = "Keep this in a directory on {host}, and pass that as --patches to every kubeadm upgrade."

# The lists that kubeadm gives kube-apiserver itself. A second such flag adds to the first.
_LISTS = (
    *("etcd-servers", "etcd-servers-overrides", "authorization-mode", "enable-admission-plugins"),
    *("kubelet-preferred-address-types", "service-account-issuer", "service-account-key-file"),
    *("requestheader-allowed-names", "requestheader-extra-headers-prefix"),
    *("requestheader-group-headers", "requestheader-username-headers"),
)


def advise(model: Model, changes: Changes, advice: Advice) -> None:
    leave_out_successors(changes, advice)
    kept = len(advice.files)
    local: dict[str, Any] = {}
    configuration: dict[str, Any] = {}
    for service, settings in changes.settings.items():
        shared = {name: value for name, value in settings.items() if is_shared(model, changes, service, name, value)}
        for name, value in shared.items():
            configuration = merged(configuration, _field(model, service, name, str(value)))
        own = {name: value for name, value in settings.items() if name not in shared and value is not None}
        if operations := flag_patch(service, own, advice):
            advice.keep(_patch_name(service, "0+json"), _PATCH.format(host=service.host.name), operations)
        for name in (name for name, value in settings.items() if value is None):
            advice.notes.append(f"If kubeadm's ClusterConfiguration sets {name}, remove it there too.")
    for identity, names in changes.sans:
        if identity.role in _SANS:
            local[_SANS[identity.role]] = list(dict.fromkeys([*local.get(_SANS[identity.role], ()), *names]))
    if local:
        configuration = merged(configuration, {"etcd": {"local": local}})
    if configuration:
        advice.keep("kubeadm/ClusterConfiguration.yml", _CONFIGURATION, configuration)
    for before, after in changes.services:
        if patch := pod_patch(before, after):
            advice.keep(_patch_name(before, "1+strategic"), _PATCH.format(host=before.host.name), patch)
    if len(advice.files) > kept:
        advice.notes.append(
            "kubeadm writes manifests anew at each upgrade, and a new node gets no added SAN. "
            "The configuration and patches below keep these changes."
        )
    _advise_on_moves(model, changes, advice)


def leave_out_successors(changes: Changes, advice: Advice) -> None:
    """The kubeadm that wrote an old name writes it again, and a later one writes the successor itself."""
    for service, settings in changes.settings.items():
        for old in (name for name in STOCK if service.manifest and service.config.origin(name)):
            for name, value in list(settings.items()):
                if value and (rest := without_successor(old, name, value)) != value:
                    settings[name] = rest
                    if not rest:
                        del settings[name]
                    advice.notes.append(
                        f"kubeadm may write --{old} again, and etcd 3.6 refuses it beside its successor. "
                        "So no file keeps the successor. Run diagnose after the next upgrade."
                    )


def _field(model: Model, service: Service, name: str, value: str) -> dict[str, Any]:
    """kubeadm derives mounts and its own checks from some fields, which an extra argument would leave as they are."""
    argument = {"extraArgs": [{"name": name, "value": value}]}
    if isinstance(service, Member):
        return {"etcd": {"local": {"dataDir": value} if name == "data-dir" else argument}}
    is_stacked = any(member.pod and member.host is each.host for member in model.members for each in model.apiservers)
    if name in _EXTERNAL and not is_stacked:
        return {"etcd": {"external": {_EXTERNAL[name]: value.split(",") if name == "etcd-servers" else value}}}
    return {"apiServer": argument}


def _advise_on_moves(model: Model, changes: Changes, advice: Advice) -> None:
    for host, addresses in changes.moves.items():
        apiserver = next((each for each in model.apiservers if each.host is host), None)
        advertised = apiserver.config.text("advertise-address") if apiserver else ""
        endpoint = {"advertiseAddress": addresses.get(advertised) or min(addresses.values())}
        advice.keep(
            f"kubeadm/{host.name}/InitConfiguration.yml",
            _ENDPOINT.format(host=host.name),
            {"localAPIEndpoint": endpoint},
        )
        advice.notes.append(
            "kubeadm's upgrades read a node's address from its manifests, which have the new one. "
            "A file that you pass to kubeadm as --config needs the setting below."
        )


def is_shared(model: Model, changes: Changes, service: Service, name: str, value: str | None) -> bool:
    """ClusterConfiguration speaks for all nodes, so it suits only what all of them have."""
    siblings = [other for other in model.services if other.program == service.program]
    values = (changes.settings.get(other, {}).get(name, other.config.text(name)) for other in siblings)
    is_address = name.endswith("-urls") and name != "listen-metrics-urls"
    return value is not None and not is_address and name != "name" and all(other == value for other in values)


def _patch_name(service: Service, suffix: str) -> str:
    return f"kubeadm/patches/{service.host.name}/{service.program}{suffix}.yaml"


def flag_patch(service: Service, settings: Mapping[str, str], advice: Advice) -> list[dict[str, str]]:
    """Of two flags with one name the last counts. No patch can find the first, whose place changes with the release."""
    for name in (name for name in settings if name in _LISTS):
        advice.notes.append(
            f"A patch could only add to kubeadm's own --{name}, so none keeps it on {service.host.name}. If every node "
            "can have the same list, make it an extra argument of kube-apiserver in the installer's configuration. "
            "Otherwise run repair again after each upgrade."
        )
    added = [f"--{name}={value}" for name, value in settings.items() if name not in _LISTS]
    return [{"op": "add", "path": "/spec/containers/0/command/-", "value": flag} for flag in added]


def pod_patch(before: Service, after: Service) -> dict[str, Any]:
    """A strategic patch for the probes and the environment."""
    if before.pod and after.pod and (container := _container_patch(before.pod, after.pod)):
        return {"spec": {"containers": [{"name": after.pod.container, **container}]}}
    return {}


def _container_patch(before: Pod, after: Pod) -> dict[str, Any]:
    old, new = ({probe.name: dict(probe.handler) for probe in pod.probes} for pod in (before, after))
    patch: dict[str, Any] = {
        name: {**{kind: None for kind in HANDLERS if kind in old.get(name, ())}, **new[name]} if name in new else None
        for name in PROBES
        if old.get(name) != new.get(name)
    }
    variables = {variable.name: variable.value for variable in before.launch.env}
    if changed := [variable for variable in after.launch.env if variables.get(variable.name) != variable.value]:
        patch["env"] = [{"name": variable.name, "value": variable.value} for variable in changed]
    return patch
