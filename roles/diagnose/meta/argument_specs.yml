---
argument_specs:
  main:
    short_description: Find out why etcd is broken, and change nothing
    description: Find out why etcd is broken, and change nothing.
    options:
      raftmend_etcd_group:
        description: The groups whose hosts run etcd. One of them that goes unchecked fails the run.
        type: list
        elements: str
        default:
          - etcd
      raftmend_control_plane_group:
        description: The groups whose hosts run kube-apiserver. A stacked etcd is found there too.
        type: list
        elements: str
        default:
          - kube_control_plane
          - kube-master
      raftmend_client_group:
        description: Further groups to visit, whose hosts hold client certificates.
        type: list
        elements: str
        default: []
      raftmend_etcd_user:
        description: A user to log in as, where etcd's own authentication is on.
        type: str
      raftmend_etcd_password:
        description: The password of C(raftmend_etcd_user). It goes only to a server that the cluster's CA vouches
          for, or to a plain-HTTP member.
        type: str
        no_log: true
      raftmend_timeout:
        description: Seconds that a probe waits.
        type: int
        default: 3
      raftmend_fail_on:
        description: 'The severity that fails the run: C(critical), C(warning) or C(never).'
        type: str
        default: critical
        choices:
          - critical
          - warning
          - never
      raftmend_output_dir:
        description: Where the reports go, relative to the working directory.
        type: str
        default: raftmend-report
      raftmend_critical_days:
        description: A certificate that expires within these days is critical.
        type: int
        default: 7
      raftmend_warning_days:
        description: A certificate that expires within these days is a warning.
        type: int
        default: 30
      raftmend_target_version:
        description: An etcd release, such as C("3.6"), to judge the configuration, certificates and CRLs for ahead
          of an upgrade. Without a patch number it means the newest known patch.
        type: str
      raftmend_ignore:
        description: Findings to waive.
        type: list
        elements: dict
        default: []
      raftmend_rules:
        description: Checks of your own.
        type: list
        elements: dict
        default: []
      raftmend_profile:
        description: C(cis) adds the CIS Kubernetes Benchmark's etcd controls.
        type: str
      raftmend_baseline:
        description: Earlier evidence, or an earlier report, to compare with.
        type: str
      raftmend_anonymize:
        description: Replace host names and addresses in the output of C(diagnose), C(preflight) and C(analyze).
        type: bool
        default: false
      raftmend_clock_skew_ms:
        description: How far two members' clocks may differ.
        type: int
        default: 1000
      raftmend_hash_max_mb:
        description: The largest database, in MiB in use, whose hashes are compared across members. C(0) compares
          none.
        type: int
        default: 256
      raftmend_slow_disk_ms:
        description: The time above which a WAL fsync counts as slow.
        type: int
        default: 100
      raftmend_full_percent:
        description: How full the quota or the disk may be, up to 100.
        type: int
        default: 80
      raftmend_worker_group:
        description: The groups of workers.
        type: list
        elements: str
        default:
          - kube_node
          - kube-node
          - calico_rr
          - calico-rr
