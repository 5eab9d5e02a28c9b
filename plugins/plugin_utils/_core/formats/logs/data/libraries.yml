---
# Go's runtime and gRPC, which write into etcd's log.
- id: go-aborted
  match: ["^sigabrt: abort", "^sigquit: quit"]
  causes: killed unit-invalid
  reason: a signal ended it
  next: A person sent this signal, or systemd's watchdog did. etcd answers no watchdog, so set no WatchdogSec.
- id: go-wrong-cpu
  match: [can only be run on amd64 processors with, "^sigill: illegal instruction"]
  causes: program-missing
  reason: the program was built for a newer CPU
  blocks_start: until-changed
  next: Install a build for this CPU, or give the virtual machine the CPU type of its host.
- id: go-memory-fault
  match: ["^unexpected fault address", "^sigbus: bus error", "^sigsegv: segmentation violation"]
  causes: data-corrupt disk-failing etcd-bug crash
  next: If the stack below names bbolt, the database is damaged or its disk fails. Keep the data, and read `dmesg`.
- id: too-many-pings
  match: [too many pings from the client, too_many_pings]
  causes: invalid-setting
  next: A client pings more often than grpc-keepalive-min-time allows, and is cut off. Let it ping less often.
- id: keepalive-unanswered
  match: [keepalive ping failed to receive ack, keepalive ping not acked within]
  causes: network-blocked overloaded
  next: The other side fell silent. Look for a firewall or a balancer that drops idle connections, or a stalled host.
- id: not-a-grpc-client
  match: [bogus greeting]
  causes: load-balancer-check wrong-port
  next: A client sent something other than HTTP/2 to a port for gRPC. Point health checks at listen-metrics-urls.
- id: grpc-client-left
  verdict: harmless
  match: ["failed to write status%stransport is closing", "failed to complete security handshake from %s: eof",
          "failed to receive the preface from client: eof", "failed to send watch%stransport is closing"]
  causes: cancelled-request bare-tcp-probe
  next: The other side left before the answer was complete. Act only if a client fails.
