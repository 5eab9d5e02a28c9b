---
argument_specs:
  main:
    short_description: Take a member out of etcd, whether its host lives or not
    description: Take a member out of etcd, whether its host lives or not.
    options:
      raftmend_member:
        description: The inventory's host to add or to remove. C(remove_member) also takes a member's name or ID.
          For C(recover) it names the survivor, and for C(restore) one of several clusters.
        type: str
        required: true
      raftmend_allow_downtime:
        description: Consent to restart the only member, or the only kube-apiserver, and to stop a cluster that
          serves. What is down needs none.
        type: bool
        default: false
      raftmend_restart_timeout:
        description: Seconds that a process gets to come back.
        type: int
        default: 120
      raftmend_snapshot:
        description: Take a snapshot before the first restart or change of membership.
        type: bool
        default: true
