---
# From the errors that name a cause to those that only say that something failed.
- id: cancelled
  verdict: harmless
  match: [context canceled, operation was canceled, "code = canceled", "grpc: the client connection is closing",
          "failed to receive%srequest from grpc stream%sclient disconnected", "transport: loopywriter.run returning"]
  causes: cancelled-request
  next: Nothing to do. A healthy kube-apiserver drops spare connections and watches all the time.
- id: name-unresolved
  match: [no such host, temporary failure in name resolution, server misbehaving, name or service not known,
          failed to resolve url host, failed resolving host, could not resolve host, while resolving url,
          during tcp resolving, "lookup %s: i/o timeout", "lookup %s on %s: read udp"]
  causes: dns-failure
  next: Run `getent hosts` for the name on this host, or in this pod.
- id: v2-default-endpoint
  match: ["127.0.0.1:4001: %sconnection refused"]
  causes: plaintext-to-tls endpoint-down etcdctl-api-version
  next: etcdctl fell back to its v2 defaults. Set ETCDCTL_API=3, and give it an https endpoint and certificates.
- id: storage-backend-refused
  match: ["unable to create storage backend%sconnection refused"]
  causes: endpoint-down apiserver-first-endpoint
  next: Start the member. kube-apiserver 1.13.0 to 1.16.2 needs the first of --etcd-servers, so put a live one first.
- id: connection-refused
  match: [connection refused]
  causes: endpoint-down network-blocked
  next: Check that the program on the other side runs, and that it listens on this address and port.
- id: no-route
  match: [no route to host, network is unreachable, host is down, "dial tcp %si/o timeout", connection timed out]
  causes: UNREACHABLE
  next: Check that the host is up, and that firewalls let the client and peer ports through.
- id: handshake-stalled
  match: [tls handshake timeout, "handshake failed: context deadline exceeded", "rejected connection%si/o timeout"]
  causes: no-quorum network-blocked overloaded
  next: A member without quorum accepts clients and never answers. If it has quorum, check the path's MTU.
- id: peer-stream-lost
  match: ["lost%stcp streaming connection", "failed to read %s on stream", "failed to write %s on stream",
          failed to find local node]
  causes: UNREACHABLE overloaded member-list-mismatch
  next: Normal when the other member restarts. Otherwise read its log from this moment.
- id: peer-hangs-up
  match: ["on stream %s(eof)", "could not connect: eof", "prober detected unhealthy status: eof", "/members: eof",
          "/version: eof"]
  causes: SILENT dns-failure plaintext-to-tls
  next: The other member hung up, usually over this one's source address. Its "rejected connection" lines say why.
- id: server-hangs-up
  match: ["error reading server preface: eof", "connection error: connection closed", "handshake failed: eof",
          connection closed before server preface received, "connection error: write tcp %suse of closed"]
  causes: plaintext-to-tls cert-revoked file-missing
  next: >-
    The endpoint is up, and hung up. Most often the client speaks no TLS: give etcdctl an https endpoint, --cacert,
    --cert and --key. The 0x number in etcd-endpoints:// means nothing.
- id: reset-after-handshake
  match: [failed to write client preface, "error reading server preface%sconnection reset by peer"]
  causes: CHAIN no-client-cert cert-revoked file-missing plaintext-to-tls
  next: The server refused this client, and the reset overtook its alert. Its "rejected connection" lines say why.
- id: not-http2
  match: [frame too large, "malformed http response x00x00", unexpected http status code received from server]
  causes: wrong-port proxy
  next: Something answers in another protocol. Check the port, and that any balancer passes TCP through.
- id: peer-unreachable
  match: [peer became inactive, "peer %s became inactive", prober detected unhealthy status, health check for peer,
          failed to reach the peer, cannot get the version of member, failed to get version,
          cannot fetch cluster info from peer urls, could not get cluster response, failed to get cluster response]
  causes: UNREACHABLE CHAIN san-missing SILENT
  next: Check that the other member runs, and read its log.
- id: balancer-check-failed
  match: ["health check for server %s failed", "server %s is down", has no server available]
  causes: UNREACHABLE load-balancer-check no-client-cert plaintext-to-tls
  next: If the member is up, check GET /health on an http listen-metrics-urls, or give the check a client certificate.
- id: probe-failed
  match: [probe failed, "probe for %s failed", probe errored]
  causes: probe-misconfigured endpoint-down no-quorum
  next: Run the probe by hand on the node, and read the container's log.
- id: timed-out
  match: [context deadline exceeded, all subconns are in transientfailure, timed out when dialing,
          cluster is unavailable or misconfigured, unable to create storage backend, "[-]etcd failed",
          "[-]etcd-readiness failed", "is unhealthy: failed to", "error: unhealthy cluster", "code = unavailable"]
  causes: ANY_CONNECTION
  reason: it waited for etcd, and got no answer in time
  next: >-
    This hides the cause. Look for "rejected connection" in etcd's log at the same moment, or run
    raftmend.etcd.diagnose.
- id: shutting-down
  verdict: harmless
  match: ["rejected connection%suse of closed network connection",
          "grpc server due to error: accept tcp %suse of closed network connection",
          "serving from embedded etcd failed%sserver closed",
          "serving from embedded etcd failed%suse of closed network connection"]
  next: etcd closed its own sockets, as it does whenever it stops.
- id: rejected
  match: [rejected connection]
  causes: CHAIN SILENT
  next: etcd refused a client for the reason in the line. Check that client's certificate.
- id: routine
  verdict: harmless
  match: [simple token is not cryptographically signed, running http and grpc server on single port,
          ignoring servername for user-provided ca, "is healthy: successfully committed", "is healthy: got healthy",
          cluster is healthy, ", started, %s://", "health check for server %s succeeded", "server %s is up",
          "closed%stcp streaming connection", "stopped%sstream", "stopped http pipelining",
          "the recommended permission is", "should be -rwx------", "it isn't recommended to use default name",
          no data-dir provided, "data-dir was empty; using default", is deprecated, "deprecated %s flag is set",
          "server has stopped%sgoattach", "proto: no coders for", "proto: no encoder for"]
  next: Nothing to do.
