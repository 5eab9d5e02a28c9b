---
# The names are public: the explain_log filter returns them.
causes:
  bare-tcp-probe: something opens a connection and closes it, as a health check does
  cancelled-request: a client gave up a connection or a request that it no longer needed
  load-balancer-check: a load balancer's health check does not speak etcd's TLS
  cert-expired: a certificate has expired
  cert-not-yet-valid: a certificate starts in the future
  ca-expired: the CA has expired
  clock-skew: a host's clock is wrong
  wrong-ca: a certificate comes from a CA that the other side does not trust
  missing-intermediate: a certificate file lacks its intermediate CA
  ca-file-malformed: a CA file is empty, or holds something that Go skips or refuses
  ca-changed-without-restart: a CA file changed, and the process still has the old one
  not-a-ca: the issuer lacks CA:TRUE or keyCertSign, or its constraints forbid this certificate
  weak-signature: a certificate uses an algorithm that Go refuses, such as SHA-1
  unknown-extension: a certificate has a critical extension that Go does not know
  wrong-key-usage: a certificate or its CA lacks serverAuth or clientAuth
  san-missing: a certificate does not cover the name or address that was dialled
  source-not-in-san: a peer connects from an address that its certificate does not cover
  ptr-missing: the accepting member finds no PTR record that matches the peer's SANs
  no-client-cert: the client presents no certificate
  cert-revoked: the certificate is in the CRL
  cert-not-allowed: an allow-list of names refuses the certificate
  key-mismatch: the key does not belong to the first certificate in the file
  key-unusable: the key is encrypted, damaged, or of a type that this release cannot read
  cert-file-malformed: the certificate file holds no PEM certificate
  file-missing: a file is missing, or outside the container's mounts
  file-unreadable: the service user may not read or write a file
  cipher-mismatch: the cipher suites do not suit both sides
  tls-version-mismatch: the two sides share no TLS version
  plaintext-to-tls: a client speaks plain HTTP to a TLS port
  tls-to-plaintext: a client speaks TLS to a plain HTTP port
  tls-not-in-force: TLS settings are ignored, because the URL is http
  apiserver-first-endpoint: kube-apiserver 1.13.0 to 1.16.2 checks every member against the first endpoint's name
  endpoint-down: nothing listens there, or the member is stopped
  network-blocked: a firewall or a route drops the traffic
  dns-failure: a name does not resolve, or the resolver does not answer
  proxy: a proxy variable captures etcd's traffic
  wrong-port: the client port and the peer port are mixed up
  no-quorum: too few members can reach each other to elect a leader
  slow-disk: the disk takes too long to sync
  overloaded: the CPU or the network cannot keep up
  joined-as-new: a member started with initial-cluster-state=new and formed its own cluster
  stale-data-dir: the data directory is left over from another cluster or member
  foreign-cluster: a member of an old cluster still dials this address
  member-removed: the member was removed from the cluster
  data-dir-lost: a known member has lost its data directory
  member-list-mismatch: initial-cluster or the peer URLs disagree with the member list
  version-skew: the releases of etcd do not go together
  learner: the member is a learner, and serves few requests
  quota-exceeded: the database has reached its quota
  disk-full: the disk is full or read-only
  data-corrupt: the data is damaged, or differs between members
  already-running: another process holds the port or the data directory
  address-not-local: etcd is told to listen on an address that the host lacks
  invalid-setting: etcd refuses a setting, or does not know it
  flag-env-conflict: one setting is given both as a flag and as a variable
  file-limit: the limit on open files is too low
  request-too-large: a request exceeds max-request-bytes
  auth-refused: etcd's own authentication refuses the user
  etcdctl-api-version: etcdctl speaks another API version than the command or the server expects
  probe-misconfigured: a kubelet probe cannot pass as it is written
  crash: the process exits
  crl-malformed: the CRL file is not in a form that this release reads
  alpn-missing: the server, or a proxy before it, does not agree on HTTP/2 during the handshake
  data-dir-mode: this release refuses a data directory whose mode is not 700
  v2-content: the v2 store has content, which this release or its v2-deprecation setting refuses
  disk-failing: the disk or its file system reports errors
  out-of-memory: the host, or the service's own limit, has run out of memory
  task-limit: the limit on processes and threads is too low
  killed: something killed the process
  restarted-often: something stops or kills the process again and again
  program-missing: the program is missing, or cannot be executed
  user-missing: the unit's user or group does not exist
  unit-masked: the unit is masked
  unit-invalid: systemd cannot run the unit as it is written
  dependency-failed: a mount, or something else that the unit needs, is not there
  swap-on: swap is on, and kubelet refuses to run with it
  cgroup-mismatch: kubelet and the container runtime use different cgroup drivers
  kubelet-down: kubelet exits as it starts
  runtime-down: the container runtime is down, or does not serve kubelet
  image-missing: an image is not on the host, and cannot be pulled
  manifest-invalid: kubelet cannot read the pod's manifest
  volume-missing: a volume of the pod cannot be mounted
  container-not-created: the runtime cannot create the pod or its container
  discovery-failed: the members could not find each other through discovery
  encryption-key-missing: kube-apiserver lacks the key that encrypted some objects
  request-failed: a client sent a request that could not be carried out
  etcd-bug: etcd itself has a defect

# Sets that several patterns share.
sets:
  TIME: cert-expired cert-not-yet-valid ca-expired clock-skew
  TRUST: wrong-ca missing-intermediate ca-file-malformed ca-changed-without-restart
  CHAIN: TIME TRUST not-a-ca weak-signature wrong-key-usage
  # etcd checks these after the handshake, and hangs up without an alert.
  SILENT: source-not-in-san ptr-missing cert-revoked file-missing
  UNREACHABLE: endpoint-down network-blocked
  ANY_CONNECTION: >-
    UNREACHABLE no-quorum plaintext-to-tls no-client-cert CHAIN san-missing cert-revoked cert-not-allowed
    key-mismatch file-missing cipher-mismatch tls-version-mismatch dns-failure proxy
