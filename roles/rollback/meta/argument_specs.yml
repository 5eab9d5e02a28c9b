---
argument_specs:
  main:
    short_description: Undo a run that changed etcd
    description: Undo a run that changed etcd.
    options:
      raftmend_allow_data_loss:
        description: Consent to C(restore), C(recover) and their rollback, which may discard writes.
        type: bool
        default: false
      raftmend_lost:
        description: Hosts that cannot be reached, and that you declare gone. A member's name or ID does too.
        type: list
        elements: str
        default: []
      raftmend_run:
        description: The run that C(rollback) undoes, if not the last.
        type: str
      raftmend_allow:
        description: Ids of findings whose on-request repair may run, or that the change may cause. C(setting) lets
          a setting of your own move the data or drop clients.
        type: list
        elements: str
        default: []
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
