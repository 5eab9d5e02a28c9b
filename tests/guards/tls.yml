- guard: No port is closed while another client is connected to it, unless the user consents.
  file: plugins/plugin_utils/_core/operations/tls/callers.py
  function: still_connected
  body: return iter(())
  tests: tests/unit/tls/test_enable_tls.py::test_other_clients_stop_it_before_a_port_closes

- guard: The consent to close plain HTTP does not also close the temporary ports.
  file: plugins/plugin_utils/_core/operations/tls/operation.py
  function: _may_cut_off
  body: return situation.options.cut_off_clients
  tests: tests/unit/tls/test_enable_tls.py::test_one_consent_covers_one_stop_and_names_who_is_cut_off

- guard: What would stop a later phase of the move to TLS stops it before the first change.
  file: plugins/plugin_utils/_core/operations/tls/blockers.py
  function: against_beginning
  body: return iter(())
  tests: tests/unit/tls/test_enable_tls.py::test_two_members_have_none_to_spare

- guard: The move to TLS makes no CA where the cluster has one whose key is lost.
  file: plugins/plugin_utils/_core/operations/tls/credentials.py
  function: Credentials.needs_ca
  body: return True
  tests: tests/unit/tls/test_enable_tls.py::test_it_refuses_before_the_first_change

- guard: A rollback of the move to TLS that would have to stop halfway does not begin.
  file: plugins/plugin_utils/_core/operations/rollback/tls.py
  function: _against_beginning
  body: return iter(())
  tests: tests/unit/tls/test_enable_tls.py::test_a_rollback_does_not_begin_over_a_file_of_an_early_phase_that_was_edited

- guard: A rollback of the move to TLS is not itself undone in one go.
  file: plugins/plugin_utils/_core/operations/rollback/tls.py
  function: check_is_not_redone_at_once
  body: return None
  tests: tests/unit/tls/test_enable_tls.py::test_a_plain_cluster_ends_like_a_stock_one_and_goes_back
