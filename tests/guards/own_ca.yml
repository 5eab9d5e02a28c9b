---
- guard: The user's CA is checked before anything is signed with it.
  file: plugins/plugin_utils/_core/plan/certificates/given_ca.py
  replace: '    if flaws:'
  with: '    if False:'
  tests: tests/unit/plan/test_given_ca.py

- guard: The user's key goes only to a host whose installer signs with it.
  file: plugins/plugin_utils/_core/operations/rotation/state.py
  replace: 'if has_signed or (place in kubesprays[:1] and not succession.has_new_key(key)):'
  with: 'if not succession.has_new_key(key):'
  tests: tests/unit/rotation/test_own_ca.py

- guard: The root above an old intermediate leaves the CA files with it.
  file: plugins/plugin_utils/_core/operations/rotation/state.py
  function: _issuers
  body: return []
  tests: tests/unit/rotation/test_own_ca.py

- guard: A rotation goes on only with the CA that it began with.
  file: plugins/plugin_utils/_core/operations/rotation/given.py
  function: against_other_variables
  body: return ()
  tests: tests/unit/rotation/test_own_ca.py

- guard: An intermediate that is also a CA of Kubernetes is not replaced.
  file: plugins/plugin_utils/_core/operations/rotation/blockers.py
  replace: 'for hierarchy in hierarchies for each in hierarchy'
  with: 'for each in ()'
  tests: tests/unit/rotation/test_own_ca.py
