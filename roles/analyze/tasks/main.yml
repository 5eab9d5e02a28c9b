---
- name: Diagnose the saved evidence
  raftmend.etcd.analyze:
    source: file
  register: analyze_outcome
  run_once: true  # noqa: run-once[task]

- name: End
  ansible.builtin.import_role:
    name: raftmend.etcd.collect
    tasks_from: end
    rolespec_validate: false
  vars:
    collect_result_name: analyze_result
    collect_outcome: "{{ analyze_outcome }}"
