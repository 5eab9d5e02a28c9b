---
- guard: A machine with two names is one host, and counts once in a quorum.
  file: plugins/plugin_utils/_core/evidence/machines.py
  function: _is_same
  body: return False
  tests: tests/unit/model/test_machines.py

- guard: Machines that were cloned while they ran stay apart.
  file: plugins/plugin_utils/_core/evidence/machines.py
  replace: one.machine == other.machine and not apart
  with: one.machine == other.machine
  tests: tests/unit/model/test_machines.py

- guard: An unreachable name counts as read only where its address leaves no doubt.
  file: plugins/plugin_utils/_core/evidence/machines.py
  replace: len(holders) == 1 and not any(name.roles & sibling.roles for sibling in holders[0])
  with: holders
  tests: tests/unit/model/test_machines.py
