---
# The kernel and systemd. An error of the system names the cause, whichever message carries it.
- id: disk-read-only
  match: [read-only file system, remounting filesystem read-only]
  causes: disk-full
  reason: its file system is read-only
  blocks_start: until-changed
  next: >-
    Look in `dmesg` for disk errors before you remount it. Also check ProtectSystem and ReadWritePaths in the unit, or
    readOnly on the pod's volume.
- id: disk-full
  match: [no space left on device, disk quota exceeded, "etcdserver: no space"]
  causes: disk-full
  reason: its disk is full
  blocks_start: until-changed
  next: Free space on the data directory's file system; `df -i` shows its inodes. Delete nothing under member/.
- id: disk-failing
  match: [input/output error, structure needs cleaning, "i/o error, dev", buffer i/o error, ext4-fs error,
          "xfs (%scorruption", "xfs (%sshutting down filesystem", metadata i/o error, btrfs error,
          critical medium error, detected aborted journal, stale file handle, stale nfs file handle]
  causes: disk-failing
  blocks_start: until-changed
  next: Read `dmesg`. Take a snapshot from a sound member, and copy this data directory, before you repair the disk.
- id: disk-hangs
  match: ["task %s blocked for more than", "nfs: server %s not responding", "nvme%si/o%stimeout"]
  causes: slow-disk disk-failing
  next: A process has waited very long for a disk. Look at `iostat -x 1`, and at the storage behind this host.
- id: host-stalls
  match: [soft lockup, self-detected stall on cpu, detected stalls on cpus]
  causes: overloaded
  next: The whole host stood still. On a virtual machine, look for CPU steal, a migration or a snapshot.
- id: out-of-memory
  match: [invoked oom-killer, "out of memory: kill", "oom-kill:", killed by the oom killer, "result 'oom-kill'",
          oomkilled, "systemd-oomd killed", "runtime: out of memory", "fatal error: out of memory",
          cannot allocate memory, "oom_reaper: reaped", system oom encountered]
  causes: out-of-memory
  next: Compare the memory limit and the host's free memory with the database's size. Look for clients with large lists.
- id: task-limit
  match: [failed to create new os thread, pthread_create failed, fork rejected by pids controller]
  causes: task-limit
  next: Raise TasksMax or LimitNPROC in the unit, or kubelet's podPidsLimit.
- id: connection-table-full
  match: ["nf_conntrack: table full", neighbor table overflow, neighbour table overflow, possible syn flooding on port]
  causes: network-blocked overloaded
  next: The kernel drops packets because one of its tables is full. Raise that limit, and find what fills it.
- id: security-module-denies
  match: ["avc: denied %setcd%spermissive=0", "apparmor=denied%setcd", "selinux is preventing %setcd"]
  causes: file-unreadable
  next: SELinux or AppArmor refuses the access. Correct the label with `restorecon`, or the profile. Leave it turned on.
- id: program-missing
  match: [failed at step exec, failed to locate executable, "failed to execute %s: no such file", status=203/exec,
          "failed to execute %s: permission denied", exec format error, executable file not found,
          "exec: %s: no such file", error while loading shared libraries]
  causes: program-missing
  blocks_start: until-changed
  next: Put the program back, or correct its path. It must be executable, built for this CPU, and not on a noexec mount.
- id: unit-user-missing
  match: [failed at step user, failed at step group, failed to determine user credentials, status=217/user,
          failed to determine group credentials, status=216/group]
  causes: user-missing
  blocks_start: until-changed
  next: Create the unit's user and group with the ids that own the data directory, or correct User= and Group=.
- id: unit-directory-missing
  match: [failed at step chdir, status=200/chdir, changing to the requested working directory failed]
  causes: file-missing file-unreadable
  reason: the WorkingDirectory of its unit is missing, or closed to its user
  blocks_start: until-changed
  next: Check first that the data volume is mounted. Then correct WorkingDirectory=, or that directory's owner.
- id: unit-environment-missing
  match: [failed to load environment files]
  causes: file-missing
  reason: an EnvironmentFile of its unit is missing
  blocks_start: until-changed
  next: Put the file back. Do not make it optional, or etcd starts with its defaults, on an empty data directory.
- id: unit-masked
  match: ["unit %s is masked"]
  causes: unit-masked
  blocks_start: until-changed
  next: Find out who masked it, and why. `systemctl unmask` allows it to start again.
- id: unit-invalid
  match: [failed at step, failed to set up mount namespacing, has a bad unit file setting, service has no execstart,
          service has more than one execstart, unit configuration has fatal error, status=226/namespace,
          "unit %s.service not found", "failed to run 'start", "failed to spawn 'start"]
  causes: unit-invalid
  blocks_start: until-changed
  next: Correct the unit, with the help of `systemctl cat` and `systemd-analyze verify`. Run `systemctl daemon-reload`.
- id: unit-dependency-failed
  match: ["^dependency failed for", "failed with result 'dependency'", timed out waiting for device]
  causes: dependency-failed
  next: "`systemctl --failed` shows the unit that it needs. If that is the data volume, mount it before any start."
- id: unit-condition-unmet
  match: ["etcd%sunmet condition check", "etcd%sfailed condition check", "condition check resulted in etcd",
          assertion failed for etcd]
  causes: dependency-failed
  next: systemd skipped the start. `systemctl status` names the condition. If it is the data volume, mount it.
- id: unit-start-timed-out
  match: [start operation timed out]
  causes: no-quorum slow-disk
  reason: systemd ended it because it was not ready in time, as happens while it finds no quorum
  next: Under Type=notify, etcd is ready only once it has a quorum. Start the members together.
- id: unit-notify-refused
  match: [failed to notify systemd for readiness, forgot to set type=notify, got notification message from pid,
          "failed with result 'protocol'", watchdog timeout]
  causes: unit-invalid
  next: Use Type=notify only where ExecStart is etcd itself, or a script that ends in `exec`. Set no WatchdogSec.
- id: killed
  match: ["code=killed, status=9/", "code=exited, status=137", "code=killed, status=1/"]
  causes: killed out-of-memory crash
  reason: it was killed by a signal
  next: Look in `journalctl -k` for the OOM killer. Otherwise a person or a script sent it. SIGHUP kills etcd too.
