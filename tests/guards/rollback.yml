---
- guard: A step with nothing to undo is journalled, so that a bare rollback does not reach past its run.
  file: plugins/module_utils/_host/apply/context.py
  function: Context.begin
  body: return
  tests: tests/unit/apply/test_journal.py

- guard: A host that was only locked notes the run, so that a lost journal shows.
  file: plugins/module_utils/_host/apply/context.py
  function: Context.finish
  body: return
  tests: tests/unit/apply/test_journal.py

- guard: A host orders its runs as it saw them, even if its clock is set back.
  file: plugins/module_utils/_host/apply/journal.py
  replace: max([time.time(), *(began(run) + 0.001 for run in runs())])
  with: time.time()
  tests: tests/unit/apply/test_journal.py

- guard: Runs that changed nothing push no backup out.
  file: plugins/module_utils/_host/apply/journal.py
  replace: (run not in empty) == with_entries
  with: "True"
  tests: tests/unit/apply/test_journal.py

- guard: An edit made long after kubeadm's step was killed is not taken for kubeadm's.
  file: plugins/module_utils/_host/apply/entries.py
  replace: if is_kubeadms else
  with: if True else
  tests: tests/unit/apply/test_journal.py

- guard: The target of a bare rollback is the last run, even one with nothing to undo.
  file: plugins/plugin_utils/_core/operations/rollback/planning.py
  replace: if run.command != ROLLBACK)
  with: if run.command != ROLLBACK and run.hosts)
  tests: tests/unit/plan/test_history.py

- guard: The order of runs does not depend on a clock where they share a host.
  file: plugins/plugin_utils/_core/plan/history.py
  function: _in_order
  body: return [run.id for run in by_clock]
  tests: tests/unit/plan/test_history.py

- guard: A run with another intent does not take the id of one that was cut short.
  file: plugins/plugin_utils/_core/operations/engine/intent.py
  replace: 'is_same or operation.may_resume(situation, past)'
  with: 'True'
  tests: tests/unit/plan/test_history.py

- guard: A bare repair of another fault does not take the id of a run that was cut short.
  file: plugins/plugin_utils/_core/operations/repair.py
  function: _is_left_by
  body: return True
  tests: tests/unit/plan/test_history.py

- guard: A host that took part and cannot tell its changes is not left out in silence.
  file: plugins/plugin_utils/_core/operations/rollback/participants.py
  function: check_participants
  body: return []
  tests: tests/unit/plan/test_history.py

- guard: A later run that rests on the one to undo is named.
  file: plugins/plugin_utils/_core/operations/rollback/later_runs.py
  function: check_later_runs
  body: return
  tests: tests/unit/plan/test_history.py

- guard: A rollback with a refusal on one host changes no other.
  file: plugins/plugin_utils/_core/operations/rollback/rounds.py
  replace: not refusal.why.endswith(OUTSIDE_LIMIT)
  with: "False"
  tests: tests/unit/plan/test_history.py

- guard: A rollback never overwrites a later edit.
  file: plugins/plugin_utils/_core/operations/rollback/planning.py
  replace: if now not in [_checksum(entry["after"]) for entry in entries]
  with: if False
  tests: tests/unit/plan/test_rollback.py

- guard: A rollback brings back no critical finding that is not named.
  file: plugins/plugin_utils/_core/operations/rollback/planning.py
  function: _check_returning
  body: return
  tests: tests/unit/plan/test_rollback.py

- guard: Consent is not suggested for a finding that would keep a member from restarting.
  file: plugins/plugin_utils/_core/operations/rollback/planning.py
  function: _breaking
  body: return set()
  tests: tests/unit/plan/test_rollback.py

- guard: Every phase of a rotation's rollback is checked before the first begins.
  file: plugins/plugin_utils/_core/operations/rollback/rotation.py
  function: _rehearse
  body: return None
  tests: tests/unit/rotation/test_undo.py

- guard: The restarts of a rollback that was killed come before the next phase.
  file: plugins/plugin_utils/_core/operations/rollback/rotation.py
  replace: catches_up = any(unfinished_restarts(model, commands=[ROLLBACK]))
  with: catches_up = False
  tests: tests/unit/rotation/test_undo.py

- guard: The rollback of a rotation is not undone in one go.
  file: plugins/plugin_utils/_core/operations/rotation/state.py
  function: is_next_authority
  body: return False
  tests: tests/unit/rotation/test_undo.py

- guard: A rollback proves that clients are served.
  file: plugins/plugin_utils/_core/plan/rolling.py
  function: _may_drop_clients
  body: return True
  tests: tests/unit/plan/test_rollback.py
