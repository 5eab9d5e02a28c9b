---
# Messages that quote other text, and so must be matched before it.
- id: slow-request
  match: [apply request took too long, "request %s took too long", apply entries took too long]
  causes: slow-disk overloaded
  next: A few are normal. If they keep coming, look at etcd_disk_backend_commit_duration_seconds and at large lists.
- id: probe-plaintext
  match: ["probe%sfailed%smalformed http response", "probe%sfailed%sget http://%s: eof",
          "probe%sfailed%sget http://%sconnection reset by peer"]
  causes: probe-misconfigured plaintext-to-tls
  next: The probe speaks HTTP to a TLS port. Point it at an http listen-metrics-urls, or use an exec probe.
- id: probe-without-certificate
  match: ["probe%sfailed%sget https://%sremote error: tls:"]
  causes: probe-misconfigured no-client-cert
  next: kubelet cannot present a client certificate. Point the probe at an http listen-metrics-urls.
- id: probe-refused
  match: ["probe%sfailed%sget http%sconnection refused"]
  causes: endpoint-down probe-misconfigured
  next: Normal while the container starts. Otherwise compare the probe's host and port with what it listens on.
- id: probe-unhealthy
  match: ["probe failed with statuscode: 50"]
  causes: no-quorum quota-exceeded slow-disk
  next: The container answers, and calls itself unhealthy. Its own log says why; check etcd's leader and alarms.
- id: probe-restart
  match: [failed liveness probe, failed startup probe]
  causes: probe-misconfigured no-quorum crash
  next: kubelet kills the container. `kubectl describe pod`, or kubelet's log at -v=2, shows what the probe got.
- id: crash-loop
  subject: 'failed container=(\S+)'
  match: [crashloopbackoff, restarting failed container]
  causes: crash probe-misconfigured
  next: Read the last lines of the previous container, with `crictl ps -a` and `crictl logs ID`.
- id: proxy-failed
  match: [proxyconnect tcp, failed to do connect handshake]
  causes: proxy
  next: Add etcd's addresses to NO_PROXY in the environment of this process.
- id: runc-missing
  match: ["exec: runc: executable file not found", "runc: permission denied", "binary not installed%scontainerd-shim",
          failed to resolve runtime path, "runc: symbol lookup error", "runc: error while loading shared libraries"]
  causes: container-not-created program-missing
  reason: the container runtime cannot execute runc or its shim
  blocks_start: until-changed
  next: Install runc, its libraries and containerd's shim again.
- id: command-not-in-image
  match: ["container process%sexec: %sexecutable file not found", "container process%sexec: %sno such file or directory",
          "container create failed: executable file%snot found"]
  causes: container-not-created program-missing
  reason: the manifest's command is not in the image
  blocks_start: until-changed
  next: Correct the first word of `command` in the manifest, or its `image`. Images of etcd from 3.5 on have no shell.
