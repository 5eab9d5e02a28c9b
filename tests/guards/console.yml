---
- guard: A member that may be voting is not restarted while most of its cluster is out of sight.
  file: plugins/plugin_utils/_core/plan/rolling.py
  function: Rolling._check_nothing_is_guessed
  body: return None
  tests: tests/unit/plan/test_console.py

- guard: A kube-apiserver counts as serving while members that were not read may serve it.
  file: plugins/plugin_utils/_core/plan/rolling.py
  function: Rolling._has_quorum
  body: return self._cluster.has_quorum or not self._cluster.members
  tests: tests/unit/plan/test_console.py

- guard: Members that were not read are not taken for a lost quorum.
  file: plugins/plugin_utils/_core/discovery/grouping.py
  function: _unread_voters
  body: return ()
  tests: tests/unit/plan/test_console.py
