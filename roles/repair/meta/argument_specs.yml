---
argument_specs:
  main:
    short_description: Repair etcd without making anything worse
    description: Repair etcd without making anything worse.
    options:
      raftmend_allow:
        description: Ids of findings whose on-request repair may run, or that the change may cause.
        type: list
        elements: str
        default: []
      raftmend_only:
        description: Ids of the only findings to repair. Empty means all.
        type: list
        elements: str
        default: []
      raftmend_allow_downtime:
        description: Consent to restart the only member, or the only kube-apiserver.
        type: bool
        default: false
      raftmend_etcd_settings:
        description: Settings to give every member, by flag name. Null removes one.
        type: dict
      raftmend_apiserver_settings:
        description: The same for the etcd flags of every kube-apiserver.
        type: dict
      raftmend_ca_key:
        description: The CA's private key as PEM text, where no host has it. It stays on the controller.
        type: str
        no_log: true
      raftmend_restart_timeout:
        description: Seconds that a process gets to come back.
        type: int
        default: 120
      raftmend_snapshot:
        description: Take a snapshot before the first restart.
        type: bool
        default: true
      raftmend_keep_runs:
        description: How many journals a host keeps.
        type: int
        default: 20
      raftmend_keep_snapshots:
        description: How many snapshots of each cluster a host keeps.
        type: int
        default: 3
      raftmend_probe_style:
        description: What replaces a kubelet probe that cannot pass.
        type: str
        choices: [metrics, exec]
        default: metrics
      raftmend_metrics_port:
        description: The port of a metrics listener that a repair adds.
        type: int
        default: 2381
