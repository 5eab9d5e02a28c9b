---
argument_specs:
  main:
    short_description: Make a host a member of etcd
    description: Make a host a member of etcd.
    options:
      raftmend_member:
        description: The inventory's host to add or to remove. C(remove_member) also takes a member's name or ID.
          For C(recover) it names the survivor, and for C(restore) one of several clusters.
        type: str
        required: true
      raftmend_ca_key:
        description: The private key of C(raftmend_ca_cert) as PEM text. Without that, the key of the cluster's
          CA, where no host has it. It signs on the controller.
        type: str
        no_log: true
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
      raftmend_until:
        description: The phase after which an operation pauses. C(rotate_ca), C(enable_tls) and C(add_member) have
          several.
        type: str
