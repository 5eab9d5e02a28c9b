---
argument_specs:
  main:
    short_description: Repair etcd without making anything worse
    description: Repair etcd without making anything worse.
    options:
      raftmend_allow:
        description: Ids of findings whose on-request repair may run, or that the change may cause. C(setting) lets
          a setting of your own move the data or drop clients.
        type: list
        elements: str
        default: []
      raftmend_only:
        description: Ids of the only findings to repair. Empty means all.
        type: list
        elements: str
        default: []
      raftmend_allow_downtime:
        description: Consent to restart the only member, or the only kube-apiserver, and to stop a cluster that
          serves. What is down needs none.
        type: bool
        default: false
      raftmend_etcd_settings:
        description: Settings for C(repair) to give every member, by flag name. Null removes one.
        type: dict
      raftmend_apiserver_settings:
        description: Settings for C(repair) to give every kube-apiserver, by flag name. Null removes one.
        type: dict
      raftmend_defrag_timeout:
        description: Seconds to wait for one member's defragmentation, also in the repair of NOSPACE.
        type: int
        default: 1800
      raftmend_ca_key:
        description: The private key of C(raftmend_ca_cert) as PEM text. Without that, the key of the cluster's
          CA, where no host has it. It signs on the controller.
        type: str
        no_log: true
      raftmend_new_addresses:
        description: The new address of each host that has moved, by host name, where the choice is unclear.
        type: dict
      raftmend_restart_timeout:
        description: Seconds that a process gets to come back.
        type: int
        default: 120
      raftmend_snapshot:
        description: Take a snapshot before the first restart or change of membership.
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
        description: 'What replaces a kubelet probe that cannot pass: a loopback C(metrics) listener, or an C(exec)
          of etcdctl.'
        type: str
        default: metrics
        choices:
          - metrics
          - exec
      raftmend_metrics_port:
        description: The port of a metrics listener that a repair adds.
        type: int
        default: 2381
