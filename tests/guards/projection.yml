---
- guard: A plan that would add a finding is refused.
  file: plugins/plugin_utils/_core/plan/harm.py
  function: check_nothing_is_added
  body: return None
  tests: tests/unit/plan/test_harm.py

- guard: A setting cannot name a certificate that was not read.
  file: plugins/plugin_utils/_core/plan/harm.py
  function: check_files_are_judged
  body: return None
  tests: tests/unit/plan/test_harm.py

- guard: A listener that the plan takes away counts as closed.
  file: plugins/plugin_utils/_core/plan/projection.py
  function: _close_listeners
  body: return None
  tests: tests/unit/plan/test_harm.py

- guard: A member keeps listening where a kube-apiserver dials it.
  file: plugins/plugin_utils/_core/plan/start_blockers.py
  function: why_clients_lose
  body: return None
  tests: tests/unit/plan/test_harm.py

- guard: The data directory and the name change only on request.
  file: plugins/plugin_utils/_core/plan/effects.py
  function: _check_data_stays
  body: return None
  tests: tests/unit/plan/test_harm.py

- guard: A rollback fails while etcd still refuses writes.
  file: plugins/plugin_utils/_core/reports/plan.py
  replace: 'elif run.changes and (alarms :='
  with: 'elif False and (alarms :='
  tests: tests/unit/reports/test_run_ending.py

- guard: A finding that exists does not hide a setting that makes it worse.
  file: plugins/plugin_utils/_core/plan/harm.py
  function: check_no_fault_is_changed
  body: return
  tests: tests/unit/plan/test_harm.py

- guard: A setting does not drop the service's own CA.
  file: plugins/plugin_utils/_core/plan/harm.py
  function: check_own_ca_stays_trusted
  body: return
  tests: tests/unit/plan/test_harm.py
