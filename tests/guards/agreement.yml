- guard: kubespray is not given the successor of a name that its template writes, which would stop etcd 3.6.
  file: plugins/plugin_utils/_core/plan/installer_overrides/kubespray_env.py
  function: EnvVariables._without_successors
  body: return value
  tests: tests/unit/plan/test_lasting.py

- guard: Under kubespray on etcd 3.6, repair does not replace a variable that the template writes.
  file: plugins/plugin_utils/_core/discovery/installers/kubespray.py
  function: _keeping_template
  body: return problem
  tests: tests/unit/installers/test_kubespray.py

- guard: A repair of the events cluster is never kept by a variable of the main cluster.
  file: plugins/plugin_utils/_core/plan/installer_overrides/kubespray_env.py
  function: _is_events
  body: return False
  tests: tests/unit/plan/test_lasting.py

- guard: A revoked certificate is not reissued for its old key, even where etcd fails to apply that list.
  file: plugins/plugin_utils/_core/diagnosis/checks/cert/trust.py
  replace: return any(certificate.serial in serials for certificate in identity.chain)
  with: return not grpc_skips_crl(member, port) and any(certificate.serial in serials for certificate in identity.chain)
  tests: tests/unit/checks/test_crl_releases.py
