---
release_summary: |
  This release mends what 0.1.0 could only name: a lost disk, a dead host, a lost quorum and a changed address. It adds
  backups, restores, defragmentation, the move to TLS, and a check of hosts before etcd is installed. Evidence, reports
  and journals of 0.1.0 still open. Before you upgrade, read the breaking changes and the security fix below, and look
  at what your playbooks have in ``raftmend_allow``, since more findings can now be repaired.
