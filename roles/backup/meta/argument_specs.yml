---
argument_specs:
  main:
    short_description: Save verified backups of etcd, now or on a timer
    description: Save verified backups of etcd, now or on a timer.
    options:
      raftmend_backup_dir:
        description: The directory on a host that gets the backups and their manifests.
        type: str
        default: /var/lib/raftmend/backups
      raftmend_backup_copies:
        description: How many hosts of a cluster each save a backup.
        type: int
        default: 2
      raftmend_backup_keep:
        description: How many backups of each cluster a host keeps.
        type: int
        default: 7
      raftmend_backup_now:
        description: Save a backup in this run. With C(false) the run only sets the timer, or only drills.
        type: bool
        default: true
      raftmend_backup_schedule:
        description: A systemd calendar expression, such as C(daily), for a timer on the hosts. C(never) removes
          the timer. Unset, it stays as it is.
        type: str
      raftmend_backup_command:
        description: A shell command that the host runs as root after each verified backup, to send it elsewhere.
        type: str
        no_log: true
      raftmend_backup_drill:
        description: Restore the newest backup into a scratch etcd that nothing can reach, and read it.
        type: bool
        default: false
      raftmend_backup_timeout:
        description: Seconds for each transfer, for the command, and for each part of a drill or a restore. A scheduled
          backup is overdue when it is that late.
        type: int
        default: 3600
