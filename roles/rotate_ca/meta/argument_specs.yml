---
argument_specs:
  main:
    short_description: Replace etcd's CA and every leaf, without downtime
    description: Replace etcd's CA and every leaf, without downtime.
    options:
      raftmend_until:
        description: The phase after which to pause.
        type: str
      raftmend_rotate_until:
        description: The same, where `drop` means the whole rotation.
        type: str
        default: drop
        choices: [prepare, trust, leaves, verify, drop]
      raftmend_ca_days:
        description: The lifetime of the new CA. Unset, the old one's, and at least ten years.
        type: int
      raftmend_cert_days:
        description: The lifetime of a new leaf, if not the old one's.
        type: int
      raftmend_allow_downtime:
        description: Consent to restart the only member, or the only kube-apiserver.
        type: bool
        default: false
