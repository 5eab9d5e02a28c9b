---
- guard: A copy of a machine is not moved while the original answers.
  file: plugins/plugin_utils/_core/diagnosis/checks/config/moves.py
  function: answers_elsewhere
  body: return False
  tests: tests/unit/checks/test_changed_address.py

- guard: Members that could count each other's votes do not start together.
  file: plugins/plugin_utils/_core/plan/moving.py
  function: Moving._mix_up
  body: return False
  tests: tests/unit/operations/test_moves.py::test_such_a_release_is_not_restarted_among_members_that_run_on_swapped_addresses

- guard: Members that may still serve restart together only with consent.
  file: plugins/plugin_utils/_core/plan/moving.py
  function: Moving._check_consent
  body: return None
  tests: tests/unit/operations/test_moves.py::test_members_that_still_serve_restart_together_only_with_consent

- guard: No host follows a member that stays behind.
  file: plugins/plugin_utils/_core/plan/moving.py
  function: check_moves_are_whole
  body: return None
  tests: tests/unit/operations/test_moves.py::test_no_host_follows_a_member_that_stays_behind
