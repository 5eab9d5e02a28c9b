---
- guard: A backup is verified before it gets its name.
  file: plugins/module_utils/_host/apply/backup/saving.py
  replace: flaw = flaw_in(path, hashed=True, checksum=checksum)
  with: flaw = flaw_in(path, hashed=True, checksum=checksum) and None
  tests: tests/unit/apply/test_backup.py

- guard: A backup comes only from a member that is sound and agrees with the majority.
  file: plugins/module_utils/_host/apply/backup/saving.py
  replace: in cluster.sources if not source.flaw)
  with: in cluster.sources)
  tests: tests/unit/apply/test_backup.py

- guard: A member that was not compared gives no backup while others agree.
  file: plugins/module_utils/_host/apply/backup/sources.py
  replace: 'if any(len(source.agreeing) > 1 and not source.flaw for source in sources):'
  with: 'if False:'
  tests: tests/unit/apply/test_backup.py

- guard: The timer follows no other host into another cluster.
  file: plugins/module_utils/_host/apply/backup/sources.py
  replace: 'if source is not known[0] and status.cluster_id != member["cluster_id"]:'
  with: 'if False:'
  tests: tests/unit/apply/test_backup.py

- guard: Only root can read a backup.
  file: plugins/module_utils/_host/apply/backup/saving.py
  replace: os.open(name, flags, 0o600)
  with: os.open(name, flags, 0o640)
  tests: tests/unit/apply/test_backup.py

- guard: A backup leaves room for etcd on a disk that they share.
  file: plugins/module_utils/_host/apply/backup/saving.py
  function: _shares_disk
  body: return False
  tests: tests/unit/apply/test_backup.py

- guard: Only this host's own backups of this cluster are pruned.
  file: plugins/module_utils/_host/apply/backup/shelf.py
  function: _is_of_series
  body: return True
  tests: tests/unit/apply/test_backup.py

- guard: The backup with the highest revision is never pruned.
  file: plugins/module_utils/_host/apply/backup/shelf.py
  replace: ' if each is not furthest]'
  with: ']'
  tests: tests/unit/apply/test_backup.py

- guard: The new backup is never pruned, whatever the clock says.
  file: plugins/module_utils/_host/apply/backup/shelf.py
  replace: 'each.path != new.path and '
  with: ''
  tests: tests/unit/apply/test_backup.py

- guard: A snapshot that is not the one of its manifest is refused.
  file: plugins/module_utils/_host/apply/backup/shelf.py
  replace: 'if manifest and manifest["sha256"] != checksum.hexdigest():'
  with: 'if False:'
  tests: tests/unit/apply/test_backup.py

- guard: A scratch etcd starts only in a network of its own.
  file: plugins/module_utils/_host/apply/scratch_etcd.py
  replace: 'if libc.unshare(_NEW_NETWORK):'
  with: 'if False:'
  tests: tests/unit/apply/test_backup.py

- guard: No backup goes into etcd's data directory or among kubelet's pods.
  file: plugins/plugin_utils/_core/operations/backup/keepers.py
  function: why_not_there
  body: return iter(())
  tests: tests/unit/operations/test_backup.py

- guard: A backup that failed on one host fails the run.
  file: plugins/plugin_utils/_core/operations/backup/operation.py
  function: _failures
  body: return []
  tests: tests/unit/operations/test_backup.py

- guard: A backup hides no unfinished run.
  file: plugins/plugin_utils/_core/operations/backup/operation.py
  replace: changes_cluster=False
  with: changes_cluster=True
  tests: tests/unit/operations/test_backup.py

- guard: A schedule cannot add a line to the timer's unit.
  file: plugins/plugin_utils/_core/inventory/options.py
  function: _calendar
  body: return str(value)
  tests: tests/unit/operations/test_backup.py
