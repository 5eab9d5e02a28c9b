---
argument_specs:
  main:
    short_description: Undo a run that changed etcd
    description: Undo a run that changed etcd.
    options:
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
        description: Consent to restart the only member, or the only kube-apiserver. One that is down needs none.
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
