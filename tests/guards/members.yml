---
- guard: A stop passes the gate.
  file: plugins/module_utils/_host/apply/stop.py
  replace: 'self._pass_gate(target.before)'
  with: 'pass'
  tests: tests/unit/apply/test_stop.py

- guard: Data moves only while its member is kept stopped.
  file: plugins/module_utils/_host/apply/stop.py
  function: check_is_kept_stopped
  body: return None
  tests: tests/unit/apply/test_stop.py

- guard: The membership changes only on the list that was planned on.
  file: plugins/module_utils/_host/apply/membership.py
  function: _outline
  body: return set()
  tests: tests/unit/apply/test_membership.py

- guard: A change of membership asks its blockers.
  file: plugins/module_utils/_host/apply/membership.py
  replace: 'why = change.blocker(own, {*working, str(own.member_id)})'
  with: 'why = None'
  tests: tests/unit/apply/test_membership.py

- guard: A change that cannot be undone is announced.
  file: plugins/plugin_utils/_core/operations/engine/phases.py
  replace: 'if phase.reversible and _cannot_be_undone(plan):'
  with: 'if False:'
  tests: tests/unit/operations/test_phases.py

- guard: A snapshot comes before a stop, a move of data and a change of membership.
  file: plugins/plugin_utils/_core/plan/snapshot.py
  function: with_snapshots
  body: return plan
  tests: tests/unit/operations/test_phases.py

- guard: A rollback starts a stopped pod under the start rule.
  file: plugins/plugin_utils/_core/operations/rollback/stopped.py
  function: parked_manifests
  body: return {}
  tests: tests/unit/plan/test_rollback.py
