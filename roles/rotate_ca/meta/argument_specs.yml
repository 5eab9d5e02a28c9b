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
      raftmend_ca_cert:
        description: Your own CA as PEM text, to use in place of a new self-signed one. An intermediate is followed
          by its chain, up to the root.
        type: str
      raftmend_ca_key:
        description: The private key of C(raftmend_ca_cert) as PEM text. Without that, the key of the cluster's
          CA, where no host has it. It signs on the controller.
        type: str
        no_log: true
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
