---
# Alerts on raftmend.prom, for a check that runs once a day. docs/pipelines.md describes them.
groups:
  - name: raftmend.etcd
    rules:
      - alert: EtcdCriticalFinding
        expr: raftmend_finding{severity="critical", waived="false"} == 1
        labels:
          severity: critical
        annotations:
          summary: "etcd has the critical finding {{ $labels.id }} on {{ $labels.host }}. Read report.html."

      - alert: EtcdWarningFinding
        expr: raftmend_finding{severity="warning", waived="false"} == 1
        labels:
          severity: warning
        annotations:
          summary: "etcd has the warning {{ $labels.id }} on {{ $labels.host }}. Read report.html."

      - alert: EtcdCheckIncomplete
        expr: raftmend_incomplete == 1
        labels:
          severity: warning
        annotations:
          summary: The last check of etcd could not read every host. Read report.html.

      - alert: EtcdCheckStale
        expr: time() - raftmend_collected_timestamp_seconds > 26 * 3600
        labels:
          severity: warning
        annotations:
          summary: The last check of etcd is more than 26 hours old. Look at the job that runs it.

      - alert: EtcdCheckMissing
        expr: absent(raftmend_collected_timestamp_seconds)
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: Prometheus has no result of the check of etcd. Look at the job that runs it, and at node_exporter.

      - alert: EtcdDatabaseNearQuota
        expr: raftmend_database_size_bytes / raftmend_database_quota_bytes > 0.8
        labels:
          severity: warning
        annotations:
          summary: "etcd's database on {{ $labels.host }} takes {{ $value | humanizePercentage }} of its quota."

      - alert: EtcdBackupOld
        # A daily backup may be a day old when the daily check sees it, so its age is taken at the time of the check.
        expr: >-
          raftmend_collected_timestamp_seconds
          - max without (host) (raftmend_backup_last_success_timestamp_seconds) > 26 * 3600
        labels:
          severity: warning
        annotations:
          summary: "At the last check, the newest scheduled backup of etcd was {{ $value | humanizeDuration }} old."
