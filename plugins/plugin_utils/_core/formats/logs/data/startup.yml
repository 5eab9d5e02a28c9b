---
- id: flag-shadows-variable
  match: [conflicting environment variable]
  causes: flag-env-conflict
  blocks_start: until-changed
  next: Give the setting once, as a flag or as a variable. From 3.4, etcd and etcdctl refuse both together.
- id: variable-unused
  verdict: harmless
  match: ["but unused: shadowed by"]
  causes: flag-env-conflict
  next: The flag wins. Remove one of the two before upgrading to 3.4, which refuses both together.
- id: variable-unknown
  verdict: harmless
  match: [unrecognized environment variable]
  next: etcd ignores this variable. Check its spelling if it was meant as a setting.
- id: port-taken
  match: ["bind: address already in use"]
  causes: already-running
  next: Find the holder with `ss -ltnp`. Also look for a listen URL that is given twice, or beside 0.0.0.0.
- id: address-not-local
  match: ["bind: cannot assign requested address"]
  causes: address-not-local
  next: Compare the listen URLs with `ip address`. The host's address may have changed.
- id: file-in-use
  verdict: harmless
  match: [failed to lock file]
  next: etcd keeps an old WAL file while it still needs it, and removes it later.
- id: data-dir-locked
  match: [db file is flocked, holds the file lock, file already locked, waiting for it to exit before starting]
  causes: already-running slow-disk
  next: Look for a second etcd on this data directory, such as a unit beside a static pod.
- id: already-bootstrapped
  match: [has already been bootstrapped, "tocommit(%s) is out of range"]
  causes: data-dir-lost
  reason: it has lost data that the cluster knows it had
  blocks_start: until-changed
  next: Check first that the data volume is mounted. If the data is gone, remove the member and add it again.
- id: too-many-learners
  match: [too many learner members]
  causes: learner invalid-setting
  reason: the cluster has more learners than its max-learners allows
  next: Promote or remove the learner that `etcdctl member list` shows, or raise max-learners on every member.
- id: member-list-mismatch
  match: [member count is unequal, error validating peerurls, unmatched member while checking peerurls,
          "but missing from --initial-", "couldn't find local name", has duplicate url, "must include %s given",
          "to match --initial-cluster", forgot to set --initial-, peer urls already exists]
  causes: member-list-mismatch
  blocks_start: until-changed
  next: Make name, initial-advertise-peer-urls and initial-cluster agree with each other and with `etcdctl member list`.
- id: log-file-unopened
  match: [open sink, "can't open new logfile", "can't make directories for new logfile"]
  causes: invalid-setting
  reason: it cannot open its log file
  blocks_start: until-changed
  next: Make the directory of the file that the line names, and let etcd's user write there. Or correct log-outputs.
- id: invalid-setting
  match: [flag provided but not defined, is not a valid flag, flag needs an argument, error verifying flags,
          failed to verify flags, "invalid value %s for", "invalid boolean value", expected ip in url for binding,
          url scheme must be, url address does not have the form, url must not contain a path,
          first path segment in url cannot contain colon, "--election-timeout%sshould be", "must be >0",
          --advertise-client-urls is required, keyfile and certfile, "must be provided for client url",
          multiple discovery or bootstrap flags, unexpected clusterstate, error converting yaml to json,
          error unmarshaling json, unknown auto-compaction-mode, error parsing compactionretention,
          unexpected error setting up, error setting up initial cluster, are mutually exclusive,
          invalid auth options, unsupported compaction mode, "panic: unknown level"]
  causes: invalid-setting
  reason: it refuses one of its settings
  blocks_start: until-changed
  next: Correct the setting that the line names. Look for stray quotes, and for a flag that this release lacks.
- id: data-dir-mode
  match: [exist without desired file permission]
  causes: data-dir-mode
  blocks_start: until-changed
  next: >-
    Run `chmod 700` on the directory that the line names. etcd 3.3.23 and 3.4.10 began to demand it; later ones warn.
- id: data-dir-no-directory
  match: ["cannot access data directory: %s: file exists", "cannot access data directory: %s: not a directory"]
  causes: invalid-setting
  reason: the path of its data directory holds a file or a broken symlink
  blocks_start: until-changed
  next: Look at the path that the line names with `ls -ld`. Mount what is missing, or correct the symlink or data-dir.
- id: file-denied
  match: ["open %s: permission denied", "mkdir %s: permission denied", cannot access data directory,
          cannot access member directory, cannot write to member directory, cannot write to wal directory,
          "rename %s: permission denied", "stat %s: permission denied", "open %s: operation not permitted"]
  causes: file-unreadable
  blocks_start: until-changed
  next: >-
    Let the service user reach the path, through every parent directory. It must own all that is in the data directory.
    Check the SELinux label too.
- id: file-missing
  match: ["listener failed%sno such file", "discovery failed%sno such file", "etcdmain: open %sno such file"]
  causes: file-missing
  next: Restore the file, or correct the setting. In a container the path must be inside a mount.
- id: file-limit
  match: [too many open files, "file descriptor limit%stoo low", of the file descriptor limit is used,
          of file descriptors are used, "vfs: file-max limit"]
  causes: file-limit
  next: Raise LimitNOFILE, and look for a client that leaks connections.
- id: listener-closed
  match: ["etcdmain: accept tcp %suse of closed network connection"]
  causes: crash cipher-mismatch
  next: etcd closed its own listener. Read the lines before; a cipher list without AES_128_GCM_SHA256 does this.
- id: nil-pointer
  match: ["panic: runtime error: invalid memory address"]
  causes: crash cipher-mismatch
  next: Read the lines before, and the stack after. etcd 3.4 does this for a cipher list without AES_128_GCM_SHA256.
- id: unit-failed
  subject: '^(\S+)\.service: '
  match: ["main process exited, code=", failed with result, start request repeated too quickly,
          "^failed to start %s.$", entered failed state, "control process exited, code="]
  causes: crash no-quorum
  next: The reason is in the program's own lines before this one.
