---
argument_specs:
  main:
    short_description: Replace etcd's CA and every leaf, without downtime
    description: Replace etcd's CA and every leaf, without downtime.
    options:
      raftmend_until:
        description: The phase after which an operation pauses. C(rotate_ca), C(enable_tls) and C(add_member) have
          several.
        type: str
      raftmend_rotate_until:
        description: The same as C(raftmend_until), for C(rotate_ca) alone. Here C(drop) means the whole rotation.
        type: str
        default: drop
        choices:
          - prepare
          - trust
          - leaves
          - verify
          - drop
      raftmend_ca_days:
        description: The lifetime of a new or extended CA. Unset, it is the old one's, and after a rotation at least
          ten years.
        type: int
      raftmend_cert_days:
        description: The lifetime of a new leaf, if not the old one's.
        type: int
      raftmend_allow_downtime:
        description: Consent to restart the only member, or the only kube-apiserver, and to stop a cluster that
          serves. What is down needs none.
        type: bool
        default: false
