---
- guard: A restore, a recovery and their rollback need consent.
  file: plugins/plugin_utils/_core/operations/restore/phases.py
  function: missing_consent
  body: return []
  tests: tests/unit/operations/test_restore.py::test_a_restore_is_refused

- guard: The snapshot of another cluster is refused.
  file: plugins/plugin_utils/_core/plan/restore/snapshots.py
  function: describes
  body: return True
  tests: tests/unit/operations/test_restore.py::test_a_restore_is_refused

- guard: Every member gets the very file that was verified.
  file: plugins/module_utils/_host/apply/restore/staging.py
  replace: 'if trailer_of(path) != restoration.trailer:'
  with: 'if False:'
  tests: tests/unit/operations/test_restore.py::test_a_snapshot_that_is_replaced_after_its_verification_stops_nothing

- guard: A member that cannot be stopped must be declared gone.
  file: plugins/plugin_utils/_core/plan/restore/lineup.py
  function: unaccounted
  body: return iter(())
  tests: tests/unit/operations/test_restore.py::test_a_host_that_is_not_read_must_be_named_and_must_not_answer

- guard: No restore begins whose members would not serve.
  file: plugins/plugin_utils/_core/plan/restore/lineup.py
  function: _why_no_quorum
  body: return iter(())
  tests: tests/unit/operations/test_restore.py::test_what_would_keep_the_restored_cluster_down_is_refused

- guard: Nothing is recovered where a repair would do.
  file: plugins/plugin_utils/_core/plan/restore/survivor.py
  function: why_repair_would_do
  body: return None
  tests: tests/unit/operations/test_restore.py::test_recover_is_refused_where_the_quorum_is_not_lost_for_good

- guard: No data moves if the survivor has got more writes since its rescue.
  file: plugins/module_utils/_host/apply/restore/swapping.py
  function: _check_nothing_is_newer
  body: return None
  tests: tests/unit/operations/test_restore.py::test_writes_that_reach_the_survivor_after_its_rescue_are_not_lost

- guard: A member whose data is half swapped does not start.
  file: plugins/module_utils/_host/apply/restore/records.py
  function: why_half_swapped
  body: return None
  tests: tests/unit/apply/test_swapping.py

- guard: A cluster that was replaced never counts, however many members it has.
  file: plugins/module_utils/_host/etcd/start_rule.py
  function: superseded_by
  body: return []
  tests: tests/unit/operations/test_restore.py::test_a_host_that_died_in_the_switch_spoils_no_later_restore
