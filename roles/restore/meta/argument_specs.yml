---
argument_specs:
  main:
    short_description: Put a whole etcd cluster back to one snapshot
    description: Put a whole etcd cluster back to one snapshot.
    options:
      raftmend_restore_from:
        description: 'The snapshot: C(latest), C(HOST:PATH), or a path on the controller.'
        type: str
      raftmend_allow_data_loss:
        description: Consent to C(restore), C(recover) and their rollback, which may discard writes.
        type: bool
        default: false
      raftmend_allow_downtime:
        description: Consent to restart the only member, or the only kube-apiserver, and to stop a cluster that
          serves. What is down needs none.
        type: bool
        default: false
      raftmend_restore_foreign:
        description: Consent to restore a snapshot whose members are those of another cluster.
        type: bool
        default: false
      raftmend_lost:
        description: Hosts that cannot be reached, and that you declare gone. A member's name or ID does too.
        type: list
        elements: str
        default: []
      raftmend_member:
        description: The inventory's host to add or to remove. C(remove_member) also takes a member's name or ID.
          For C(recover) it names the survivor, and for C(restore) one of several clusters.
        type: str
      raftmend_until:
        description: The phase after which an operation pauses. C(rotate_ca), C(enable_tls) and C(add_member) have
          several.
        type: str
      raftmend_backup_dir:
        description: The directory on a host that gets the backups and their manifests.
        type: str
        default: /var/lib/raftmend/backups
      raftmend_backup_timeout:
        description: Seconds for each transfer, for the command, and for each part of a drill or a restore. A scheduled
          backup is overdue when it is that late.
        type: int
        default: 3600
      raftmend_restart_timeout:
        description: Seconds that a process gets to come back.
        type: int
        default: 120
      raftmend_snapshot:
        description: Take a snapshot before the first restart or change of membership.
        type: bool
        default: true
