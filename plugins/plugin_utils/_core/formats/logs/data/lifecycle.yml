---
# Starts and stops. Each is harmless, and many are not.
- id: starting
  verdict: harmless
  event: start
  match: ["^running:$", starting an etcd server, "etcdmain: etcd version: ", "^version: v1."]
  next: The program starts. Nothing to do.
- id: ready
  verdict: harmless
  event: ready
  match: [ready to serve client requests, serving securely on]
  next: Nothing to do.
- id: told-to-stop
  verdict: harmless
  event: stop
  match: ["received signal; shutting down", "signal, shutting down", "^stopping etcd...$",
          "^stopping etcd.service%s...$"]
  next: systemd, kubelet or a person told etcd to stop. Nothing to do, if that was meant.
- id: unit-restarts
  verdict: harmless
  event: stop
  match: ["etcd%sscheduled restart job", "etcd%s over, scheduling restart"]
  next: systemd starts it again. The lines before say why it ended.
- id: unit-routine
  verdict: harmless
  match: ["^starting %s...$", "^stopping %s...$", "^started %s.$", "^stopped %s.$", ": deactivated successfully",
          ".service: succeeded", ".service: consumed", scheduled restart job]
  next: Nothing to do.
