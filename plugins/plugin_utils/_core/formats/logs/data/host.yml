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
- id: file-size-limit
  match: [": file too large", "error:file too large", file size limit exceeded, status=25/xfsz]
  causes: unit-invalid disk-full
  reason: a limit on the size of its files keeps it from writing
  blocks_start: until-changed
  next: Raise LimitFSIZE in the unit, or `ulimit -f` in its wrapper. This line does not mean that the data is damaged.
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
  subject: 'Kill(?:ed)? process \d+ \((.+?)\)'
  match: [invoked oom-killer, "out of memory: kill", "oom-kill:", killed by the oom killer, "result 'oom-kill'",
          oomkilled, "systemd-oomd killed", "runtime: out of memory", "fatal error: out of memory",
          cannot allocate memory, "oom_reaper: reaped", system oom encountered, out of memory and no killable,
          failed to reserve page summary memory, "page allocation failure: order", "sending sigterm to process%sbadness",
          "due to memory pressure for", "due to memory used%sand swap used"]
  causes: out-of-memory
  next: Compare the memory limit and the host's free memory with the database's size. Look for clients with large lists.
- id: task-limit
  match: [failed to create new os thread, pthread_create failed, fork rejected by pids controller,
          "failed to execute %s: resource temporarily unavailable", "step exec %s: resource temporarily unavailable",
          "failed to fork: resource temporarily unavailable", "fork: retry: resource temporarily unavailable"]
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
          "exec: %s: no such file", error while loading shared libraries, "version `glibc_%snot found",
          bad interpreter, cannot execute binary file, "cannot execute: required file not found", "etcd: not found$",
          "etcd: command not found", "etcd: text file busy"]
  causes: program-missing
  blocks_start: until-changed
  next: Put the program back, or correct its path. It must be executable, built for this CPU, and not on a noexec mount.
- id: program-damaged
  match: [status=4/ill, status=7/bus, status=11/segv, "etcd[%s]: segfault at", "traps: etcd[", "^illegal instruction",
          this program can only be run on]
  causes: program-missing disk-failing
  reason: its program is damaged, or built for a newer CPU
  next: Run the program with --version. If that fails too, install it again. Otherwise read `dmesg` for disk errors.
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
          "unit %s.service not found", "failed to run 'start", "failed to spawn 'start",
          is neither a valid executable name, executable path is not absolute, service lacks both execstart,
          is not loaded properly, failed to set up special execution directory, failed to adjust resource limit,
          "failed to set up standard %s: ", "service has restart=%srefusing", "with result 'resources'"]
  causes: unit-invalid
  blocks_start: until-changed
  next: Correct the unit, with the help of `systemctl cat` and `systemd-analyze verify`. Run `systemctl daemon-reload`.
- id: unit-sandbox
  match: [status=31/sys, "listen tcp%ssocket: address family not supported", "listen tcp%ssocket: operation not permitted"]
  causes: unit-invalid address-not-local
  reason: its unit's sandbox, or the kernel, refuses a system call that it needs
  next: Look at SystemCallFilter and RestrictAddressFamilies in the unit. For an IPv6 address, see that IPv6 is on.
- id: port-not-allowed
  match: ["bind: permission denied"]
  causes: unit-invalid invalid-setting
  reason: it may not listen on one of its ports
  blocks_start: until-changed
  next: A port below 1024 needs AmbientCapabilities=CAP_NET_BIND_SERVICE. For another port, look for an SELinux denial.
- id: container-name-taken
  match: ["container name %s is already in use"]
  causes: already-running
  reason: an old container still has its name
  next: See with `docker ps -a` that the old container has exited. Then take it away; the data on the host stays.
- id: unit-not-reloaded
  match: ["changed on disk%sdaemon-reload"]
  causes: unit-invalid
  next: systemd still uses the unit as it was. Run `systemctl daemon-reload`.
- id: unit-ordering-cycle
  match: ["job %s deleted to break ordering cycle", found ordering cycle on]
  causes: unit-invalid dependency-failed
  next: Units wait for each other, so systemd left one out of the boot. Correct their After= and Before= lines.
- id: unit-dependency-failed
  match: ["^dependency failed for", "failed with result 'dependency'", timed out waiting for device,
          a dependency job for, "^failed to mount %s.$", "^timed out mounting", "mount process exited%sstatus=32"]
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
          "failed with result 'protocol'", watchdog timeout, "failed with result 'watchdog'", "can't open pid file",
          "pid file %s not readable"]
  causes: unit-invalid
  next: Use Type=notify only where ExecStart is etcd itself, or a script that ends in `exec`. Set no WatchdogSec.
- id: unit-time-is-up
  match: [service reached runtime time limit]
  causes: unit-invalid
  reason: its unit has RuntimeMaxSec, and that time was up
  next: Take RuntimeMaxSec out of the unit.
- id: unit-stop-timed-out
  match: ["state 'stop-sigterm' timed out", "state 'final-sigterm' timed out", processes still around after sigkill]
  causes: killed slow-disk
  next: It did not stop in time, so systemd killed it. That happens on a disk that hangs, or while it has no quorum.
- id: killed
  match: ["code=killed, status=9/", "code=exited, status=137", "code=killed, status=1/"]
  causes: killed out-of-memory crash
  reason: it was killed by a signal
  next: Look in `journalctl -k` for the OOM killer. Otherwise a person or a script sent it. SIGHUP kills etcd too.
