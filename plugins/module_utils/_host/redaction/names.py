"""The flags and variables whose values the controller reads. The value of any other stays on the host."""

import difflib
import functools
import re
from typing import FrozenSet, Optional


def word_set(text: str) -> FrozenSet[str]:
    return frozenset(text.split())


# Those of every release. A test compares them with the controller's table.
ETCD_SETTINGS = word_set("""
    advertise-client-urls auth-token auth-token-ttl auto-compaction-mode auto-compaction-retention auto-tls
    backend-batch-interval backend-batch-limit backend-bbolt-freelist-type bcrypt-cost
    bootstrap-defrag-threshold-megabytes ca-file cert-file cipher-suites client-cert-allowed-hostname
    client-cert-auth client-cert-file client-crl-file client-key-file compact-hash-check-time compaction-batch-limit
    compaction-sleep-interval config-file corrupt-check-time cors data-dir debug discovery discovery-cacert
    discovery-cert discovery-dial-timeout discovery-endpoints discovery-fallback discovery-insecure-skip-tls-verify
    discovery-insecure-transport discovery-keepalive-time discovery-keepalive-timeout discovery-key
    discovery-password discovery-proxy discovery-request-timeout discovery-srv discovery-srv-name discovery-token
    discovery-user distributed-tracing-address distributed-tracing-instance-id distributed-tracing-sampling-rate
    distributed-tracing-service-name downgrade-check-time election-timeout enable-distributed-tracing
    enable-grpc-gateway enable-log-rotation enable-pprof enable-v2 experimental-backend-bbolt-freelist-type
    experimental-bootstrap-defrag-threshold-megabytes experimental-compact-hash-check-enabled
    experimental-compact-hash-check-time experimental-compaction-batch-limit experimental-compaction-sleep-interval
    experimental-corrupt-check-time experimental-distributed-tracing-address
    experimental-distributed-tracing-instance-id experimental-distributed-tracing-sampling-rate
    experimental-distributed-tracing-service-name experimental-downgrade-check-time
    experimental-enable-distributed-tracing experimental-enable-lease-checkpoint
    experimental-enable-lease-checkpoint-persist experimental-enable-v2v3 experimental-initial-corrupt-check
    experimental-memory-mlock experimental-peer-skip-client-san-verification experimental-snapshot-catchup-entries
    experimental-stop-grpc-service-on-defrag experimental-txn-mode-write-with-shared-buffer
    experimental-warning-apply-duration experimental-warning-unary-request-duration
    experimental-watch-progress-notify-interval feature-gates force-new-cluster grpc-keepalive-interval
    grpc-keepalive-min-time grpc-keepalive-timeout heartbeat-interval host-whitelist initial-advertise-peer-urls
    initial-cluster initial-cluster-state initial-cluster-token initial-election-tick-advance key-file
    listen-client-http-urls listen-client-urls listen-metrics-urls listen-peer-urls log-format log-level log-output
    log-outputs log-package-levels log-rotation-config-json logger max-concurrent-streams max-learners
    max-request-bytes max-snapshots max-txn-ops max-wals memory-mlock metrics name next-cluster-version-compatible
    peer-auto-tls peer-ca-file peer-cert-allowed-cn peer-cert-allowed-hostname peer-cert-file peer-client-cert-auth
    peer-client-cert-file peer-client-key-file peer-crl-file peer-key-file peer-skip-client-san-verification
    peer-trusted-ca-file pre-vote proxy proxy-dial-timeout proxy-failure-wait proxy-read-timeout
    proxy-refresh-interval proxy-write-timeout quota-backend-bytes raft-read-timeout raft-write-timeout
    self-signed-cert-validity snapshot-catchup-entries snapshot-count socket-reuse-address socket-reuse-port
    strict-reconfig-check tls-max-version tls-min-version trusted-ca-file unsafe-no-fsync v2-deprecation version
    wal-dir warning-apply-duration warning-unary-request-duration watch-progress-notify-interval
""")
SECRET_SETTINGS = word_set("discovery-password discovery-token discovery-user")
_ETCD_YAML_KEYS = word_set("experimental-snapshot-catch-up-entries")
_APISERVER_ETCD_FLAGS = word_set("""
    etcd-servers etcd-servers-overrides etcd-cafile etcd-certfile etcd-keyfile etcd-prefix etcd-compaction-interval
    etcd-count-metric-poll-period etcd-db-metric-poll-interval etcd-healthcheck-timeout etcd-readycheck-timeout
""")
_OTHER_FLAGS = word_set(
    # kube-apiserver's that checks read.
    "storage-backend secure-port bind-address advertise-address"
    # Those that kubeadm and kubespray write, since only a manifest that is known whole can be moved back.
    " admission-control api-audiences authorization-mode disable-admission-plugins enable-admission-plugins"
    " endpoint-reconciler-type insecure-bind-address kubelet-preferred-address-types requestheader-allowed-names"
    " requestheader-extra-headers-prefix requestheader-group-headers requestheader-username-headers runtime-config"
    " service-account-issuer service-cluster-ip-range service-node-port-range tls-cipher-suites"
    # kops's etcd-manager.
    " client-urls cluster-name dns-suffix peer-urls"
)
# Any flag of these endings, if its value is of the kind that the ending promises.
_FLAGS_BY_KIND = re.compile(
    r"(?:.*-)?(?:file|dir|path|config|key|certificate|authority)=[/$%][\w./${}()%@-]*[./}][\w.)-]*"
    r"|(?:v|.*-(?:count|port|timeout|ttl|maxage|maxbackup|maxsize|inflight|seconds))=(?:\d{1,5}[hms]?){1,3}"
)
_VARIABLES = re.compile(
    r"ETCDCTL_(?:API|ENDPOINTS?|PEERS|CACERT|CERT|KEY|(?:CA|CERT|KEY)_FILE|INSECURE_SKIP_TLS_VERIFY|CONSISTENCY)"
    r"|(?i:(?:https?|no)_proxy)|GO(?:DEBUG|GC|MAXPROCS|MEMLIMIT)"
)
_SWITCH_VALUES = word_set("true false yes no on off null ~")


def is_switch_value(text: str) -> bool:
    return text.lower() in _SWITCH_VALUES


@functools.lru_cache(maxsize=1024)
def _meant(name: str, names: FrozenSet[str]) -> Optional[str]:
    """The name itself, or the one that is one typo away, since a typo can be corrected only with its value."""
    if name in names:
        return name
    for candidate in difflib.get_close_matches(name[:100], sorted(names), n=2, cutoff=0.75):
        shared = sum(block.size for block in difflib.SequenceMatcher(None, name, candidate).get_matching_blocks())
        if len(name) + len(candidate) - 2 * shared <= (3 if len(candidate) > 12 else 2):
            return candidate
    return None


_SETTINGS = ETCD_SETTINGS | _ETCD_YAML_KEYS


def is_setting(key: str) -> bool:
    """Whether this flag, variable or YAML key is, or was meant to be, a setting of etcd that is no secret."""
    meant = _meant(re.sub(r"^etcd_", "", key.lower()).lstrip("-").replace("_", "-"), _SETTINGS)
    return meant is not None and meant not in SECRET_SETTINGS


def is_read_variable(name: str) -> bool:
    return bool(_VARIABLES.fullmatch(name)) or (name.upper().startswith("ETCD_") and is_setting(name))


def is_read_flag(flag: str, value: str = "") -> bool:
    name = flag.lstrip("-").replace("_", "-")
    if name in _OTHER_FLAGS or _FLAGS_BY_KIND.fullmatch(name + "=" + value):
        return True
    return _meant(name, _APISERVER_ETCD_FLAGS) is not None if name.startswith("etcd-") else is_setting(name)
