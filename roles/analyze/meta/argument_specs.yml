---
argument_specs:
  main:
    short_description: Diagnose saved evidence
    description: Diagnose saved evidence, with no hosts and no root.
    options:
      raftmend_evidence:
        description: The file that C(analyze) reads.
        type: str
        required: true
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
