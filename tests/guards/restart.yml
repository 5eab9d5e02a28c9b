---
- guard: A working member restarts only if the others form a quorum.
  file: plugins/module_utils/_host/apply/gates.py
  function: check_quorum
  body: return []
  tests: tests/unit/apply/test_gates.py

- guard: A member counts only on proof that it works.
  file: plugins/module_utils/_host/apply/members.py
  function: ClusterClient._health
  body: return PeerHealth(None)
  tests: tests/unit/apply/test_gates.py

- guard: An answer counts only if it comes from the member that was asked.
  file: plugins/module_utils/_host/apply/members.py
  replace: 'if proof.member_id == other["id"]:'
  with: 'if proof:'
  tests: tests/unit/apply/test_gates.py

- guard: A kube-apiserver counts only on proof that it serves.
  file: plugins/module_utils/_host/apply/gates.py
  function: api_serves
  body: return True
  tests: tests/unit/apply/test_gates.py

- guard: The refusal of another kube-apiserver opens no gate.
  file: plugins/module_utils/_host/apply/gates.py
  replace: 'if is_ready:'
  with: 'if is_ready is not False:'
  tests: tests/unit/apply/test_gates.py

- guard: A kube-apiserver that only refuses must be connected to etcd again.
  file: plugins/module_utils/_host/apply/clients.py
  function: Clients._apiserver_is_connected
  body: return True
  tests: tests/unit/apply/test_gates.py

- guard: The plan refuses a restart that would cost the quorum.
  file: plugins/plugin_utils/_core/plan/rolling.py
  function: Rolling._check_quorum
  body: return None
  tests: tests/unit/plan/test_restarts.py

- guard: A member must come back in its cluster, and at its revision.
  file: plugins/module_utils/_host/apply/service.py
  function: Service._check_intact
  body: return None
  tests: tests/unit/apply/test_restart.py

- guard: A member that serves the wrong data is stopped.
  file: plugins/module_utils/_host/apply/restart.py
  replace: 'if not is_intact and not self.context.undone:'
  with: 'if False:'
  tests: tests/unit/apply/test_restart.py

- guard: A restarted member must serve the clients that it served before.
  file: plugins/module_utils/_host/apply/clients.py
  function: Clients.check_served
  body: return None
  tests: tests/unit/apply/test_restart.py

- guard: A step that fails puts its files back.
  file: plugins/module_utils/_host/apply/restart.py
  replace: 'changes.undo(_on_one_journal_each(recorded))'
  with: 'pass'
  tests: tests/unit/apply/test_restart.py

- guard: Any error after a restart leads to the undo.
  file: plugins/module_utils/_host/apply/restart.py
  replace: 'except Exception as error:'
  with: 'except StepFailed as error:'
  tests: tests/unit/apply/test_restart.py

- guard: The restart in an undo passes the gate.
  file: plugins/module_utils/_host/apply/restart.py
  replace: 'self._pass_gate(self.target.after)'
  with: 'pass'
  tests: tests/unit/apply/test_restart.py

- guard: An undo leaves a file on which another service has restarted.
  file: plugins/module_utils/_host/apply/changes.py
  function: is_loaded_by_other
  body: return False
  tests: tests/unit/apply/test_restart.py

- guard: A request that fails once is tried again before the restart.
  file: plugins/module_utils/_host/apply/restart.py
  replace: '            clients.note_what_works()'
  with: '            pass'
  tests: tests/unit/apply/test_restart.py
