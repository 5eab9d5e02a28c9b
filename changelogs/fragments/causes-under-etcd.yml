---
major_changes:
  - diagnose - gives each member's data a verdict, and names the damaged file. It finds data on tmpfs, outside a pod's
    volumes or under a disk that is not mounted, and a cluster that started empty beside its old data.
  - diagnose - compares the members' hashes, and names those that differ. A member holds its writes while it hashes, so
    databases above ``raftmend_hash_max_mb`` are left out. Set it to 0 to ask for no hash.
  - diagnose - names what keeps etcd from running on its host. The findings ``host.*`` cover systemd, and ``node.*``
    cover kubelet, the container runtime, images and volumes.
minor_changes:
  - New findings report a member that keeps being killed, is out of file descriptors, or would not start after a reboot,
    a database that is mostly free pages, and v2 keys ahead of an upgrade.
  - A lost quorum, a stray etcd, a changed address and a join that was left halfway are each one finding.
  - Advice that has several steps gives numbered commands, each with its host, that run as printed.
  - A cluster of two voters gets a warning.
  - The finding ``network.loopback_down`` names a host whose interface ``lo`` is down.
  - repair - starts a kubelet or a runtime that has crashed, and gives a data directory back to etcd's user. On request it
    unmasks, enables or starts a unit, and ends a stray etcd.
  - Each member in ``report.json`` has ``data``, with the verdict and how much of the files was read.
bugfixes:
  - A start is no longer offered for a member whose host or data would make it fail.
  - Calico's other certificates under ``/etc/calico/certs`` are no longer taken for etcd's.
  - A log that was not read in time is listed as not checked. Rotated pod logs and kubelet's ``podLogsDir`` are read.
  - explain_log - fails on a file in which no line could be read, and reports many restarts as a fault.
  - diagnose - reads the file that ``log-outputs`` or the unit's ``StandardOutput=`` names, as well as the journal.
  - The hash of a member with the CORRUPT alarm now counts towards the majority that a snapshot or a backup needs.
  - A member that dies while it is probed is no longer said to refuse a certificate.
  - A kube-apiserver's 401 no longer counts as proof that it serves while another one restarts. Where none can be asked,
    a restart of kube-apiserver needs ``raftmend_allow_downtime=true``.
