---
argument_specs:
  main:
    short_description: Check hosts that have no etcd yet, and change nothing
    description: Check hosts that have no etcd yet, and change nothing.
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
      raftmend_worker_group:
        description: The groups of workers.
        type: list
        elements: str
        default:
          - kube_node
          - kube-node
          - calico_rr
          - calico-rr
      raftmend_workers:
        description: C(true) visits the workers, and C(false) does not. Unset, C(renew_certs) and C(rollback) visit
          them when they need to. C(rotate_ca) always does.
        type: bool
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
      raftmend_ignore:
        description: Findings to waive.
        type: list
        elements: dict
        default: []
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
      raftmend_slow_disk_ms:
        description: The time above which a WAL fsync counts as slow.
        type: int
        default: 100
      raftmend_full_percent:
        description: How full the quota or the disk may be, up to 100.
        type: int
        default: 80
