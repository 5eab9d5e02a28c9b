---
- guard: A defragmentation passes the gate.
  file: plugins/module_utils/_host/apply/defragment.py
  replace: 'if self.instruction.gated or len(others) > 1:'
  with: 'if False:'
  tests: tests/unit/apply/test_defragment.py

- guard: A lagging member is not defragmented.
  file: plugins/module_utils/_host/apply/defragment.py
  function: _Defragmentation._check_lag
  body: return None
  tests: tests/unit/apply/test_defragment.py

- guard: The disk is checked before a defragmentation.
  file: plugins/module_utils/_host/apply/defragment.py
  function: _Defragmentation._check_disk
  body: return None
  tests: tests/unit/apply/test_defragment.py

- guard: A defragmentation is waited for although its request has failed.
  file: plugins/module_utils/_host/apply/defragment.py
  function: _Defragmentation._is_blocked
  body: return False
  tests: tests/unit/apply/test_defragment.py

- guard: No liveness probe kills a member that defragments.
  file: plugins/module_utils/_host/apply/probes.py
  function: ProbeHold.suspend_if_due
  body: return None
  tests: tests/unit/apply/test_defragment.py

- guard: No liveness probe kills a member that goes on defragmenting after its step.
  file: plugins/module_utils/_host/apply/probes.py
  replace: 'str(self._etcd_pid)'
  with: '"0"'
  tests: tests/unit/apply/test_defragment.py

- guard: An unsafe release, or a cluster with no member to spare, is defragmented only with consent.
  file: plugins/plugin_utils/_core/plan/reclaim.py
  function: why_not_now
  body: return None
  tests: tests/unit/operations/test_defrag.py
