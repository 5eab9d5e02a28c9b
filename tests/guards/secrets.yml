---
- guard: The value of a variable that no check reads stays on the host.
  file: plugins/module_utils/_host/redaction/names.py
  function: is_read_variable
  body: return True
  tests: tests/unit/host/test_planted_secrets.py
- guard: The value of a flag that no check reads stays on the host.
  file: plugins/module_utils/_host/redaction/names.py
  function: is_read_flag
  body: return True
  tests: tests/unit/host/test_planted_secrets.py
- guard: The value of a YAML key that no check reads stays on the host.
  file: plugins/module_utils/_host/redaction/yaml_file.py
  function: _is_read
  body: return bool(keys)
  tests: tests/unit/host/test_planted_secrets.py
- guard: A private key stays on the host.
  file: plugins/module_utils/_host/redaction/pem_file.py
  function: read_pem_file
  body: return None
  tests: tests/unit/host/test_redact.py
- guard: Commands and variables that a log quotes stay on the host.
  file: plugins/module_utils/_host/redaction/log_lines.py
  function: _redact_line
  body: return line
  tests: tests/unit/host/test_planted_secrets.py
- guard: A value that is cut from a file is cut from the logs too.
  file: plugins/module_utils/_host/system/sources.py
  function: Sources.withheld
  body: return set()
  tests: tests/unit/host/test_planted_secrets.py
- guard: A token is never written into a file that it does not come from.
  file: plugins/plugin_utils/_core/formats/launch/editing/apply.py
  function: _refuse_foreign_tokens
  body: return None
  tests: tests/unit/launch/test_redacted.py
- guard: The host refuses to write a token that it cannot fill in.
  file: plugins/module_utils/_host/redaction/redact.py
  function: restore
  body: "return TOKEN.sub(lambda found: hidden.get(found.group(), found.group()), text)"
  tests: tests/unit/host/test_redact.py
