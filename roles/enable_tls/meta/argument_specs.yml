---
argument_specs:
  main:
    short_description: Move etcd from plain HTTP to mutual TLS, without downtime
    description: Move etcd from plain HTTP to mutual TLS, without downtime.
    options:
      raftmend_until:
        description: The phase after which an operation pauses. C(rotate_ca), C(enable_tls) and C(add_member) have
          several.
        type: str
      raftmend_cut_off_clients:
        description: Consent for C(enable_tls) to close a port to which other clients are still connected. In one
          run it covers C(close) or C(tidy), not both.
        type: bool
        default: false
      raftmend_tls_port_offset:
        description: C(enable_tls) adds this to each plain client port to get its temporary TLS port.
        type: int
        default: 5000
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
      raftmend_renew_sans:
        description: Names and addresses to add to the members' certificates.
        type: list
        elements: str
        default: []
      raftmend_allow_downtime:
        description: Consent to restart the only member, or the only kube-apiserver, and to stop a cluster that
          serves. What is down needs none.
        type: bool
        default: false
