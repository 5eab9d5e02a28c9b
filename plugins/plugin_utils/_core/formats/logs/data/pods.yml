---
# kubelet and the container runtimes. They quote errors of registries and sockets that have nothing to do with etcd's.
- id: swap-on
  match: [running with swap on is not supported]
  causes: swap-on
  blocks_start: until-changed
  next: "Run `swapoff -a` and take swap out of /etc/fstab, or set `failSwapOn: false` in kubelet's configuration."
- id: cgroup-driver
  match: ["cgroup driver%sis different from", expected cgroupspath to be of format,
          "cgroup-parent for systemd cgroup should be", cri-o configured with cgroupfs cgroup manager,
          cri-o configured with systemd cgroup manager]
  causes: cgroup-mismatch
  blocks_start: until-changed
  next: Give kubelet's cgroupDriver and the runtime the same driver. On a host with systemd, that is systemd.
- id: cgroups-unusable
  match: [failed to start containermanager, not run on a host using cgroup v1, following cgroup subsystem not mounted]
  causes: kubelet-down
  blocks_start: until-changed
  next: kubelet cannot use this host's cgroups or kernel settings. The end of the line says which.
- id: runtime-down
  match: ["validate service connection", connect remote runtime failed, container runtime is down,
          "unknown service runtime.v1", container runtime sanity check failed, cannot connect to the docker daemon,
          "dial unix %scontainerd.sock", "dial unix %scrio.sock", "dial unix %scri-dockerd.sock",
          "failed to load plugin%sio.containerd.grpc.v1.cri", failed to load toml, failed to get docker version]
  causes: runtime-down
  blocks_start: until-changed
  next: Read the log of containerd, CRI-O or docker. Check that it runs, and that its CRI plugin is not disabled.
- id: runtime-stalls
  match: [pleg is not healthy, failed to reserve container name, failed to reserve sandbox name, name is reserved,
          kubelet may be retrying requests that are timing out]
  causes: slow-disk overloaded runtime-down
  next: The runtime answers too slowly. Look at the host's disk and load, then at the runtime's log.
- id: kubelet-credentials
  match: [unable to load bootstrap kubeconfig, "bootstrap client certificate%sexpired"]
  causes: kubelet-down cert-expired
  reason: kubelet has no valid credentials, so it exits and starts no pod
  blocks_start: until-changed
  next: Renew the client certificate that /etc/kubernetes/kubelet.conf names. It is kubelet's own, and not etcd's.
- id: kubelet-exits
  match: [failed to run kubelet, failed to load kubelet config file, failed to parse kubelet flag,
          failed to validate kubelet, failed to construct kubelet dependencies, invalid kubelet configuration]
  causes: kubelet-down
  blocks_start: until-changed
  next: Correct what the end of the line names, in /var/lib/kubelet/config.yaml or in kubelet's flags.
- id: image-missing
  match: [errimagepull, imagepullbackoff, errimageneverpull, invalidimagename, failed to pull image,
          failed to pull and unpack image, failed to get sandbox image, back-off pulling image, "pullimage %s failed",
          "initializing source docker://", pinging container registry, unable to find image, pull access denied]
  causes: image-missing
  blocks_start: until-changed
  next: Check the image's name and tag, and pull it with `crictl pull`. The pause image is needed too.
- id: manifest-invalid
  match: [could not process manifest file, "can't process manifest file", "couldn't parse as pod",
          "can't process config file"]
  causes: manifest-invalid
  blocks_start: until-changed
  next: Correct the manifest where the line says. Keep any copy of it outside kubelet's directory.
- id: volume-missing
  match: [hostpath type check failed, mountvolume.setup failed, unable to attach or mount volumes,
          "error mounting %s to rootfs", cannot find volume]
  causes: volume-missing
  blocks_start: until-changed
  next: Compare the pod's volumes with the host. If the data volume is not mounted, mount it; do not create it empty.
- id: runtime-store-damaged
  match: [layer not known, "failed to create snapshot: missing parent", failed to recover state]
  causes: runtime-down image-missing
  reason: the container runtime's own store is damaged
  blocks_start: until-changed
  next: Pull the image again, and read the runtime's log. etcd's data is not in that store.
- id: container-not-created
  match: [runcontainererror, createcontainererror, createcontainerconfigerror, createpodsandboxerror,
          failed to create containerd task, failed to create shim, oci runtime create failed, runc create failed,
          container create failed, failed to create sandbox for pod, failed to create pod sandbox,
          "runpodsandbox %sfailed", error creating pod sandbox, is already in use by container]
  causes: container-not-created
  next: The end of the line has the runtime's reason. Read the log of containerd, CRI-O or docker from this moment.
- id: node-pressure
  match: ["eviction manager: attempting to reclaim", "eviction manager: must evict", cannot evict a critical pod,
          image garbage collection failed, failed to admit pod]
  causes: disk-full out-of-memory
  next: The node is short of disk space or memory. Free some before kubelet removes images that it cannot pull again.
- id: sandbox-replaced
  match: [pod sandbox changed]
  causes: killed
  next: The pod's sandbox died or changed, so kubelet restarts etcd. If it repeats, compare the two cgroup drivers.
- id: pod-routine
  verdict: harmless
  match: ["mirror pod%salready exists", cni plugin not initialized, no cni configuration file, shim disconnected,
          cleaning up dead shim, "skip loading plugin", "containerstatus%scode = notfound",
          "deletecontainer returned error%snot found", container runtime status check may not have completed yet]
  next: Nothing to do for etcd. It needs no pod network, and these lines come whenever a container starts or ends.
