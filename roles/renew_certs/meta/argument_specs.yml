---
argument_specs:
  main:
    short_description: Renew the certificates of etcd and its clients
    description: Renew the certificates of etcd and its clients.
    options:
      raftmend_renew_days:
        description: C(renew_certs) reissues the leaves that expire within these days.
        type: int
        default: 30
      raftmend_renew_all:
        description: Reissue every leaf.
        type: bool
        default: false
      raftmend_renew_sans:
        description: Names and addresses to add to the members' certificates.
        type: list
        elements: str
        default: []
      raftmend_renew_keys:
        description: Give each reissued leaf a new key.
        type: bool
        default: false
      raftmend_cert_days:
        description: The lifetime of a new leaf, if not the old one's.
        type: int
      raftmend_ca_key:
        description: The private key of C(raftmend_ca_cert) as PEM text. Without that, the key of the cluster's
          CA, where no host has it. It signs on the controller.
        type: str
        no_log: true
      raftmend_workers:
        description: C(true) visits the workers, and C(false) does not. Unset, C(renew_certs) and C(rollback) visit
          them when they need to. C(rotate_ca) always does.
        type: bool
      raftmend_allow_downtime:
        description: Consent to restart the only member, or the only kube-apiserver, and to stop a cluster that
          serves. What is down needs none.
        type: bool
        default: false
