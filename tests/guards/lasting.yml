- guard: A directory of ours never hides the user's single file of variables.
  file: plugins/plugin_utils/_core/plan/installer_overrides/placing.py
  function: _directory
  body: return slot.path
  tests: tests/unit/plan/test_lasting_files.py

- guard: A password in the user's dictionary is not copied into our files.
  file: plugins/plugin_utils/_core/plan/installer_overrides/values.py
  function: holds_secret
  body: return False
  tests: tests/unit/plan/test_lasting_files.py

- guard: kubeadm is not given the successor of a flag that it writes, which would stop etcd 3.6.
  file: plugins/plugin_utils/_core/plan/installer_overrides/kubeadm.py
  function: leave_out_successors
  body: return
  tests: tests/unit/plan/test_lasting.py
