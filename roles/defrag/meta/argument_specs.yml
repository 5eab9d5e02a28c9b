---
argument_specs:
  main:
    short_description: Defragment the etcd members that need it, one at a time
    description: Defragment the etcd members that need it, one at a time.
    options:
      raftmend_defrag_percent:
        description: C(defrag) takes a member when at least this share of its database is free pages.
        type: int
        default: 30
      raftmend_defrag_min_mb:
        description: The free pages must also come to this many MiB.
        type: int
        default: 20
      raftmend_defrag_compact:
        description: Compact the history up to now, before C(defrag) looks at the free pages.
        type: bool
        default: false
      raftmend_defrag_unsafe:
        description: Consent to defragment etcd 3.5.0 to 3.5.5, where a crash meanwhile makes the member's data
          differ.
        type: bool
        default: false
      raftmend_defrag_timeout:
        description: Seconds to wait for one member's defragmentation, also in the repair of NOSPACE.
        type: int
        default: 1800
      raftmend_allow_downtime:
        description: Consent to restart the only member, or the only kube-apiserver, and to stop a cluster that
          serves. What is down needs none.
        type: bool
        default: false
      raftmend_snapshot:
        description: Take a snapshot before the first restart or change of membership.
        type: bool
        default: true
      raftmend_until:
        description: The phase after which an operation pauses. C(rotate_ca), C(enable_tls) and C(add_member) have
          several.
        type: str
