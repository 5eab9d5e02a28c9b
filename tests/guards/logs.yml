---
- guard: A member whose log shows damaged data is not started along with another repair.
  file: plugins/plugin_utils/_core/diagnosis/checks/member/crash_causes.py
  function: start_unless_damaged
  body: return start(service)
  tests: tests/unit/checks/test_deaths.py
- guard: No start is offered where the log of the latest attempt shows that it cannot work.
  file: plugins/plugin_utils/_core/diagnosis/checks/member/crash_causes.py
  function: _blocks_start
  body: return False
  tests: tests/unit/checks/test_deaths.py
- guard: A log in which no line can be read is an error.
  file: plugins/plugin_utils/_core/formats/logs/files.py
  function: _is_understood
  body: return True
  tests: tests/unit/logs/test_formats.py
