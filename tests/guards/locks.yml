---
- guard: Nothing is planned from evidence that was collected without the locks.
  file: plugins/plugin_utils/_core/operations/engine/run.py
  function: Run.unlocked_hosts
  body: return []
  tests: tests/unit/operations/test_engine.py

- guard: Check mode carries out no step.
  file: plugins/plugin_utils/_core/operations/engine/advance.py
  replace: "    if situation.check_mode:"
  with: "    if False:"
  tests: tests/unit/operations/test_engine.py

- guard: Every lease is renewed while a step works on another host.
  file: plugins/plugin_utils/_core/operations/engine/stepper.py
  replace: "for host in run.locks:"
  with: "for host in ():"
  tests: tests/unit/operations/test_stepper.py

- guard: A run whose lease is gone on any host stops.
  file: plugins/plugin_utils/_core/operations/engine/stepper.py
  replace: run.stopped or refusal_in(host, answer)
  with: run.stopped
  tests: tests/unit/operations/test_stepper.py

- guard: Of two runs that each got some locks, the earlier waits and the later gives up.
  file: plugins/plugin_utils/_core/operations/engine/run.py
  function: Run.waits_for
  body: return False
  tests: tests/unit/operations/test_stepper.py

- guard: A module locks the other hosts before it restarts anything.
  file: plugins/plugin_utils/_core/operations/engine/single_host.py
  function: _lock_peers
  body: return
  tests: tests/unit/operations/test_single_host.py

- guard: A module restarts a working member only with a majority of the machines locked.
  file: plugins/plugin_utils/_core/operations/engine/single_host.py
  function: _check_majority
  body: return
  tests: tests/unit/operations/test_single_host.py

- guard: Another run's lease keeps a run out.
  file: plugins/module_utils/_host/apply/lock.py
  function: other_lease
  body: return None
  tests: tests/unit/apply/test_lock.py

- guard: A run that has lost its lease carries out no step.
  file: plugins/module_utils/_host/apply/step.py
  function: _check_lease
  body: return
  tests: tests/unit/apply/test_lock.py

- guard: A host counts as locked only when no step of a dead run is at work there.
  file: plugins/module_utils/_host/apply/step.py
  replace: 'lock.busy(request.get("wait_seconds", 0)), '
  with: ""
  tests: tests/unit/apply/test_lock.py

- guard: Staged keys are dropped when the run leaves a host.
  file: plugins/module_utils/_host/apply/lock.py
  function: _drop_keys_without_owner
  body: return
  tests: tests/unit/apply/test_lock.py

- guard: Ctrl-C reaches neither a step nor its programs.
  file: plugins/module_utils/_host/apply/detached.py
  replace: os.setsid()
  with: pass
  tests: tests/unit/apply/test_detached.py

- guard: An operation does not begin while another is unfinished.
  file: plugins/plugin_utils/_core/operations/engine/intent.py
  function: check_no_other_is_unfinished
  body: return
  tests: tests/unit/operations/test_phases.py
